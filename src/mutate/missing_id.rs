//! Builds a copy of a check's request that asks for an object that cannot exist.

use rand::Rng;

use crate::suite::{CAPTURE_PREFIX, Check, Part, Request, Template, UNIQUE, Values};

/// This id fits a 32-bit column, so that a target answers "not found" instead of failing.
const UNUSED_NUMBER: &str = "2147480123";

pub struct MissingObject<'a> {
    /// The request's path may hold the values of variables, so it must not be recorded.
    pub request: Request,
    /// The capture to alter when the request is sent, if that is where the id is.
    pub capture: Option<&'a str>,
}

impl<'a> MissingObject<'a> {
    /// Replaces the id in the check's request. The id is the object's last value, or else the last capture, or else the
    /// last path segment if that has a digit. Returns `None` if there is no id.
    pub fn of(check: &'a Check, captures: &[&String], values: &Values) -> Option<Self> {
        let with_path = |path: &str| {
            Some(Self {
                request: Request { path: Template::parse(path).ok()?, ..check.request.clone() },
                capture: None,
            })
        };
        let capture_in = |part: Part<'a>| match part {
            Part::Variable(name) => Some(name.strip_prefix(CAPTURE_PREFIX).unwrap_or(name))
                .filter(|name| *name == UNIQUE || captures.iter().any(|known| known == name)),
            _ => None,
        };
        let written = check.request.path.as_written();
        if let Some(id) =
            check.object_ids.last().filter(|id| Template::parts_of(id).all(|part| capture_in(part).is_none()))
            && let Some((before, after)) = around_last(written, id)
        {
            return with_path(&[before, &missing_id_like(values.fill_written(id).expose()), after].concat());
        }
        if let Some(capture) = check.request.parts().into_iter().rev().find_map(capture_in) {
            return Some(Self { request: check.request.clone(), capture: Some(capture) });
        }
        let mut filled = Template::default();
        for part in check.request.path.parts() {
            filled.push(if let Part::Variable(name) = part { Part::Literal(values.get(name)?.expose()) } else { part });
        }
        let route = filled.as_written().split('?').next()?.trim_end_matches('/');
        let (parent, last) = route
            .rsplit_once('/')
            .filter(|(_, last)| last.contains(|c: char| c.is_ascii_digit()) && !last.contains('{'))?;
        with_path(&[parent, "/", &missing_id_like(last), &filled.as_written()[route.len()..]].concat())
    }
}

/// Returns the text before and after the id's last occurrence. An occurrence as a whole word is preferred, and then one
/// in the route to one in the query.
fn around_last<'w>(written: &'w str, id: &str) -> Option<(&'w str, &'w str)> {
    let places = written.match_indices(id).map(|(start, _)| (&written[..start], &written[start + id.len()..]));
    places.max_by_key(|(before, after)| {
        let is_a_word = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        (is_a_word, !before.contains('?'))
    })
}

/// Returns an unused id of the same form, since a router or a database may reject another form without a lookup.
pub fn missing_id_like(id: &str) -> String {
    let is_hex = |character: char| character.is_ascii_hexdigit() || character == '-';
    if id.len() >= 24 && id.chars().all(is_hex) {
        // Only the last 12 characters change, so a UUID keeps its version and variant.
        let (kept, random) =
            (id.len() - 12, (0..12).map(|_| char::from(b"0123456789abcdef"[rand::rng().random_range(0..16)])));
        return id[..kept].chars().chain(random).collect();
    }
    let is_plain = id.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
    match id.rfind(|c: char| c.is_ascii_digit()).filter(|_| is_plain) {
        Some(last_digit) => {
            [id[..last_digit].trim_end_matches(|c: char| c.is_ascii_digit()), UNUSED_NUMBER, &id[last_digit + 1..]]
                .concat()
        }
        None => format!("absent{UNUSED_NUMBER}"),
    }
}
