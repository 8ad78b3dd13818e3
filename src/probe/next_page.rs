//! Works out whether an answer is only one page of a list, and where the next page is.

use std::borrow::Cow;

use indexmap::IndexMap;
use reqwest::header::{CONTENT_RANGE, HeaderMap, LINK};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

/// Keys that are true when more pages follow. All keys here are compared in lower case and without punctuation, so
/// `hasMore` and `has_more` are the same.
const HAS_MORE_KEYS: [&str; 9] = [
    "hasmore",
    "hasnext",
    "hasnextpage",
    "hasmorepages",
    "hasmoreitems",
    "hasmoreresults",
    "more",
    "istruncated",
    "moreresults",
];
const IS_LAST_KEYS: [&str; 4] = ["last", "islast", "lastpage", "islastpage"];
/// Endings of `next…` keys that are null or empty on the last page.
const NEXT_SUFFIXES: [&str; 10] = ["url", "uri", "href", "link", "page", "cursor", "token", "offset", "marker", "key"];
/// Keys of cursors, which may have a value on the last page too.
const CURSOR_KEYS: [&str; 6] = ["cursor", "endcursor", "after", "continue", "continuation", "lastevaluatedkey"];
/// Endings of other keys that may hold a cursor. They are too vague to follow, or to count without `paginate`.
const VAGUE_CURSOR_SUFFIXES: [&str; 7] = ["cursor", "token", "marker", "bookmark", "scrollid", "after", "continuation"];
/// Beginnings of such keys that lead to no later page.
const NOT_ONWARD_PREFIXES: [&str; 8] = ["prev", "before", "start", "first", "current", "self", "csrf", "xsrf"];
/// Relations of a `Link` header that pages a list, which has ended if `next` is not among them.
const PAGING_RELATIONS: [&str; 5] = ["next", "prev", "previous", "first", "last"];
/// Endings of `total…` keys that count rows.
const TOTAL_SUFFIXES: [&str; 11] =
    ["count", "items", "elements", "results", "entries", "records", "size", "docs", "rows", "hits", "matches"];
const TOTAL_KEYS: [&str; 4] = ["odatacount", "numfound", "recordsfiltered", "resultcount"];
const PAGE_COUNT_KEYS: [&str; 3] = ["totalpages", "pagecount", "lastpage"];
/// Beside one of these keys, a bare `total`, `count` or `pages` is about a list.
const PAGING_KEYS: [&str; 7] = ["page", "limit", "offset", "skip", "perpage", "pagesize", "currentpage"];
/// Beside one of these keys, a bare `total` is a sum of money.
const MONEY_KEYS: [&str; 7] = ["currency", "subtotal", "tax", "vat", "amount", "discount", "shipping"];
/// Keys that usually hold a list's rows.
const ROW_KEYS: [&str; 15] = [
    "items", "results", "data", "rows", "records", "entries", "entry", "content", "hits", "docs", "list", "value",
    "values", "nodes", "edges",
];
/// Keys that hold facts about the list, such as its total.
const METADATA_KEYS: [&str; 7] = ["meta", "metadata", "pagination", "paging", "page", "pageinfo", "info"];
const PAGE_PARAMETERS: [&str; 4] = ["page", "pagenumber", "pageno", "pageindex"];
/// GraphQL puts `pageInfo` a few objects down.
const MAX_DEPTH: usize = 6;

#[derive(Debug, PartialEq)]
pub enum NextPage {
    At(Url),
    /// The list has more pages, but gives no address for the next one on this origin.
    Unknown,
}

/// Whether a header states a total or a page count. If so, the rows of a bare JSON array have to be counted.
pub fn states_a_total(headers: &HeaderMap) -> bool {
    let hints = PagingHints::in_headers(headers);
    hints.total.is_some() || hints.has_several_pages()
}

