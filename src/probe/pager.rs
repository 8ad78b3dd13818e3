//! Decides which page of a list to ask for next, and whether the list has really ended.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use serde_json::Value;

use super::capture::captured;
use super::fill::{Filler, Place};
use super::next_page::{Claims, NextPage, claims};
use super::probe_request::LaterPage;
use super::response::Received;
use crate::observation::Reason;
use crate::suite::{Paginate, Paging, Payload, Request};

/// What one page showed about the next.
pub enum Continuation {
    /// The answer itself says that there is one.
    Announced(NextPage),
    /// The request has `paginate`.
    Declared(Box<PageFacts>),
    RowsNotFound,
}

pub struct PageFacts {
    by: Paging,
    /// `None` if the request has no `rows`.
    rows: Option<u64>,
    /// A hash of the rows, by which a page that comes a second time is recognised.
    fingerprint: u64,
    /// The page number or offset that the request declares.
    declared_position: Option<u64>,
    claims: Claims,
}

impl PageFacts {
    pub(super) fn of(
        request: &Request,
        paginate: &Paginate,
        received: &Received<'_>,
        rows: Option<&[&Value]>,
        filler: Filler<'_>,
    ) -> Self {
        let mut claims = claims(received.headers, received.body);
        if let Paging::Cursor(Some(next)) = &paginate.by {
            claims.cursor = captured(received, next, filler).map(|cursor| cursor.to_json()).filter(|it| *it != false);
        }
        let name = &paginate.parameter;
        let declared = || match request.payload.as_deref() {
            Some(Payload::Json(json)) if paginate.is_in_the_payload() => {
                Some(filler.json(json.pointer(name)?).ok()?.to_string().replace('"', ""))
            }
            Some(Payload::Form(fields)) => filler.text(fields.get(name)?.as_written(), Place::Encoded).ok(),
            _ => Some(received.url?.query_pairs().find(|(known, _)| known == name)?.1.into_owned()),
        };
        Self {
            by: paginate.by.clone(),
            rows: rows.map(|rows| rows.len() as u64),
            fingerprint: FixedState::default().hash_one(rows),
            declared_position: declared().and_then(|position| position.parse().ok()),
            claims,
        }
    }
}

pub struct Pager {
    max_pages: u64,
    asked: HashSet<LaterPage>,
    /// The fingerprints of the pages that had rows.
    seen: HashSet<u64>,
    rows: u64,
    /// The page number or offset that was last asked for.
    position: Option<u64>,
    /// Whether the list's first page came without a number, which may have meant page 0 or page 1.
    is_numbering_unknown: bool,
    /// Whether the last new page said that more follow. This is `None` if it did not say.
    promised_more: Option<bool>,
    is_declared: bool,
}

impl Pager {
    pub fn new(max_pages: u64) -> Self {
        let (asked, seen) = Default::default();
        Self {
            max_pages,
            asked,
            seen,
            rows: 0,
            position: None,
            is_numbering_unknown: false,
            promised_more: None,
            is_declared: false,
        }
    }

    /// Whether this page has the same rows as an earlier one.
    pub fn is_a_repeat(&self, page: Option<&Continuation>) -> bool {
        matches!(page, Some(Continuation::Declared(facts)) if self.seen.contains(&facts.fingerprint))
    }

    /// Returns the page to ask for after this one, `None` at the list's end, or why the rest cannot be read.
    pub fn after(&mut self, page: Option<Continuation>) -> Result<Option<LaterPage>, Reason> {
        let next = match page {
            None => None,
            Some(Continuation::RowsNotFound) => return Err(Reason::RowsNotFound),
            Some(Continuation::Announced(NextPage::Unknown)) => return Err(Reason::NextPageUnknown),
            Some(Continuation::Announced(NextPage::At(url))) => Some(LaterPage::At(url)),
            Some(Continuation::Declared(facts)) => self.declared(*facts)?.map(LaterPage::With),
        };
        match next {
            Some(_) if self.asked.len() as u64 + 1 >= self.max_pages => Err(Reason::TooManyPages),
            Some(next) if !self.asked.insert(next.clone()) => {
                Err(if self.is_declared { Reason::PageRepeated } else { Reason::NextPageUnknown })
            }
            next => Ok(next),
        }
    }

    /// Whether a later page's status only says that the list has ended. Many APIs refuse the page after the last.
    pub fn is_past_the_end(&self, status: u16) -> bool {
        self.is_declared
            && match status {
                404 | 416 => self.promised_more != Some(true),
                // A limit on how deep a list may be read gives these too.
                400 | 422 => self.promised_more == Some(false),
                _ => false,
            }
    }

