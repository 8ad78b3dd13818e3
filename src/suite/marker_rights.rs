//! What a whole suite says about who may receive which marker, beyond each expectation by itself.

use foldhash::{HashMap, HashSet};

use super::declaration::{Check, Declaration, Expectation, Request};
use super::template::{MARKER_PREFIX, Part};
use crate::text::Name;

pub struct MarkerRights<'d> {
    declaration: &'d Declaration,
    /// Each identity with a marker that is its own, or that it must or may receive somewhere.
    granted: HashSet<(&'d Name, &'d Name)>,
    /// By identity: the markers that the suite withholds from it somewhere and grants it nowhere.
    withheld: HashMap<&'d Name, Vec<Withheld<'d>>>,
}

#[derive(Clone, Copy)]
pub struct Withheld<'d> {
    pub marker: &'d Name,
    /// The first check that excludes it or, failing that, refuses the identity an answer that holds it.
    pub by: &'d Name,
    pub is_excluded: bool,
}

impl<'d> MarkerRights<'d> {
    pub fn of(declaration: &'d Declaration) -> Self {
        let mut granted: HashSet<_> = declaration.markers().map(|(owner, marker)| (owner, &marker.name)).collect();
        for (identity, expected) in declaration.all_checks().flat_map(|check| &check.expect) {
            let markers = expected.contains_marker.iter().chain(&expected.allows_marker);
            granted.extend(markers.map(|marker| (identity, marker)));
        }
        let shared: HashSet<_> = declaration.all_checks().flat_map(|check| shared_by(check, declaration)).collect();
        let mut withheld: HashMap<&Name, Vec<Withheld<'d>>> = HashMap::default();
        for check in declaration.all_checks() {
            for (identity, expected) in &check.expect {
                let is_open = |new: &Withheld<'d>| {
                    granted.contains(&(identity, new.marker))
                        || (!new.is_excluded && shared.contains(&(identity, new.marker)))
                };
                for new in withheld_in(check, expected).filter(|new| !is_open(new)) {
                    let known = withheld.entry(identity).or_default();
                    match known.iter_mut().find(|known| known.marker == new.marker) {
                        Some(known) if new.is_excluded && !known.is_excluded => *known = new,
                        Some(_) => {}
                        None => known.push(new),
                    }
                }
            }
        }
        Self { declaration, granted, withheld }
    }

    pub fn grants(&self, identity: &Name, marker: &Name) -> bool {
        self.granted.contains(&(identity, marker))
    }

    /// The markers that the identity must not get back from this request, whatever it is declared to get there.
    pub fn withheld_from(&self, identity: &Name, request: &Request) -> impl Iterator<Item = Withheld<'d>> {
        let withheld = self.withheld.get(identity).into_iter().flatten().copied();
        withheld.filter(move |withheld| !self.is_carried(withheld.marker, request))
    }

    /// The markers that this check withholds from someone, and that nobody without a real credential should get.
    pub fn withheld_by<'c>(&self, check: &'c Check) -> Vec<&'c Name>
    where
        'd: 'c,
    {
        let refuses_someone = check.expect.values().any(|expected| !expected.declares_success());
        let is_withheld = |marker: &&Name| {
            refuses_someone || check.expect.values().any(|expected| expected.excludes_marker.contains(marker))
        };
        let markers = self.declaration.markers().map(|(_, marker)| &marker.name);
        markers.filter(is_withheld).filter(|marker| !self.is_carried(marker, &check.request)).collect()
    }

    /// A marker that the request itself holds may come back as an echo.
    fn is_carried(&self, marker: &Name, request: &Request) -> bool {
        let is_it = |name: &str| {
            name.strip_prefix(MARKER_PREFIX) == Some(marker)
                || self.declaration.marker(marker).is_some_and(|it| it.value.variables().any(|own| own == name))
        };
        request.parts().iter().any(|part| matches!(part, Part::Variable(name) if is_it(name)))
    }
}

fn withheld_in<'d>(check: &'d Check, expected: &'d Expectation) -> impl Iterator<Item = Withheld<'d>> {
    let is_refused = !expected.declares_success();
    let in_the_answer = check.expect.values().filter(move |_| is_refused).flat_map(|other| &other.contains_marker);
    let excluded = expected.excludes_marker.iter().map(|marker| (marker, true));
    excluded.chain(in_the_answer.map(|marker| (marker, false))).map(|(marker, is_excluded)| Withheld {
        marker,
        by: &check.id,
        is_excluded,
    })
}

/// A check that refuses one signed-in caller and serves another lets that one have the object, markers included.
fn shared_by<'d>(check: &'d Check, declaration: &Declaration) -> impl Iterator<Item = (&'d Name, &'d Name)> + use<'d> {
    let is_restricted = check.expect.iter().any(|(name, it)| !it.declares_success() && declaration.is_signed_in(name));
    let served = check.expect.iter().filter(move |(_, expected)| is_restricted && expected.must_be_served());
    let markers = || check.expect.values().flat_map(|expected| &expected.contains_marker);
    served.flat_map(move |(name, _)| markers().map(move |marker| (name, marker)))
}