/// Returns `None` for the last page, and for an answer that is not a list. Totals are compared only with the first
/// page's rows.
pub fn next_page(url: &Url, headers: &HeaderMap, body: &[u8], is_first: bool) -> Option<NextPage> {
    let hints = PagingHints::in_headers(headers);
    let is_said_in_a_header = hints.has_more == Some(true) || hints.has_next == Some(true);
    let has_several_pages = is_first && hints.has_several_pages();
    let lists = hints.with_those_in(body);
    let in_the_body = lists.iter().filter(|list| list.has_more != Some(false)).find_map(PagingHints::address_of_a_page);
    if let Some(address) = linked_address(headers, "next").or(in_the_body) {
        let is_safe =
            |next: &Url| next.origin() == url.origin() && next.username().is_empty() && next.password().is_none();
        return Some(url.join(&address).ok().filter(is_safe).map_or(NextPage::Unknown, NextPage::At));
    }
    let has_more_pages =
        is_said_in_a_header || has_several_pages || lists.iter().any(|list| list.has_more_pages(is_first));
    let may_have_more_pages = has_more_pages || (!is_first && lists.iter().any(PagingHints::may_have_more_pages));
    match page_after(url) {
        Some(next) => may_have_more_pages.then_some(NextPage::At(next)),
        None => has_more_pages.then_some(NextPage::Unknown),
    }
}

/// What one page says about the rest of its list, for a list that is paged as its request declares.
#[derive(Default)]
pub struct Claims {
    /// The value of a flag such as `has_more`.
    pub has_more: Option<bool>,
    /// Whether a key such as `next` has a value.
    pub has_next: Option<bool>,
    pub total: Option<u64>,
    pub pages: Option<u64>,
    pub cursor: Option<Value>,
    /// Whether some key looks as if it held a cursor, although that may not be one that can be sent.
    pub hints_at_a_cursor: bool,
}

impl Claims {
    /// Whether the page says outright that more follow, or that none does.
    pub fn says_more(&self) -> Option<bool> {
        self.has_more.or(self.has_next)
    }

    pub fn is_silent(&self) -> bool {
        self.says_more().is_none() && self.total.or(self.pages).is_none() && self.cursor.is_none()
    }
}

pub fn claims(headers: &HeaderMap, body: &[u8]) -> Claims {
    let lists = PagingHints::in_headers(headers).with_those_in(body);
    let is_linked = |relation: &str| linked_address(headers, relation).is_some();
    let linked = PAGING_RELATIONS.into_iter().any(is_linked).then(|| is_linked("next"));
    Claims {
        has_more: lists.iter().filter_map(|list| list.has_more).max(),
        has_next: lists.iter().filter_map(|list| list.has_next).chain(linked).max(),
        total: lists.iter().filter_map(|list| list.total).max(),
        pages: lists.iter().filter_map(|list| list.pages).max(),
        hints_at_a_cursor: lists.iter().any(|list| list.has_cursor || list.has_vague_cursor || list.cursor.is_some()),
        cursor: lists.into_iter().filter_map(|list| list.cursor).max_by_key(|(is_next, _)| *is_next).map(|it| it.1),
    }
}

/// Returns the URL with its page number increased by one, if its query has a page number.
fn page_after(url: &Url) -> Option<Url> {
    let mut pairs: Vec<(String, String)> = url.query_pairs().into_owned().collect();
    let (_, number) = pairs.iter_mut().find(|(name, _)| PAGE_PARAMETERS.contains(&&*normalised_key(name)))?;
    *number = number.parse::<u32>().ok()?.checked_add(1)?.to_string();
    let mut next = url.clone();
    next.query_pairs_mut().clear().extend_pairs(pairs);
    Some(next)
}

/// What an answer says about the paging of one list, in the object that holds the rows and in the objects beside it.
#[derive(Default)]
struct PagingHints {
    /// Whether the rows are under one of `ROW_KEYS`, and how many there are. `None` if there is no array.
    rows: Option<(bool, u64)>,
    address: Option<String>,
    /// The value of a flag such as `has_more`, which outranks every other hint.
    has_more: Option<bool>,
    /// Whether a key such as `next` has a value, which outranks what a cursor or a total suggests.
    has_next: Option<bool>,
    has_cursor: bool,
    has_vague_cursor: bool,
    /// The likeliest cursor, and whether its key says that it is the next one.
    cursor: Option<(bool, Value)>,
    pages: Option<u64>,
    total: Option<u64>,
    /// Whether the object is one entity with an id, whose `total` may be a sum of money and whose `next` a sibling.
    is_entity: bool,
}

/// How a JSON object relates to the list that is being read.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    HoldsRows,
    DescribesList,
    Unrelated,
}

