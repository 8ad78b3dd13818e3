//! The matrix as the rules read it: who owns which path, and how each family of routes treats each identity.

use std::collections::{HashMap, HashSet};

use crate::api::Effect;
use crate::history::{Matrix, MatrixCell};
use crate::ledger::Route;
use crate::observation::Access;
use crate::suite::{Declaration, Ranks, Secret, Values};
use crate::text::Name;

const MIN_SIBLINGS: usize = 3;
const NEARLY_ALL_PERCENT: usize = 80;

/// Identities are given by their position in the declaration.
pub struct Grid<'g> {
    pub declaration: &'g Declaration,
    pub values: &'g Values,
    pub ranks: Ranks<'g>,
    pub rows: Vec<Row<'g>>,
    /// For each identity, the paths on which it received its own marker.
    own_paths: Vec<HashSet<String>>,
    families: HashMap<FamilyKey, Family<'g>>,
}

pub struct Row<'g> {
    pub route: &'g Route,
    /// The path with its values filled in, and without its query or a trailing slash. It may hold a secret.
    pub path: Secret,
    pub cells: &'g [MatrixCell],
    pub access: Vec<Access>,
}

/// A family is the routes that share an origin, a method and a parent path.
type FamilyKey = (Option<Name>, Name, String);

/// A family's counts for each identity. They count operations, so that two specimens of one are not siblings.
#[derive(Default)]
struct Family<'g> {
    operations: HashMap<&'g Name, Vec<Siblings>>,
    total: Vec<Siblings>,
}

#[derive(Clone, Copy, Default)]
pub struct Siblings {
    pub answered: usize,
    pub refused: usize,
}

impl<'g> Grid<'g> {
    pub fn new(declaration: &'g Declaration, values: &'g Values, routes: &'g [Route], matrix: &'g Matrix) -> Self {
        let ranks = Ranks::of(declaration);
        let cells_of: HashMap<&Name, &[MatrixCell]> = matrix.rows().map(|cells| (&cells[0].subject, cells)).collect();
        let sent = routes.iter().filter(|route| route.skipped.is_none());
        let rows: Vec<Row<'g>> = sent.map(|route| Row::new(route, cells_of[&route.subject], values, &ranks)).collect();
        let own_paths = |identity: usize| {
            rows.iter().filter(|row| row.cells[identity].own_marker).map(|row| row.path.expose().to_owned()).collect()
        };
        let mut families: HashMap<FamilyKey, Family<'g>> = HashMap::new();
        rows.iter().for_each(|row| families.entry(row.family()).or_default().add(row));
        Self {
            declaration,
            values,
            ranks,
            own_paths: (0..declaration.identities.len()).map(own_paths).collect(),
            families,
            rows,
        }
    }

    pub fn name(&self, identity: usize) -> &'g Name {
        self.declaration.identities.get_index(identity).expect("rows have a cell for each identity").0
    }

    pub fn has_credentials(&self, identity: usize) -> bool {
        self.declaration.identities[identity].has_credentials()
    }

    /// Returns the row and the identity of every cell that was served.
    pub fn served(&self) -> impl Iterator<Item = (&Row<'g>, usize)> {
        self.rows.iter().flat_map(|row| row.identities_with(Access::is_served).map(move |identity| (row, identity)))
    }

    /// Whether the identity received its own marker on the row's path or on a prefix of it.
    pub fn owns(&self, identity: usize, row: &Row<'_>) -> bool {
        let path = row.path.expose();
        let mut prefixes = path.match_indices('/').skip(1).map(|(end, _)| &path[..end]).chain([path]);
        prefixes.any(|prefix| self.own_paths[identity].contains(prefix))
    }

    /// Returns the counts for the other operations of the row's family, if nearly all of them refuse this identity.
    pub fn refusing_siblings(&self, identity: usize, row: &Row<'_>) -> Option<Siblings> {
        let family = &self.families[&row.family()];
        let (all, own) = (family.total[identity], family.operations[&row.route.operation][identity]);
        let others = Siblings { answered: all.answered - own.answered, refused: all.refused - own.refused };
        (others.answered >= MIN_SIBLINGS && others.refused * 100 >= others.answered * NEARLY_ALL_PERCENT)
            .then_some(others)
    }

    /// Lists the identities with their statuses, such as `ann (404), bob (403)`.
    pub fn with_statuses(&self, row: &Row<'_>, identities: &[usize]) -> String {
        crate::text::listed(
            identities.iter().map(|&identity| format!("{} ({})", self.name(identity), row.status(identity))),
        )
    }
}

impl<'g> Row<'g> {
    fn new(route: &'g Route, cells: &'g [MatrixCell], values: &Values, ranks: &Ranks<'_>) -> Self {
        let mut access: Vec<Access> = cells.iter().map(MatrixCell::measured_access).collect();
        if route.effect() == Effect::Delete {
            // Once somebody has deleted the object, "not found" is not evidence of a refusal.
            let later =
                ranks.sending_order(false).into_iter().skip_while(|&identity| !cells[identity].access.is_served());
            later
                .filter(|&identity| matches!(cells[identity].status, Some(404 | 410)))
                .for_each(|identity| access[identity] = Access::Unknown);
        }
        let filled = values.fill(&route.request.path);
        let path = filled.expose().split('?').next().unwrap_or_default().trim_end_matches('/');
        Self { route, path: Secret::new(path.to_owned()), cells, access }
    }

    pub fn identities_with(&self, wanted: impl Fn(Access) -> bool) -> impl Iterator<Item = usize> {
        (0..self.access.len()).filter(move |&identity| wanted(self.access[identity]))
    }

    pub fn status(&self, identity: usize) -> u16 {
        self.cells[identity].status.unwrap_or_default()
    }

    fn family(&self) -> FamilyKey {
        let parent = self.path.expose().rsplit_once('/').map_or("", |(parent, _)| parent);
        (self.route.request.origin.clone(), self.route.request.method.clone(), parent.to_owned())
    }
}

impl<'g> Family<'g> {
    /// An operation refuses an identity if every answered specimen of it does.
    fn add(&mut self, row: &Row<'g>) {
        let nobody = vec![Siblings::default(); row.access.len()];
        self.total.resize(nobody.len(), Siblings::default());
        let operation = self.operations.entry(&row.route.operation).or_insert(nobody);
        for identity in row.identities_with(Access::is_answer) {
            let (own, total) = (&mut operation[identity], &mut self.total[identity]);
            let refuses = row.access[identity] == Access::Refused && own.refused == own.answered;
            let now = Siblings { answered: 1, refused: refuses.into() };
            total.answered += now.answered - own.answered;
            total.refused = total.refused + now.refused - own.refused;
            *own = now;
        }
    }
}
