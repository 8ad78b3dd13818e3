//! Builds and parses a page's URL, which decides everything that the page shows.

use std::fmt;

use axum::http::Uri;
use indexmap::IndexMap;
use maud::{Markup, Render, html};
use percent_encoding::utf8_percent_encode;
use url::form_urlencoded;

use crate::history::HistoryKey;
use crate::ledger::Verb;
use crate::suite::COMPONENT_ENCODE_SET;

const HISTORY_KEYS: [&str; 4] = ["suite", "env", "branch", "verb"];
/// These mean the same on every page that has them, so they go along from tab to tab.
const FILTER_KEYS: [&str; 2] = ["filter", "identity"];
/// These choose a part of a list, which another history or filter may not have.
const PAGE_KEYS: [&str; 4] = ["page", "candidates", "sequences", "windows"];
pub const TIME_KEYS: [&str; 3] = ["at", "until", "since"];

#[derive(Clone)]
pub struct PageUrl {
    path: String,
    /// The empty fields that a form sends are left out.
    query: IndexMap<String, String>,
}

impl PageUrl {
    pub fn new(path: &str) -> Self {
        Self { path: path.to_owned(), query: IndexMap::new() }
    }

    pub fn parse(uri: &Uri) -> Self {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        pairs.fold(Self::new(uri.path()), |url, (key, value)| url.with(&key, value))
    }

    pub fn run(run_id: &str) -> Self {
        Self::new(&format!("/runs/{}", utf8_percent_encode(run_id, COMPONENT_ENCODE_SET)))
    }

    pub fn finding(run_id: &str, id: &str) -> Self {
        Self::new(&format!("{}/findings/{}", Self::run(run_id), utf8_percent_encode(id, COMPONENT_ENCODE_SET)))
    }

    pub fn in_history(path: &str, key: &HistoryKey, verb: Verb) -> Self {
        Self::new(path).with_history(key, verb)
    }

    pub fn with_history(self, key: &HistoryKey, verb: Verb) -> Self {
        let values = [&key.suite, &key.environment, key.branch.as_deref().unwrap_or_default(), &verb.to_string()];
        HISTORY_KEYS.iter().zip(values).fold(self, |url, (key, value)| url.with(key, value))
    }

    pub fn timeline(key: &HistoryKey, verb: Verb, subject: &str, identity: &str) -> Self {
        Self::in_history("/timeline", key, verb).with("subject", subject).with("identity", identity)
    }

    /// Returns the URL of another page for the same history, verb and filters.
    pub fn same_choices_at(&self, path: &str) -> Self {
        // A timeline's `identity` names its cell, and is no filter.
        let filters = FILTER_KEYS.iter().filter(|_| self.segments() != ["timeline"]);
        HISTORY_KEYS
            .iter()
            .chain(filters)
            .fold(Self::new(path), |url, key| url.with(key, self.get(key).unwrap_or_default()))
    }

    pub fn on_first_page(&self) -> Self {
        PAGE_KEYS.iter().fold(self.clone(), |url, key| url.with(key, ""))
    }

    pub fn at_path(&self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self.clone() }
    }

    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        match value.to_string() {
            blank if blank.trim().is_empty() => _ = self.query.shift_remove(key),
            value => _ = self.query.insert(key.to_owned(), value),
        }
        self
    }

    pub fn segments(&self) -> Vec<&str> {
        self.path.split('/').filter(|segment| !segment.is_empty()).collect()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.query.get(key).map(String::as_str)
    }

    /// Returns hidden fields that carry the URL's parameters through a form.
    pub fn hidden_fields(&self) -> Markup {
        html! { @for (key, value) in &self.query { input type="hidden" name=(key) value=(value); } }
    }
}

impl fmt::Display for PageUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

impl Render for PageUrl {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}