impl PagingHints {
    /// A `Content-Range` in rows, as PostgREST sends it, ends with the total.
    fn in_headers(headers: &HeaderMap) -> Self {
        let mut hints = Self::default();
        for (name, value) in headers {
            let (is_a_range, name, value) =
                (name == CONTENT_RANGE, name.as_str(), || value.to_str().unwrap_or_default().trim());
            if is_a_range && !value().starts_with("bytes") {
                hints.total = value().rsplit('/').next().and_then(|total| total.parse().ok());
            } else if name.starts_with("x-") || name.starts_with("total") || name.starts_with("pagination-") {
                let value = value();
                let key = ["x-", "wp-", "ms-", "pagination-"].iter().fold(name, |key, it| key.trim_start_matches(it));
                hints.read_entry(&normalised_key(key), value, key == "total");
                hints.read_cursor(&normalised_key(key), || Some(value.into()));
            }
        }
        hints.has_next = hints.has_next.max(headers.contains_key("x-ms-continuation").then_some(true));
        hints
    }

    /// Returns the hints of each list in the body. These hints come last, joined with those at the top of the body.
    fn with_those_in(mut self, body: &[u8]) -> Vec<Self> {
        let mut lists = Vec::new();
        if let Ok(json) = serde_json::from_str::<&RawValue>(&encoding_rs::UTF_8.decode(body).0) {
            self.rows = length_of(json).map(|rows| (true, rows));
            self.read_object(json, 0, Relation::HoldsRows, &mut lists);
        }
        lists.push(self);
        lists
    }

    fn has_several_pages(&self) -> bool {
        self.pages > Some(1)
    }

    fn has_more_pages(&self, is_first: bool) -> bool {
        let Some((_, rows)) = self.rows else { return self.has_more == Some(true) && !self.is_entity };
        let is_hinted_at = || {
            (self.has_cursor && self.total != Some(0))
                || (is_first && (self.total > Some(rows) || self.has_several_pages()))
        };
        self.has_more.or(self.has_next).unwrap_or_else(is_hinted_at)
    }

    /// Whether another page may follow a later page, whose rows cannot be compared with the total. That is assumed if
    /// the page is not empty and does not say that it is the last.
    fn may_have_more_pages(&self) -> bool {
        let is_counted = self.total.is_some() || self.has_several_pages();
        is_counted && self.rows.is_some_and(|(_, rows)| rows > 0) && self.has_more.or(self.has_next).is_none()
    }

    /// Returns the address if it looks like a page's: it lies beside rows, and in an entity it also has a query. Any
    /// other `next` is probably a sibling, or a screen to go to.
    fn address_of_a_page(&self) -> Option<String> {
        let is_a_list = self.rows.is_some() || self.has_more == Some(true);
        self.address.clone().filter(|address| is_a_list && (!self.is_entity || address.contains('?')))
    }

    /// Reads the hints in an object. A nested object with rows of its own is a separate list, and is added to `lists`.
    fn read_object(&mut self, json: &RawValue, depth: usize, relation: Relation, lists: &mut Vec<Self>) {
        let Ok(entries) = serde_json::from_str::<IndexMap<Cow<'_, str>, &RawValue>>(json.get()) else { return };
        let has_any = |keys: &[&str]| entries.keys().any(|key| keys.contains(&&*normalised_key(key)));
        let has_id = has_any(&["id", "uuid"])
            || (!has_any(&ROW_KEYS) && entries.keys().any(|key| key.ends_with("_id") || key.ends_with("Id")));
        let is_paged = has_any(&PAGING_KEYS);
        self.is_entity |= has_id && !is_paged && relation == Relation::HoldsRows;
        let counts_rows = relation != Relation::Unrelated && !self.is_entity && !has_any(&MONEY_KEYS);
        for (key, value) in &entries {
            let key = normalised_key(key);
            let is_bare_count = counts_rows && (key != "pages" || is_paged);
            self.read_entry(&key, value.get().trim_matches('"'), is_bare_count);
            self.read_cursor(&key, || serde_json::from_str(value.get()).ok().filter(|_| address_in(value).is_none()));
            if is_next(&key) {
                self.address = self.address.take().or_else(|| address_in(value));
            }
            match value.get().as_bytes()[0] {
                b'[' if matches!(&*key, "link" | "links") => self.read_links(value),
                b'[' => self.rows = self.rows.max(length_of(value).map(|rows| (ROW_KEYS.contains(&&*key), rows))),
                b'{' if depth == MAX_DEPTH => {}
                b'{' if METADATA_KEYS.contains(&&*key) => {
                    self.read_object(value, depth + 1, Relation::DescribesList, lists)
                }
                b'{' if holds_rows(value) && !matches!(&*key, "embedded" | "links") => {
                    let mut inner = Self::default();
                    inner.read_object(value, depth + 1, Relation::HoldsRows, lists);
                    // Hints beside the nested list, as in `meta`, describe that list's rows.
                    self.rows = self.rows.max(inner.rows.filter(|_| !inner.is_entity).map(|(_, rows)| (false, rows)));
                    lists.push(inner);
                }
                b'{' => self.read_object(value, depth + 1, Relation::Unrelated, lists),
                _ => {}
            }
        }
    }

