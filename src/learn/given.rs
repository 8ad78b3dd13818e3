//! Lists the values that one recorded answer gives, with the place of each.

use foldhash::{HashMap, HashSet};
use html5gum::Token;
use serde_json::Value;

use super::origin::{Locator, Row, member};
use super::words;
use crate::probe::{attribute, html_tokens};
use crate::suite::credential::is_csrf_like;
use crate::traffic::{Exchange, header};

const MAX_DEPTH: usize = 12;

pub struct Given {
    pub value: String,
    pub locator: Locator,
    pub key: String,
    /// The nearest key or path segment above the value that names something, or nothing at the top level.
    pub parent: String,
}

/// For each text that a write sent, the newest such call and its field.
pub type SentTexts = HashMap<String, (usize, String)>;

pub struct Reader<'w> {
    /// The values that some request sends. Others are not listed, apart from ids outside lists.
    pub wanted: &'w HashSet<String>,
    pub sent_texts: &'w SentTexts,
    pub given: Vec<Given>,
    /// The newest call whose text is in a row of a list.
    pub shows: Option<usize>,
}

#[derive(Clone, Copy)]
struct Surroundings<'v> {
    key: &'v str,
    parent: &'v str,
    depth: usize,
    /// Where the innermost list's `[*]` starts in the JSONPath, and how its row is selected.
    row: Option<(usize, &'v Row)>,
}

impl Reader<'_> {
    pub fn read_headers(&mut self, exchange: &Exchange) {
        for (name, value) in &exchange.headers {
            if name == "location" {
                self.add_last_segment(value, Locator::Header("Location".into()));
            }
            if name == "etag" || name.starts_with("x-") {
                self.add(value, || Locator::Header(name.clone()), name, "");
            }
        }
    }

    pub fn read_json(&mut self, answer: &Value) {
        self.walk(answer, &mut "$".to_owned(), Surroundings { key: "id", parent: "", depth: 0, row: None });
    }

    pub fn read_html(&mut self, page: &[u8]) {
        let mut names = HashSet::default();
        for token in html_tokens(page) {
            let Token::StartTag(element) = token else { continue };
            let (locator, value): (fn(String) -> Locator, _) = match &**element.name {
                b"input" if attribute(&element, "type").is_some_and(|it| it == "hidden") => {
                    (Locator::HtmlInput, "value")
                }
                b"meta" => (Locator::HtmlMeta, "content"),
                _ => continue,
            };
            let Some((key, value)) = attribute(&element, "name").zip(attribute(&element, value)) else { continue };
            // A capture takes the first element of a name.
            let may_change = words::is_distinctive(&value)
                || (value != "0" && (words::is_an_id(&key) || words::is_a_revision(&key)));
            if names.insert(locator(key.clone()))
                && may_change
                && !value.is_empty()
                && (self.wanted.contains(&value) || is_csrf_like(&key))
            {
                self.given.push(Given { value, locator: locator(key.clone()), key, parent: String::new() });
            }
        }
    }

    fn walk(&mut self, value: &Value, path: &mut String, at: Surroundings<'_>) {
        let length = path.len();
        match value {
            _ if at.depth > MAX_DEPTH => {}
            Value::Object(entries) => {
                let parent = if at.depth > 0 && !words::nouns(at.key).is_empty() { at.key } else { at.parent };
                for (key, value) in entries {
                    path.push_str(&member(key));
                    self.walk(value, path, Surroundings { key, parent, depth: at.depth + 1, ..at });
                    path.truncate(length);
                }
            }
            Value::Array(items) => {
                path.push_str("[*]");
                for item in items {
                    let row =
                        self.row_with_text(item).unwrap_or(if items.len() == 1 { Row::Only } else { Row::Unknown });
                    // A list of one inside a selected row needs no selector of its own.
                    let row = at.row.filter(|_| row == Row::Only).or(Some((length, &row)));
                    self.walk(item, path, Surroundings { depth: at.depth + 1, row, ..at });
                }
                path.truncate(length);
            }
            Value::String(text) => {
                self.add(text, || locator(path, at), at.key, at.parent);
                if at.row.is_none()
                    && ["redirect", "location", "href", "self", "url", "uri"].contains(&at.key)
                    && at.depth == 1
                {
                    self.add_last_segment(text, locator(path, at));
                }
            }
            Value::Number(number) if words::is_an_id(at.key) || words::is_a_revision(at.key) => {
                self.add(&number.to_string(), || locator(path, at), at.key, at.parent)
            }
            Value::Number(_) | Value::Bool(_) | Value::Null => {}
        }
    }

    /// A row may keep its fields one level down, as under `node` or `attributes`.
    fn row_with_text(&mut self, item: &Value) -> Option<Row> {
        let members = item.as_object()?.iter().map(|(key, value)| (None, key, value));
        let below = members.clone().filter(|(_, key, value)| value.is_object() && words::nouns(key).is_empty());
        let below = below.flat_map(|(_, above, it)| {
            it.as_object().into_iter().flatten().map(move |(key, value)| (Some(above), key, value))
        });
        let texts = members
            .chain(below)
            .filter_map(|(above, key, value)| Some((above, key, self.sent_texts.get(value.as_str()?)?)));
        let (above, key, (call, field)) = texts.max_by_key(|(_, key, (call, field))| (*call, *key == field))?;
        self.shows = self.shows.max(Some(*call));
        Some(Row::WithText {
            key: above.map(|it| member(it)).unwrap_or_default() + &member(key),
            call: *call,
            field: field.clone(),
        })
    }

    fn add(&mut self, value: &str, locator: impl FnOnce() -> Locator, key: &str, parent: &str) {
        if !value.is_empty() && (self.wanted.contains(value) || key == "id") {
            self.given.push(Given {
                value: value.to_owned(),
                locator: locator(),
                key: key.to_owned(),
                parent: parent.to_owned(),
            });
        }
    }

    fn add_last_segment(&mut self, address: &str, locator: Locator) {
        let route = address.split(['?', '#']).next().unwrap_or_default();
        let mut segments = route.rsplit('/').filter(|segment| !segment.is_empty());
        let Some(last) = segments.next().map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy()) else {
            return;
        };
        self.add(&last, || Locator::LastSegmentOf(locator.into()), "id", "");
    }
}

fn locator(path: &str, at: Surroundings<'_>) -> Locator {
    match at.row {
        Some((start, row)) => {
            Locator::InRow { list: path[..start].into(), row: row.clone(), rest: path[start + "[*]".len()..].into() }
        }
        None => Locator::JsonPath(path.to_owned()),
    }
}

pub fn is_html(exchange: &Exchange) -> bool {
    header(&exchange.headers, "content-type").is_some_and(|it| it.contains("html"))
}
