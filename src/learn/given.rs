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
const MIN_TOKEN_LENGTH: usize = 10;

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
                self.add_parts_of_address(value, &Locator::Header("Location".into()), "id");
            }
            if name == "etag" || name.starts_with("x-") {
                self.add(value, || Locator::Header(name.clone()), name, "");
            }
            self.add_unreachable(value.as_bytes());
        }
    }

    pub fn read_json(&mut self, answer: &Value) {
        self.walk(answer, &mut "$".to_owned(), Surroundings { key: "id", parent: "", depth: 0, row: None });
    }

    pub fn read_html(&mut self, page: &[u8]) {
        self.add_unreachable(page);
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
                let parent = if at.depth > 0 && !words::key_nouns(at.key).is_empty() { at.key } else { at.parent };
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
                if at.row.is_none() && ["/", "http://", "https://"].iter().any(|start| text.starts_with(start)) {
                    let names_the_object =
                        at.depth == 1 && ["redirect", "location", "href", "self", "url", "uri"].contains(&at.key);
                    self.add_parts_of_address(text, &locator(path, at), if names_the_object { "id" } else { at.key });
                }
                self.add_unreachable(text.as_bytes());
            }
            Value::Number(number) => {
                // A number that is all the answer holds, as in `{"result": 11}`, is an id.
                let key = if at.depth == 1 && at.row.is_none() && words::key_nouns(at.key).is_empty() {
                    "id"
                } else {
                    at.key
                };
                if words::is_an_id(key) || words::is_a_revision(key) || number.as_str().len() > 2 {
                    self.add(number.as_str(), || locator(path, at), key, at.parent);
                }
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    /// A row may keep its fields one level down, as under `node` or `attributes`.
    fn row_with_text(&mut self, item: &Value) -> Option<Row> {
        let members = item.as_object()?.iter().map(|(key, value)| (None, key, value));
        let below = members.clone().filter(|(_, key, value)| value.is_object() && words::key_nouns(key).is_empty());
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

    fn add_parts_of_address(&mut self, address: &str, locator: &Locator, key: &str) {
        let (route, query) = address.split('#').next().unwrap_or_default().split_once('?').unwrap_or((address, ""));
        let last = route.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default();
        let last = percent_encoding::percent_decode_str(last).decode_utf8_lossy();
        if key == "id" || words::may_be_an_id(&last) {
            self.add(&last, || Locator::LastSegmentOf(locator.clone().into()), key, "");
        }
        for (name, value) in
            url::form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| words::may_be_an_id(value))
        {
            self.add(&value, || Locator::QueryOf(locator.clone().into(), name.to_string()), &name, "");
        }
    }

    /// Notes each long token in a text, so that a request which sends it back is not written out with it.
    fn add_unreachable(&mut self, text: &[u8]) {
        let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte));
        let tokens = words.filter(|word| {
            word.len() >= MIN_TOKEN_LENGTH && word.len() < text.len() && word.iter().any(u8::is_ascii_digit)
        });
        tokens
            .filter_map(|token| str::from_utf8(token).ok())
            .for_each(|token| self.add(token, || Locator::Unreachable, "value", ""));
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