    fn declared(&mut self, facts: PageFacts) -> Result<Option<Value>, Reason> {
        let PageFacts { by, rows, fingerprint, declared_position, claims } = facts;
        self.is_declared = true;
        if self.asked.is_empty() {
            (self.position, self.is_numbering_unknown) =
                (declared_position, by == Paging::Page && declared_position.is_none());
        }
        let may_be_the_first_again = self.is_numbering_unknown && self.position == Some(1);
        if rows > Some(0) && !self.seen.insert(fingerprint) {
            // A target that gives its last page for any higher number differs from one that ignores the parameter only
            // if it has given another page, or says that this one is the last.
            let has_ended = self.promised_more.map_or(self.seen.len() > 1, |more| !more);
            if !may_be_the_first_again {
                return if has_ended { Ok(None) } else { Err(Reason::PageRepeated) };
            }
        } else {
            self.rows += rows.unwrap_or_default();
            let by_total = claims.total.filter(|_| rows.is_some()).map(|total| total > self.rows);
            self.promised_more = claims.has_more.or(claims.has_next).or(by_total);
        }
        let step = match (by, claims.cursor) {
            (Paging::Cursor(_), _) if claims.has_more == Some(false) => return Ok(None),
            (Paging::Cursor(_), None) if self.promised_more == Some(true) && rows != Some(0) => {
                return Err(Reason::NextPageUnknown);
            }
            (Paging::Cursor(_), cursor) => {
                // Some APIs answer the last cursor with no rows and the same cursor.
                return Ok(cursor.filter(|it| rows != Some(0) || !self.asked.contains(&LaterPage::With(it.clone()))));
            }
            _ if rows == Some(0) && claims.has_more != Some(true) => return Ok(None),
            (Paging::Page, _) => 1,
            (Paging::Offset, _) => rows.unwrap_or_default(),
        };
        Ok(Some((*self.position.insert(self.position.unwrap_or_default().saturating_add(step))).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::testing::table;

    /// Each page is a status, or its rows as letters (`-` for none) with any of `more`, `last`, `total=N`, `cursor=C`.
    fn walk(by: &str, pages: &str) -> String {
        let (kind, declared) = by.split_once('=').unwrap_or((by, ""));
        let by = [("page", Paging::Page), ("offset", Paging::Offset)].into_iter().find(|(name, _)| *name == kind);
        let by = by.map_or(Paging::Cursor(None), |(_, by)| by);
        let (mut pager, mut asked) = (Pager::new(6), String::new());
        for page in pages.split(", ") {
            if let Ok(status) = page.parse() {
                return asked + if pager.is_past_the_end(status) { "end" } else { "failed" };
            }
            let words: Vec<&str> = page.split(' ').collect();
            let value = |key| words.iter().find_map(|word| word.strip_prefix(key));
            let facts = PageFacts {
                by: by.clone(),
                rows: Some(words[0].replace('-', "").len() as u64),
                fingerprint: FixedState::default().hash_one(words[0]),
                declared_position: declared.parse().ok(),
                claims: Claims {
                    has_more: value("more").map(|_| true).or(value("last").map(|_| false)),
                    has_next: None,
                    total: value("total=").and_then(|total| total.parse().ok()),
                    cursor: value("cursor=").map(Value::from),
                },
            };
            match pager.after(Some(Continuation::Declared(facts.into()))) {
                Ok(Some(LaterPage::With(value))) => asked += &format!("{} ", value.to_string().replace('"', "")),
                Ok(_) => return asked + "end",
                Err(reason) => return asked + reason.into(),
            }
        }
        asked + "and more"
    }

    #[test]
    fn a_list_ends_only_where_no_further_row_can_be() {
        let rows = [
            ["page=1", "ab, c, -", "2 3 end"],
            ["page=0", "ab, c, -", "1 2 end"],
            ["page", "ab, ab, c, -", "1 2 3 end"],
            ["page", "ab, c, -", "1 2 end"],
            ["page=1", "ab, - more, c, -", "2 3 4 end"],
            ["page=1", "ab total=2, c, -", "2 3 end"],
            ["page=1", "ab, c, c", "2 3 end"],
            ["page=1", "ab total=2, ab", "2 end"],
            ["page=1", "ab, ab", "2 page_repeated"],
            ["page", "ab, ab, ab", "1 2 page_repeated"],
            ["page=1", "ab, c total=9, c", "2 3 page_repeated"],
            ["page=1", "ab, 404", "2 end"],
            ["page=1", "ab total=9, 404", "2 failed"],
            ["page=1", "ab, 400", "2 failed"],
            ["page=1", "ab last, 400", "2 end"],
            ["page=1", "ab last, 403", "2 failed"],
            ["page=1", "a, b, c, d, e, f", "2 3 4 5 6 too_many_pages"],
            ["offset", "ab, c, -", "2 3 end"],
            ["offset=10", "ab, 416", "12 end"],
            ["offset", "ab, ab", "2 page_repeated"],
            ["offset", "ab, - more", "2 page_repeated"],
            ["cursor", "ab cursor=x, - cursor=y, c", "x y end"],
            ["cursor", "ab cursor=x, c cursor=y last", "x end"],
            ["cursor", "ab cursor=x, - cursor=x", "x end"],
            ["cursor", "ab cursor=x, ab cursor=x", "x page_repeated"],
            ["cursor", "ab cursor=x, c cursor=x", "x page_repeated"],
            ["cursor", "ab more", "next_page_unknown"],
            ["cursor", "ab total=3", "next_page_unknown"],
        ];
        table(&rows, |[by, pages, _]| walk(by, pages));
    }
}
