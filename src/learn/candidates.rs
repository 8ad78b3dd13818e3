//! The places that earlier calls gave a value in, and the choice among them. Small numbers collide, so the choice goes
//! by name, place and order.

use foldhash::HashMap;

use super::origin::{Link, Locator, Origin};
use super::words;

/// Only this many of the newest places of each kind are kept for a value, which keeps the time linear.
const KEPT: usize = 16;

#[derive(Clone)]
pub struct Candidate {
    pub origin: Origin,
    /// What the value is the id or the name of.
    pub nouns: Vec<String>,
    /// The kind of the object that it was made from, as a copy is.
    pub source_noun: Option<String>,
    pub actor: usize,
    /// The path of the call that gave it, without a verb at its end.
    pub collection: String,
    /// Whether that call needs no other, as a read of one's own account does.
    pub stands_alone: bool,
}

/// One value of a request, with all that could tell which place it came from.
pub struct Use<'u> {
    pub value: &'u str,
    /// The field's name, or nothing for a segment of the path.
    pub name: &'u str,
    pub nouns: &'u [String],
    /// For a segment, the path before it.
    pub collection: Option<&'u str>,
    pub actor: usize,
    /// The calls that the request's other values come from.
    pub related: &'u [usize],
    /// Those among them that the path names. A payload seldom repeats their ids.
    pub in_path: &'u [usize],
    /// Whether a wrong guess could make the request remove or change another object.
    pub selects_the_object: bool,
    pub route: &'u str,
}

#[derive(Default)]
pub struct Candidates {
    by_value: HashMap<String, [Vec<Candidate>; 3]>,
    /// What was made in a collection, by that collection and the value. These are kept however old they are.
    by_collection: HashMap<(String, String), Vec<Candidate>>,
}

impl Candidates {
    pub fn add(&mut self, value: &str, candidate: Candidate) {
        let is_in_a_row = candidate.origin.locator.is_in_a_row();
        let kind = if candidate.origin.is_made && !is_in_a_row {
            0
        } else {
            1 + usize::from(!candidate.stands_alone || is_in_a_row)
        };
        if kind == 0 {
            let made = self.by_collection.entry((candidate.collection.clone(), value.to_owned())).or_default();
            made.retain(|known| known.origin.call == candidate.origin.call);
            made.push(candidate.clone());
        }
        let known = &mut self.by_value.entry(value.to_owned()).or_default()[kind];
        if known.len() == KEPT {
            known.remove(0);
        }
        known.push(candidate);
    }

    /// The newest call that made something with this id or name.
    pub fn maker_of(&self, value: &str) -> Option<usize> {
        self.by_value.get(value)?[0].last().map(|made| made.origin.call)
    }

    pub fn has(&self, value: &str) -> bool {
        self.by_value.contains_key(value)
    }

    pub fn best(&self, used: &Use<'_>, accepts: impl Fn(&Candidate) -> bool) -> Option<Link> {
        let recent = self.by_value.get(used.value)?.iter().flatten();
        let of_collection =
            used.collection.and_then(|path| self.by_collection.get(&(path.to_owned(), used.value.to_owned())));
        let all = recent.chain(of_collection.into_iter().flatten()).filter(|it| accepts(it));
        let scored: Vec<(u32, &Origin)> = all.filter_map(|it| Some((score(it, used)?, &it.origin))).collect();
        let (_, origin) = *scored.iter().rev().max_by_key(|(score, origin)| (*score, origin.call))?;
        let others = scored
            .iter()
            .filter(|(_, it)| it.call == origin.call && it.locator != origin.locator && it.is_made == origin.is_made);
        Some(Link {
            origin: origin.clone(),
            alternative: others.max_by_key(|(score, _)| *score).map(|(_, it)| (*it).clone()),
        })
    }
}

/// Returns `None` if the match may well be chance.
fn score(candidate: &Candidate, used: &Use<'_>) -> Option<u32> {
    let Origin { key, is_made, locator, chosen_in, call } = &candidate.origin;
    let (is_related, is_the_same_actor) = (used.related.contains(call), candidate.actor == used.actor);
    let is_in_its_collection = used.collection == Some(&candidate.collection);
    let has_its_noun =
        candidate.nouns.last().into_iter().chain(&candidate.source_noun).any(|noun| used.nouns.contains(noun));
    let has_its_key = key == used.name && key != "id";
    let is_sent_back = has_its_key && (candidate.collection == used.route || matches!(locator, Locator::HtmlInput(_)));

    let is_plausible = if words::is_a_small_number(used.value) {
        let may_be_any_id = *is_made
            && !locator.is_in_a_row()
            && is_the_same_actor
            && !used.selects_the_object
            && !words::is_an_id(used.name);

        let is_an_id = words::is_an_id(key) && !words::is_a_quantity(used.name);
        is_sent_back
            || (is_an_id
                && (is_in_its_collection
                    || has_its_noun
                    || has_its_key
                    || (may_be_any_id && !used.in_path.contains(call))))
    } else if words::is_distinctive(used.value) || chosen_in.is_some() {
        true
    } else {
        let names_something =
            used.collection.is_some() || words::is_a_name(used.name) || words::is_an_id(used.name) || has_its_noun;
        let is_known_otherwise = *is_made || is_related || candidate.stands_alone;
        // A large answer has many ordinary words somewhere in it.
        let is_prominent = match locator {
            Locator::JsonPath(path) => words::key_nouns(path).len() <= 2 && path.matches(['.', '[']).count() <= 3,
            Locator::InRow { .. } => *is_made || is_related,
            _ => true,
        };
        is_sent_back
            || (names_something
                && is_known_otherwise
                && is_prominent
                && (words::is_a_name(key) || words::is_an_id(key)))
    };
    let points = [
        (*is_made, 500),
        (!locator.is_in_a_row() && locator.can_be_captured(), 100),
        (locator.can_be_captured(), if words::is_a_small_number(used.value) { 60 } else { 300 }),
        (is_in_its_collection && *is_made, 400),
        (is_in_its_collection && *is_made && !locator.is_in_a_row(), 100),
        (has_its_noun, 250),
        (is_related && !*is_made, 310),
        (is_related && *is_made, 50),
        (has_its_key, 30),
        (is_the_same_actor, 20),
        (candidate.stands_alone && !locator.is_in_a_row(), 300),
        (used.collection.is_some() && words::is_a_local_id(key), 4),
        (chosen_in.as_ref() == Some(key) || key == "id", 2),
        (matches!(locator, Locator::JsonPath(_)), 1),
    ];
    is_plausible.then(|| points.iter().filter(|(applies, _)| *applies).map(|(_, points)| points).sum())
}
