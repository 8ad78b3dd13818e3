//! Chooses the history and the verb that a page shows, and draws the menu of the others.

use maud::{Markup, html};

use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::error::{Error, Result};
use crate::history::{self, HistoryOverview, RunFilter};
use crate::text::counted;

const MAX_HISTORIES_OFFERED: usize = 200;

pub struct HistoryPicker {
    pub chosen: HistoryOverview,
    all: Vec<HistoryOverview>,
}

impl HistoryPicker {
    /// Returns `None` if nothing has been run or mapped yet.
    pub fn of(request: &PageRequest<'_>) -> Result<Option<Self>> {
        Self::among(history::histories(request.ledger)?, request)
    }

    /// Returns `None` if the list is empty.
    pub fn among(all: Vec<HistoryOverview>, request: &PageRequest<'_>) -> Result<Option<Self>> {
        if all.is_empty() {
            return Ok(None);
        }
        let chosen =
            of_named_run(&all, request)?.or_else(|| best_fit(&all, request.url)).cloned().ok_or_else(|| {
                Error::new(
                    "no such run has that suite, environment and branch",
                    "the list of runs shows which there are",
                )
            })?;
        Ok(Some(Self { chosen, all }))
    }

    pub fn filter(&self) -> RunFilter<'_> {
        RunFilter::of(std::slice::from_ref(&self.chosen.verb)).in_history(&self.chosen.key)
    }

    pub fn url(&self, path: &str) -> PageUrl {
        PageUrl::in_history(path, &self.chosen.key, self.chosen.verb)
    }

    pub fn timeline(&self, subject: &str, identity: &str) -> PageUrl {
        PageUrl::timeline(&self.chosen.key, self.chosen.verb, subject, identity)
    }

    pub fn heading(&self, title: &str, path: &str) -> Markup {
        html! {
            div.heading {
                h1 { (title) }
                details.picker {
                    summary { (history_name(&self.chosen)) }
                    ul {
                        @for overview in self.all.iter().take(MAX_HISTORIES_OFFERED) {
                            @let is_chosen = (&overview.key, overview.verb) == (&self.chosen.key, self.chosen.verb);
                            li { a href=(PageUrl::in_history(path, &overview.key, overview.verb)) aria-current=[is_chosen.then_some("true")] { (history_name(overview)) } }
                        }
                    }
                }
            }
        }
    }
}

pub fn history_name(HistoryOverview { key, verb, runs, .. }: &HistoryOverview) -> Markup {
    html! {
        strong { (key.suite) } " · " (key.environment) @if let Some(branch) = &key.branch { " · " (branch) }
        span.faint { " · " (counted(*runs, &verb.to_string())) }
    }
}

/// A URL that someone typed may give a run's id without its history.
fn of_named_run<'l>(all: &'l [HistoryOverview], request: &PageRequest<'_>) -> Result<Option<&'l HistoryOverview>> {
    let named = ["at", "until", "since"].into_iter().find_map(|key| request.url.get(key));
    let Some(id) = named.filter(|_| request.url.get("verb").is_none()) else { return Ok(None) };
    Ok(request
        .run(id)?
        .and_then(|run| all.iter().find(|overview| (&overview.key, overview.verb) == (&run.history, run.verb))))
}

/// Picks the fitting history that has the most recent runs, since a pull request's one run shows little.
fn best_fit<'l>(all: &'l [HistoryOverview], url: &PageUrl) -> Option<&'l HistoryOverview> {
    let fits = |key: &str, value: Option<&str>| url.get(key).is_none_or(|wanted| Some(wanted) == value);
    let allowed = all.iter().rev().filter(|HistoryOverview { key, .. }| {
        fits("suite", Some(&key.suite)) && fits("env", Some(&key.environment)) && fits("branch", key.branch.as_deref())
    });
    let verb = url.get("verb");
    allowed.max_by_key(|overview| {
        // The viewer's own links give the verb, and leave out the branch only for a history that has none.
        let is_of_the_branch = verb.is_some() && overview.key.branch.as_deref() == url.get("branch");
        (is_of_the_branch, verb == Some(&overview.verb.to_string()), overview.recent_runs)
    })
}
