//! A check's request, for an object that cannot exist.

use rand::Rng;

use crate::suite::{CAPTURE_PREFIX, Check, Part, Request, Template, Values};

/// It fits a 32-bit column, so that a target answers "not found" rather than failing.
const NUMBER: &str = "2147480123";

pub struct AbsentObject<'a> {
    /// Its path may hold the values of variables.
    pub request: Request,
    /// The capture to alter when the request is sent, if that is where the id is.
    pub capture: Option<&'a str>,
}

impl<'a> AbsentObject<'a> {
    /// In place of the object's last value, else the last capture, else a last path segment with a digit.
    pub fn of(check: &'a Check, captures: &[&String], values: &Values) -> Option<Self> {
        let with_path = |path: &str| {
            Some(Self {
                request: Request { path: Template::parse(path).ok()?, ..check.request.clone() },
                capture: None,
            })
        };
        let capture_in = |part: Part<'a>| match part {
            Part::Variable(name) => Some(name.strip_prefix(CAPTURE_PREFIX).unwrap_or(name))
                .filter(|name| captures.iter().any(|known| known == name)),
            _ => None,
        };
        let written = check.request.path.as_written();
        if let Some(id) =
            check.object_ids.last().filter(|id| Template::parts_of(id).all(|part| capture_in(part).is_none()))
            && let Some((before, after)) = around_last(written, id)
        {
            return with_path(&[before, &absent_like(values.fill_written(id).expose()), after].concat());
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
        with_path(&[parent, "/", &absent_like(last), &filled.as_written()[route.len()..]].concat())
    }
}

/// The text before and after the id, where it stands as a whole word: in the route if it is there, else in the query.
fn around_last<'w>(written: &'w str, id: &str) -> Option<(&'w str, &'w str)> {
    let places = written.match_indices(id).map(|(start, _)| (&written[..start], &written[start + id.len()..]));
    places.max_by_key(|(before, after)| {
        let is_a_word = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        (is_a_word, !before.contains('?'))
    })
}

/// It keeps the id's form, since a router or a database may reject another before anything is looked up.
pub fn absent_like(id: &str) -> String {
    let is_hex = |character: char| character.is_ascii_hexdigit() || character == '-';
    if id.len() >= 24 && id.chars().all(is_hex) {
        // A UUID's version and variant are among the characters that stay.
        let (kept, random) =
            (id.len() - 12, (0..12).map(|_| char::from(b"0123456789abcdef"[rand::rng().random_range(0..16)])));
        return id[..kept].chars().chain(random).collect();
    }
    let is_plain = id.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
    match id.rfind(|c: char| c.is_ascii_digit()).filter(|_| is_plain) {
        Some(last_digit) => {
            [id[..last_digit].trim_end_matches(|c: char| c.is_ascii_digit()), NUMBER, &id[last_digit + 1..]].concat()
        }
        None => format!("absent{NUMBER}"),
    }
}
