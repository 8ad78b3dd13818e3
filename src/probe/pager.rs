//! Decides which page of a list to ask for next, and whether the list has really ended.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use serde_json::Value;

use super::capture::{captured, selected_by};
use super::fill::{Filler, Place};
use super::next_page::{Claims, NextPage, claims};
use super::no_page::NoPage;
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
    /// Something else came in place of a later page.
    NoPage(NoPage),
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
    /// Whether `next` selects something that cannot be sent as a cursor.
    has_unusable_cursor: bool,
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
        let mut has_unusable_cursor = false;
        if let Paging::Cursor(Some(next)) = &paginate.by {
            let selected = selected_by(received, next, filler);
            let is_compound = |value: &Value| {
                value.as_array().is_some_and(|it| !it.is_empty()) || value.as_object().is_some_and(|it| !it.is_empty())
            };
            claims.cursor = match selected[..] {
                [compound] if is_compound(compound) && paginate.is_in_the_payload() => Some(compound.clone()),
                _ => captured(received, next, filler).map(|cursor| cursor.to_json()).filter(|it| *it != false),
            };
            has_unusable_cursor =
                claims.cursor.is_none() && selected.iter().any(|it| is_compound(it) || *it != selected[0]);
            // A `next` that is there and blank is the target's word that the list has ended.
            claims.hints_at_a_cursor &= selected.is_empty();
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
            has_unusable_cursor,
        }
    }
}

