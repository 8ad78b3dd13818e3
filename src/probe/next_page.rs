//! Whether an answer is only one page of a list, and where the next one is.

use std::borrow::Cow;

use indexmap::IndexMap;
use reqwest::header::{CONTENT_RANGE, HeaderMap, LINK};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use url::Url;

/// The keys are compared in lower case and without punctuation, so `hasMore` and `has_more` are one.
const FLAGS: [&str; 9] = [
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
const FLAGS_OF_THE_END: [&str; 4] = ["last", "islast", "lastpage", "islastpage"];
/// These are null or empty on the last page.
const NEXT: [&str; 17] = [
    "next",
    "nexturl",
    "nexturi",
    "nexthref",
    "nextlink",
    "odatanextlink",
    "nextpage",
    "nextpageurl",
    "nextpageuri",
    "nextrecordsurl",
    "nextcursor",
    "nexttoken",
    "nextpagetoken",
    "nextpagecursor",
    "nextoffset",
    "nextmarker",
    "continuationtoken",
];
/// These may be there on the last page too.
const CURSORS: [&str; 6] = ["cursor", "endcursor", "after", "continue", "continuation", "lastevaluatedkey"];
const TOTALS: [&str; 11] = [
    "total",
    "count",
    "totalcount",
    "totalitems",
    "totalelements",
    "totalresults",
    "totalentries",
    "totalrecords",
    "totalsize",
    "odatacount",
    "numfound",
];
const PAGE_COUNTS: [&str; 4] = ["totalpages", "pagecount", "pages", "lastpage"];
const TOTAL_HEADERS: [&str; 3] = ["x-total-count", "x-total", "x-wp-total"];
const CURSOR_HEADERS: [&str; 4] = ["x-next-page", "x-next-cursor", "x-next-page-token", "x-ms-continuation"];
/// GraphQL puts `pageInfo` a few objects down.
const MAX_DEPTH: usize = 6;

#[derive(Debug, PartialEq)]
pub enum NextPage {
    At(Url),
    /// The list goes on, and gives no address on this origin.
    Unknown,
}

/// With such a header, the rows of a bare JSON array have to be counted.
pub fn states_a_total(headers: &HeaderMap) -> bool {
    total_in(headers).is_some()
}

/// `None` on the last page, and for an answer that is no list. Totals are compared only with the first page's rows.
pub fn next_page(url: &Url, headers: &HeaderMap, body: &[u8], is_first: bool) -> Option<NextPage> {
    let mut signs = Signs { total: total_in(headers), ..Signs::default() };
    if let Ok(json) = serde_json::from_str::<&RawValue>(&encoding_rs::UTF_8.decode(body).0) {
        signs.rows = length_of(json);
        signs.read_object(json, 0, false);
    }
    let in_the_body = signs.address.filter(|_| signs.rows.is_some() && signs.goes_on != Some(false));
    if let Some(address) = linked_address(headers).or(in_the_body) {
        let is_safe =
            |next: &Url| next.origin() == url.origin() && next.username().is_empty() && next.password().is_none();
        return Some(url.join(&address).ok().filter(is_safe).map_or(NextPage::Unknown, NextPage::At));
    }
    let has_more_rows = signs.total.zip(signs.rows).is_some_and(|(total, rows)| total > rows);
    let is_hinted_at = signs.has_cursor || (is_first && (has_more_rows || signs.has_several_pages));
    let is_said_in_a_header = CURSOR_HEADERS.iter().any(|name| headers.get(*name).is_some_and(|it| !it.is_empty()));
    let is_said_in_the_body = signs.rows.is_some() && signs.goes_on.unwrap_or(is_hinted_at);
    (is_said_in_a_header || is_said_in_the_body).then_some(NextPage::Unknown)
}

/// What the objects around a list's rows say.
#[derive(Default)]
struct Signs {
    /// The length of the longest array. `None` if there is none, so that this is no list.
    rows: Option<u64>,
    address: Option<String>,
    /// What the answer says in so many words, which outranks what a cursor or a total suggests.
    goes_on: Option<bool>,
    has_cursor: bool,
    has_several_pages: bool,
    total: Option<u64>,
}

impl Signs {
    /// The `total` of something with an id is a sum of money as likely as a number of rows, and its `next` a sibling.
    fn read_object(&mut self, json: &RawValue, depth: usize, is_of_an_entity: bool) {
        let Ok(entries) = serde_json::from_str::<IndexMap<Cow<'_, str>, &RawValue>>(json.get()) else { return };
        let is_entity = is_of_an_entity || ["id", "_id", "uuid"].iter().any(|key| entries.contains_key(*key));
        for (key, value) in entries {
            let key = key.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
            let is_links = matches!(&*key, "link" | "links");
            self.read_entry(&key, value, is_entity);
            match value.get().as_bytes()[0] {
                b'[' if is_links && !is_entity => self.read_links(value),
                b'[' => self.rows = self.rows.max(length_of(value)),
                b'{' if depth < MAX_DEPTH => self.read_object(value, depth + 1, is_entity),
                _ => {}
            }
        }
    }

    fn read_entry(&mut self, key: &str, value: &RawValue, is_entity: bool) {
        let (flag, number) = (value.get().parse::<bool>().ok(), value.get().parse::<u64>().ok());
        let is_blank = matches!(value.get(), "null" | "\"\"" | "false" | "0" | "{}");
        let goes_on = match flag {
            Some(flag) if FLAGS.contains(&key) => Some(flag),
            _ if is_entity => return,
            Some(is_last) if FLAGS_OF_THE_END.contains(&key) => Some(!is_last),
            _ if NEXT.contains(&key) && is_blank => Some(false),
            _ => None,
        };
        // Of several lists in one answer, any may go on.
        self.goes_on = self.goes_on.max(goes_on);
        if NEXT.contains(&key) && !is_blank {
            self.address = self.address.take().or_else(|| address_in(value));
        }
        self.has_cursor |= !is_blank && (NEXT.contains(&key) || CURSORS.contains(&key));
        self.has_several_pages |= PAGE_COUNTS.contains(&key) && number.is_some_and(|pages| pages > 1);
        self.total = self.total.max(number.filter(|_| TOTALS.contains(&key)));
    }

    fn read_links(&mut self, links: &RawValue) {
        let Ok(links) = serde_json::from_str::<Vec<Link>>(links.get()) else { return };
        let next = links.into_iter().find(|link| link.rel.as_deref() == Some("next"));
        self.address = self.address.take().or(next.and_then(|link| link.href));
    }
}

#[derive(Deserialize)]
struct Link {
    #[serde(alias = "relation")]
    rel: Option<String>,
    #[serde(alias = "url", alias = "link", alias = "uri")]
    href: Option<String>,
}

/// Anything else under such a key is a cursor, and nothing says in which parameter that goes.
fn address_in(value: &RawValue) -> Option<String> {
    let text = serde_json::from_str(value.get()).ok().or_else(|| serde_json::from_str::<Link>(value.get()).ok()?.href);
    text.filter(|text: &String| text.starts_with('/') || text.contains("://") || text.contains('?'))
}

fn length_of(json: &RawValue) -> Option<u64> {
    serde_json::from_str::<Vec<IgnoredAny>>(json.get()).ok().map(|rows| rows.len() as u64)
}

/// RFC 8288: `<address>; rel="next"`, among other links and parameters.
fn linked_address(headers: &HeaderMap) -> Option<String> {
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, relations)| {
            let mut relations = relations.split(|c: char| !c.is_ascii_alphabetic() && c != '-');
            name.trim().eq_ignore_ascii_case("rel") && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
        })
    };
    headers.get_all(LINK).iter().find_map(|line| {
        let line = String::from_utf8_lossy(line.as_bytes());
        let mut links = line.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(address, _)| address.to_owned())
    })
}

/// A `Content-Range` in rows, as PostgREST sends it, ends with the total.
fn total_in(headers: &HeaderMap) -> Option<u64> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let of_range = || text(CONTENT_RANGE.as_str()).filter(|range| !range.starts_with("bytes"))?.rsplit('/').next();
    TOTAL_HEADERS.iter().find_map(|name| text(name)).or_else(of_range)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(header: &'static str, body: &str) -> String {
        let headers = header.split_once(": ").map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let url = Url::parse("http://a.test/v1/docs?page=1").unwrap();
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
            ("", r#"[{"has_more": true}]"#),
        ] {
            assert_eq!(next(header, body), "last", "{header} {body}");
        }
    }
}