    /// `value` is JSON or a header's text, without quotes.
    fn read_entry(&mut self, key: &str, value: &str, is_bare_count: bool) {
        let is_blank = matches!(value, "null" | "" | "false" | "0" | "{}");
        let (flag, number) =
            (matches!(value, "true" | "1" | "false" | "0").then_some(!is_blank), value.parse::<u64>().ok());
        if HAS_MORE_KEYS.contains(&key) {
            self.has_more = self.has_more.max(flag);
        } else if IS_LAST_KEYS.contains(&key) && !self.is_entity {
            self.has_more = self.has_more.max(value.parse().ok().map(|is_last: bool| !is_last));
        } else if is_next(key) && !(self.is_entity && key == "next") {
            self.has_next = self.has_next.max(Some(!is_blank));
        }
        self.has_cursor |= !is_blank && !self.is_entity && CURSOR_KEYS.contains(&key);
        self.has_vague_cursor |= !is_blank
            && VAGUE_CURSOR_SUFFIXES.iter().any(|it| key.ends_with(it))
            && !NOT_ONWARD_PREFIXES.iter().any(|it| key.starts_with(it));
        let counts_pages = PAGE_COUNT_KEYS.contains(&key) || (is_bare_count && key == "pages");
        self.pages = self.pages.max(number.filter(|_| counts_pages && !self.is_entity));
        let counts_rows = TOTAL_KEYS.contains(&key)
            || key.strip_prefix("total").is_some_and(|what| TOTAL_SUFFIXES.contains(&what) && !self.is_entity)
            || (is_bare_count && matches!(key, "total" | "count"));
        self.total = self.total.max(number.filter(|_| counts_rows));
    }

    fn read_cursor(&mut self, key: &str, value: impl FnOnce() -> Option<Value>) {
        let is_better = is_next(key) || (CURSOR_KEYS.contains(&key) && self.cursor.is_none());
        let is_a_cursor =
            |value: &Value| value.as_str().map_or(value.is_number() && *value != 0, |text| !text.is_empty());
        if let Some(value) = is_better.then(value).flatten().filter(is_a_cursor) {
            self.cursor = Some((is_next(key), value));
        }
    }

    fn read_links(&mut self, links: &RawValue) {
        let Ok(links) = serde_json::from_str::<Vec<Link>>(links.get()) else { return };
        let next = links.into_iter().find(|link| link.rel.as_deref() == Some("next"));
        self.address = self.address.take().or(next.and_then(|link| link.href));
    }
}

