//! One request for a page. It reads the choices in the URL, and draws the controls that change them.

use std::path::Path;

use maud::{Markup, html};

use super::layout::{Page, Tab};
use super::page_url::PageUrl;
use crate::error::Result;
use crate::history::{Run, RunFilter};
use crate::ledger::{Ledger, Verb};
use crate::text::{counted, normalised};

pub struct PageRequest<'v> {
    pub ledger: &'v Ledger,
    pub ledger_path: &'v Path,
    pub url: &'v PageUrl,
}

impl PageRequest<'_> {
    pub fn first_steps(&self) -> Page {
        Page::first_steps(Tab::of(self.url), self.ledger_path)
    }

    /// Returns `None` unless exactly one run's id has this prefix.
    pub fn run(&self, run_id: &str) -> Result<Option<Run>> {
        let runs = RunFilter { id_prefix: Some(run_id), ..RunFilter::of(Verb::ALL) }.find(self.ledger, 2, |_| true)?;
        Ok(<[Run; 1]>::try_from(runs).ok().map(|[only]| only))
    }

    /// Returns a test of whether a name contains every word of the filter.
    pub fn name_filter(&self) -> impl Fn(&str) -> bool {
        self.words_in("filter")
    }

    pub fn words_in(&self, key: &str) -> impl Fn(&str) -> bool + use<> {
        let words = normalised(self.url.get(key).unwrap_or_default()).to_lowercase();
        move |name| {
            let name = name.to_lowercase();
            words.split_whitespace().all(|word| name.contains(word))
        }
    }

    /// Returns the items on the page that the URL names, and the links to the other pages.
    pub fn paged<'i, T>(&self, items: &'i [T], per_page: usize, noun: &str) -> (&'i [T], Markup) {
        self.paged_by("page", items, per_page, noun)
    }

    /// The same for a page's second list. `key` is its parameter, and the id of the heading that its links lead to.
    pub fn paged_by<'i, T>(&self, key: &str, items: &'i [T], per_page: usize, noun: &str) -> (&'i [T], Markup) {
        let link = |page: usize| html! { (self.url.clone().with(key, page)) @if key != "page" { "#" (key) } };
        let pages = items.len().div_ceil(per_page).max(1);
        let page = self.url.get(key).and_then(|page| page.parse().ok()).unwrap_or(1).clamp(1, pages);
        let (start, end) = ((page - 1) * per_page, items.len().min(page * per_page));
        let pager = html! {
            @if pages > 1 {
                nav.pager aria-label="Pages" {
                    @if page > 1 { a.button rel="prev" href=(link(page - 1)) { "← Previous" } }
                    @if page < pages { a.button rel="next" href=(link(page + 1)) { "Next →" } }
                    (start + 1) " to " (end) " of " (counted(items.len(), noun))
                }
            }
        };
        (&items[start..end], pager)
    }

    pub fn text_field(&self, label: &str, key: &str, example: &str) -> Markup {
        html! { label { (label) input name=(key) value=[self.url.get(key)] placeholder=(example) autocomplete="off"; } }
    }

    /// Each option is a value and its label.
    pub fn choice<'o>(&self, label: &str, key: &str, options: impl IntoIterator<Item = (&'o str, &'o str)>) -> Markup {
        let chosen = self.url.get(key).unwrap_or_default();
        let mut options = Vec::from_iter(options.into_iter().map(|(value, text)| -> (&str, &str) { (value, text) }));
        // A choice that came along from another page or history applies here too, so it must be seen.
        if options.iter().all(|(value, _)| *value != chosen) {
            options.push((chosen, chosen));
        }
        html! {
            label { (label) select name=(key) { @for (value, text) in options { option value=(value) selected[value == chosen] { (text) } } } }
        }
    }
}