#[derive(Default)]
pub struct Pager {
    max_pages: u64,
    asked: HashSet<LaterPage>,
    /// The fingerprints of the pages that had rows.
    seen: HashSet<u64>,
    /// How many rows and pages lie behind, including those before the declared offset or page number.
    rows: u64,
    pages: u64,
    /// The most rows that one page has had, which the target's page size cannot be below.
    longest_page: u64,
    /// The totals that were last stated. Some APIs state them on the first page only.
    total_rows: Option<u64>,
    total_pages: Option<u64>,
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
        Self { max_pages, ..Self::default() }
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
            Some(Continuation::Announced(NextPage::At(url))) => {
                self.promised_more = Some(true);
                Some(LaterPage::At(url))
            }
            Some(Continuation::NoPage(instead)) if self.promised_more.unwrap_or(instead == NoPage::Error) => {
                return Err(Reason::NextPageFailed);
            }
            Some(Continuation::NoPage(_)) => None,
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
        self.is_declared = true;
        if self.asked.is_empty() {
            self.position = facts.declared_position;
            self.is_numbering_unknown = facts.by == Paging::Page && self.position.is_none();
        }
        let may_be_the_first_again = self.is_numbering_unknown && self.position == Some(1);
        let is_empty = facts.rows == Some(0);
        if facts.rows > Some(0) && !self.seen.insert(facts.fingerprint) {
            // A target that gives its last page for any higher number differs from one that ignores the parameter only
            // if it has given another page, or says that this one is the last.
            let has_ended = self.promised_more.map_or(self.seen.len() > 1, |more| !more);
            if !may_be_the_first_again {
                return if has_ended { Ok(None) } else { Err(Reason::PageRepeated) };
            }
        } else {
            self.pages = self.pages.saturating_add(u64::from(!(is_empty && may_be_the_first_again)));
            self.count(&facts);
        }
        let step = match facts.by {
            Paging::Cursor(_) => return self.next_cursor(facts),
            _ if is_empty && self.promised_more != Some(true) => return Ok(None),
            Paging::Page => 1,
            Paging::Offset => self.rows_spanned(&facts),
        };
        Ok(Some((*self.position.insert(self.position.unwrap_or_default().saturating_add(step))).into()))
    }

    /// Adds a new page to those behind, and notes whether more are promised.
    fn count(&mut self, facts: &PageFacts) {
        let position = self.position.unwrap_or_default();
        self.longest_page = self.longest_page.max(facts.rows.unwrap_or_default());
        match facts.by {
            Paging::Page => self.pages = self.pages.max(position),
            Paging::Offset => self.rows = position,
            Paging::Cursor(_) => {}
        }
        self.rows = self.rows.saturating_add(self.rows_spanned(facts));
        if facts.by == Paging::Page && facts.rows == Some(0) {
            // A total may count rows that the caller is not shown, so an empty page ends the list once the pages so far
            // had room for all of them.
            self.rows = self.rows.max(self.pages.saturating_mul(self.longest_page));
        }
        self.total_rows = facts.claims.total.or(self.total_rows);
        self.total_pages = facts.claims.pages.or(self.total_pages);
        let by_pages = self.total_pages.map(|total| total > self.pages);
        let by_rows = self.total_rows.filter(|_| facts.rows.is_some()).map(|total| total > self.rows);
        self.promised_more = facts.claims.says_more().or(by_pages).or(by_rows);
    }

    /// How many of the list's rows a page stands for. An empty one is past the end, or full of rows that are not shown.
    fn rows_spanned(&self, facts: &PageFacts) -> u64 {
        facts.rows.filter(|rows| *rows > 0).unwrap_or(self.longest_page.max(1))
    }

    fn next_cursor(&self, facts: PageFacts) -> Result<Option<Value>, Reason> {
        let PageFacts { rows, claims, has_unusable_cursor, .. } = facts;
        let (is_empty, says_more) = (rows == Some(0), claims.says_more());
        // Once a cursor has been read from one page, its absence from another is no mistake in the suite.
        let may_be_missed = self.asked.is_empty() && claims.hints_at_a_cursor && claims.total != Some(0);
        let has_sign_of_more = has_unusable_cursor || may_be_missed || (self.promised_more == Some(true) && !is_empty);
        match claims.cursor {
            _ if claims.has_more == Some(false) => Ok(None),
            None if says_more.unwrap_or(has_sign_of_more) => Err(Reason::NextPageUnknown),
            // Some APIs answer the last cursor with no rows and the same cursor.
            cursor => Ok(cursor.filter(|it| {
                !is_empty || claims.has_more == Some(true) || !self.asked.contains(&LaterPage::With(it.clone()))
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::testing::table;

    /// Each page is a status, `error`, `doubtful`, or its rows as letters (`-` for none) with any of `more`, `last`,
    /// `next`, `total=N`, `pages=N`, `cursor=C`, `hint` and `unusable`.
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
                has_unusable_cursor: value("unusable").is_some(),
                claims: Claims {
                    has_more: value("more").map(|_| true).or(value("last").map(|_| false)),
                    has_next: value("next").map(|_| true),
                    pages: value("pages=").and_then(|pages| pages.parse().ok()),
                    hints_at_a_cursor: value("hint").is_some(),
                    total: value("total=").and_then(|total| total.parse().ok()),
                    cursor: value("cursor=").map(Value::from),
                },
            };
            let continuation = match page {
                "error" => Continuation::NoPage(NoPage::Error),
                "doubtful" => Continuation::NoPage(NoPage::Doubtful),
                _ => Continuation::Declared(facts.into()),
            };
            match pager.after(Some(continuation)) {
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
            ["offset", "ab, - more, c, -", "2 4 5 end"],
            ["offset", "ab total=5, -, c, -", "2 4 5 end"],
            ["offset=10", "ab total=12, 404", "12 end"],
            ["page=1", "ab, - next, c, -", "2 3 4 end"],
            ["page=1", "ab total=5, -, c, -", "2 3 4 end"],
            ["page=1", "ab total=7, -, -, -", "2 3 4 end"],
            ["page=1", "- total=0", "end"],
            ["page", "- pages=2, -, c, -", "1 2 3 end"],
            ["page=1", "ab pages=3, 404", "2 failed"],
            ["page=1", "ab pages=3, c, 404", "2 3 failed"],
            ["page=0", "ab pages=2, c, 404", "1 2 end"],
            ["page=3", "ab pages=3, 404", "4 end"],
            ["page=1", "ab, error", "2 next_page_failed"],
            ["page=1", "ab last, error", "2 end"],
            ["page=1", "ab, doubtful", "2 end"],
            ["page=1", "ab total=3, doubtful", "2 next_page_failed"],
            ["cursor", "ab hint", "next_page_unknown"],
            ["cursor", "ab hint last", "end"],
            ["cursor", "ab cursor=x, c hint", "x end"],
            ["cursor", "ab cursor=x, c unusable", "x next_page_unknown"],
            ["cursor", "ab cursor=x, - more", "x next_page_unknown"],
            ["cursor", "ab cursor=x, - cursor=x more", "x page_repeated"],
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
