//! Reads one answer as a page of a list.

use super::fill::Filler;
use super::next_page::next_page;
use super::no_page::{NoPage, no_page};
use super::pager::{Continuation, PageFacts};
use super::probe_request::{Page, ProbeRequest};
use super::response::Received;
use super::rows::{count_rows, rows_before_filter, rows_in};
use crate::observation::{Access, RowCounts};
use crate::suite::is_success;

/// Counts the rows for `each`, and finds out whether another page follows.
pub fn read_as_a_list(
    probe: &ProbeRequest<'_>,
    received: &Received<'_>,
    access: Access,
    filler: Filler<'_>,
) -> (Option<RowCounts>, Option<Continuation>) {
    if !access.is_answer() || !is_success(received.status) {
        return (None, None);
    }
    let (request, list) = (probe.request, probe.request.list.as_deref());
    let path = list.and_then(|list| list.rows.as_ref()).map(|path| filler.values.fill(path));
    let path = path.as_ref().map(|path| path.expose());
    let rows = path.and_then(|path| rows_in(received, path));
    let pointers = probe.expected.map_or(&[][..], |expected| &expected.each);
    let counts = rows.as_ref().zip(list).and_then(|(rows, list)| count_rows(rows, list, pointers, filler));
    // A refusal inside a 200 has no rows to miss.
    let is_missed = path.is_some() && rows.is_none() && access.is_served();
    let rows = rows.zip(path).map(|(rows, path)| rows_before_filter(received, path).unwrap_or(rows));
    let no_page = || no_page(received, access, path, rows.as_deref());
    let instead = match probe.page {
        Page::Unpaged | Page::First => None,
        Page::FirstAgain => no_page().map(|_| NoPage::Error),
        Page::Later(_) => no_page().filter(|it| *it == NoPage::Error || !is_missed),
    };
    if let Some(instead) = instead {
        return (counts, Some(Continuation::NoPage(instead)));
    }
    let is_first = !matches!(probe.page, Page::Later(_));
    let continuation = received.url.filter(|_| probe.page != Page::Unpaged).and_then(|url| match request.paginate() {
        _ if is_missed => Some(Continuation::RowsNotFound),
        Some(_) if path.is_some() && rows.is_none() => None,
        Some(paginate) => {
            Some(Continuation::Declared(PageFacts::of(request, paginate, received, rows.as_deref(), filler).into()))
        }
        None => next_page(url, received.headers, received.body, is_first).map(Continuation::Announced),
    });
    (counts, continuation)
}