/// Returns the key in lower case, without punctuation, and without a vocabulary's prefix such as `hydra:`.
fn normalised_key(key: &str) -> String {
    let key = key.rsplit(':').next().unwrap_or(key);
    key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn is_next(key: &str) -> bool {
    let what = key.trim_start_matches("odata").strip_prefix("next");
    key == "continuationtoken"
        || what.is_some_and(|what| what.is_empty() || NEXT_SUFFIXES.iter().any(|it| what.ends_with(it)))
}

/// Whether an object has an array or an id. If so, its keys describe no list outside it.
fn holds_rows(object: &RawValue) -> bool {
    let entries = serde_json::from_str::<IndexMap<Cow<'_, str>, &RawValue>>(object.get()).unwrap_or_default();
    entries.iter().any(|(key, value)| (value.get().starts_with('[') && !key.contains("link")) || key == "id")
}

#[derive(Deserialize)]
struct Link {
    #[serde(alias = "relation")]
    rel: Option<String>,
    #[serde(alias = "url", alias = "link", alias = "uri")]
    href: Option<String>,
}

/// Returns the URL under a `next` key. Any other value is a cursor, and nothing says which parameter would take it.
fn address_in(value: &RawValue) -> Option<String> {
    let text = serde_json::from_str(value.get()).ok().or_else(|| serde_json::from_str::<Link>(value.get()).ok()?.href);
    text.filter(|text: &String| text.starts_with('/') || text.contains("://") || text.contains('?'))
}

fn length_of(json: &RawValue) -> Option<u64> {
    serde_json::from_str::<Vec<IgnoredAny>>(json.get()).ok().map(|rows| rows.len() as u64)
}

/// Returns the address from an RFC 8288 `Link` header, written `<address>; rel="next"` among other links.
fn linked_address(headers: &HeaderMap, wanted: &str) -> Option<String> {
    let is_wanted = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, relations)| {
            let mut relations = relations.split(|c: char| !c.is_ascii_alphabetic() && c != '-');
            name.trim().eq_ignore_ascii_case("rel") && relations.any(|relation| relation.eq_ignore_ascii_case(wanted))
        })
    };
    headers.get_all(LINK).iter().find_map(|line| {
        let line = String::from_utf8_lossy(line.as_bytes());
        let mut links = line.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, parameters)| parameters.split(';').any(is_wanted)).map(|(address, _)| address.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(header: &'static str, body: &str) -> String {
        let headers = header.split_once(": ").map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let url = Url::parse("http://a.test/v1/docs").unwrap();
        match next_page(&url, &headers.into_iter().collect(), body.as_bytes(), true) {
            None => "last".to_owned(),
            Some(NextPage::Unknown) => "unknown".to_owned(),
            Some(NextPage::At(next)) => next[url::Position::BeforePath..].to_owned(),
        }
    }

    #[test]
    fn an_address_on_the_same_origin_is_followed() {
        for (header, body) in [
            (r#"Link: </v1/docs?page=9>; rel="last", <http://a.test/v1/docs?page=2>; title="x"; rel="next""#, "[]"),
            ("Link: <?page=2>; REL=Next", "not JSON"),
            ("", r#"{"count": 9, "next": "http://a.test/v1/docs?page=2", "results": [1]}"#),
            ("", "\u{feff}{\"data\": [], \"links\": {\"next\": \"docs?page=2\"}}"),
            ("", r#"{"_embedded": {"docs": [1]}, "_links": {"next": {"href": "/v1/docs?page=2"}}}"#),
            ("", r#"{"id": "request-1", "items": [1], "next": "/v1/docs?page=2"}"#),
            ("", r#"{"id": "b1", "link": [{"relation": "next", "url": "/v1/docs?page=2"}], "entry": [1]}"#),
            ("", r#"{"hydra:member": [1], "hydra:view": {"hydra:next": "/v1/docs?page=2"}}"#),
            ("", r#"{"items": [1], "next": "/v1/docs?page=2", "next_cursor": null}"#),
            ("", r#"{"folders": {"items": [], "next": null}, "docs": {"items": [1], "next": "/v1/docs?page=2"}}"#),
            ("", r#"{"id": 1, "docs": {"items": [1], "next": "/v1/docs?page=2"}}"#),
            ("", r#"{"items": {"1": {}}, "has_more": true, "next": "/v1/docs?page=2"}"#),
            ("", r#"{"value": [1], "@odata.nextLink": "/v1/docs?page=2"}"#),
            ("", r#"{"items": [1], "links": [{"rel": "self", "href": "/"}, {"rel": "next", "href": "?page=2"}]}"#),
        ] {
            assert_eq!(next(header, body), "/v1/docs?page=2", "{header} {body}");
        }
    }

    #[test]
    fn a_list_that_goes_on_without_such_an_address_is_unknown() {
        for (header, body) in [
            ("Link: <http://b.test/docs?page=2>; rel=next", "[]"),
            ("Link: <https://a.test/docs?page=2>; rel=next", "[]"),
            ("Link: <http://ann@a.test/docs?page=2>; rel=next", "[]"),
            ("X-Total-Count: 3", "[1, 2]"),
            ("Content-Range: 0-1/3", "[1, 2]"),
            ("X-Next-Page: 2", "[1, 2]"),
            ("X-Total-Pages: 2", "[1, 2]"),
            ("X-Pagination-Total-Count: 3", "[1, 2]"),
            ("X-Has-More: true", "[1, 2]"),
            ("", r#"{"items": [1], "total": "2"}"#),
            ("", r#"{"items": [1], "has_more": 1}"#),
            ("", r#"{"items": [1], "total": 2, "columns": ["a", "b", "c"]}"#),
            ("", r#"{"docs": [1], "totalDocs": 2}"#),
            ("", r#"{"request_id": "r", "items": [1], "total": 2}"#),
            ("", r#"{"data": {"users": [1]}, "meta": {"total": 2}}"#),
            ("", r#"{"items": [1], "NextContinuationToken": "abc"}"#),
            ("", r#"{"data": {"org": {"id": 1, "docs": {"nodes": [1], "totalCount": 2}}}}"#),
            ("", r#"{"data": [1], "has_more": true}"#),
            ("", r#"{"items": [1], "nextPageToken": "abc"}"#),
            ("", r#"{"items": [1], "next": 2}"#),
            ("", r#"{"items": [1], "cursor": "abc"}"#),
            ("", r#"{"data": [1], "meta": {"pagination": {"total": 2}}}"#),
            ("", r#"{"content": [1], "last": false}"#),
            ("", r#"{"rows": [1], "total_pages": 2}"#),
            ("", r#"{"data": {"me": {"id": 1, "docs": {"edges": [1], "pageInfo": {"hasNextPage": true}}}}}"#),
        ] {
            assert_eq!(next(header, body), "unknown", "{header} {body}");
        }
    }

    #[test]
    fn only_a_link_header_about_pages_says_whether_more_follow() {
        for (link, more) in [
            ("</docs.html>; rel=describedby, </app.css>; rel=preload", None),
            ("</docs.html>; rel=describedby, <?page=2>; rel=next", Some(true)),
            ("<?page=1>; rel=prev", Some(false)),
        ] {
            let headers = HeaderMap::from_iter([(LINK, link.parse().unwrap())]);
            assert_eq!(claims(&headers, b"[1]").says_more(), more, "{link}");
        }
    }

    #[test]
    fn a_last_page_and_what_is_no_list_are_complete() {
        for (header, body) in [
            (r#"Link: </v1/docs?page=1>; rel="prev", </app.css>; rel=preload"#, "[1]"),
            ("X-Total-Count: 2", "[1, 2]"),
            ("Content-Range: 0-1/*", "[1, 2]"),
            ("", r#"{"count": 9, "next": null, "results": [1]}"#),
            ("", r#"{"data": [1], "has_more": false, "next_cursor": "abc"}"#),
            ("", r#"{"items": [1, 2], "total": 2, "total_pages": 1, "cursor": ""}"#),
            ("", r#"{"docs": {"edges": [1], "pageInfo": {"hasNextPage": false, "endCursor": "abc"}}}"#),
            ("", r#"{"id": 7, "total": 120, "lines": [1], "next": "/v1/docs/8"}"#),
            ("", r#"{"total": 120, "next": "/dashboard"}"#),
            ("", r#"{"data": {"id": 7, "total": 120, "lines": [1]}}"#),
            ("", r#"{"items": [1], "total": 1999, "currency": "EUR"}"#),
            ("", r#"{"invoice_id": 3, "lines": [1], "total": 120}"#),
            ("", r#"{"isbn": "1", "authors": [1], "pages": 320}"#),
            ("", r#"{"items": [1], "total": 1, "unread": {"count": 5}}"#),
            ("", r#"{"items": [], "total": 0, "cursor": "abc"}"#),
            ("", r#"{"data": [1], "meta": {"total": 1, "warnings": []}}"#),
            ("X-Next-Page: ", "[1, 2]"),
            ("", r#"[{"has_more": true}]"#),
        ] {
            assert_eq!(next(header, body), "last", "{header} {body}");
        }
    }
}
