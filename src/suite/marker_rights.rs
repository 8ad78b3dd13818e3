//! Works out from the whole suite, not from one expectation alone, who may receive which marker.

use foldhash::{HashMap, HashSet};

use super::declaration::{Check, Declaration, Expectation, Request};
use super::template::{MARKER_PREFIX, Part};
use crate::text::Name;

pub struct MarkerRights<'d> {
    declaration: &'d Declaration,
    /// The (identity, marker) pairs in which the identity owns the marker, or must or may receive it somewhere.
    granted: HashSet<(&'d Name, &'d Name)>,
    /// By identity: the markers that the suite withholds from it somewhere and grants it nowhere.
    withheld: HashMap<&'d Name, Vec<Withheld<'d>>>,
}

#[derive(Clone, Copy)]
pub struct Withheld<'d> {
    pub marker: &'d Name,
    /// The first check that excludes the marker or, if none does, that refuses the identity an answer with the marker.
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
                let is_permitted = |new: &Withheld<'d>| {
                    granted.contains(&(identity, new.marker))
                        || (!new.is_excluded && shared.contains(&(identity, new.marker)))
                };
                for new in withheld_in(check, expected).filter(|new| !is_permitted(new)) {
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

    /// Returns the markers that the identity must not get back from this request, whatever its expectation there.
    pub fn withheld_from(&self, identity: &Name, request: &Request) -> impl Iterator<Item = Withheld<'d>> {
        let withheld = self.withheld.get(identity).into_iter().flatten().copied();
        withheld.filter(move |withheld| !self.is_carried(withheld.marker, request))
    }

    /// Returns the markers that this check withholds from someone, and so from any caller without a real credential.
    pub fn withheld_by<'c>(&self, check: &'c Check) -> Vec<&'c Name>
    where
        'd: 'c,
    {
        let refuses_someone = check.expect.values().any(|expected| !expected.declares_success());
        let is_excluded = |marker: &Name| check.expect.values().any(|it| it.excludes_marker.contains(marker));
        // The marker of a step belongs to one object, which may be public although this check refuses someone.
        let markers = self.declaration.markers().map(|(_, marker)| marker);
        let markers = markers.filter(|it| is_excluded(&it.name) || (refuses_someone && !it.is_of_a_step));
        markers.map(|marker| &marker.name).filter(|marker| !self.is_carried(marker, &check.request)).collect()
    }

    /// Whether the request itself contains the marker, which may then come back as an echo.
    pub fn is_carried(&self, marker: &Name, request: &Request) -> bool {
        let refers_to_marker = |name: &str| {
            name.strip_prefix(MARKER_PREFIX) == Some(marker)
                || self.declaration.marker(marker).is_some_and(|it| it.value.variables().any(|own| own == name))
        };
        request.parts().iter().any(|part| matches!(part, Part::Variable(name) if refers_to_marker(name)))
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

/// Returns the (identity, marker) pairs that a check shares on purpose. A check that refuses one signed-in caller and
/// serves another lets the second have the object, markers included.
fn shared_by<'d>(check: &'d Check, declaration: &Declaration) -> impl Iterator<Item = (&'d Name, &'d Name)> + use<'d> {
    let is_restricted = check.expect.iter().any(|(name, it)| !it.declares_success() && declaration.is_signed_in(name));
    let served = check.expect.iter().filter(move |(_, expected)| is_restricted && expected.must_be_served());
    let markers = || check.expect.values().flat_map(|expected| &expected.contains_marker);
    served.flat_map(move |(name, _)| markers().map(move |marker| (name, marker)))
}
