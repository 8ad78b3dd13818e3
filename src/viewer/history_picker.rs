//! Chooses the history and the verb that a page shows, and draws the menu of the others.

use maud::{Markup, html};

use super::page_url::{PageUrl, TIME_KEYS};
use super::request::PageRequest;
use crate::error::{Error, Result};
use crate::history::{self, HistoryOverview, Run, RunFilter, TimeSpec};
use crate::ledger::Verb;
use crate::text::counted;

pub struct HistoryPicker {
    pub chosen: HistoryOverview,
    all: Vec<HistoryOverview>,
    /// The page's URL, without what would mean nothing in another history.
    portable: PageUrl,
}

impl HistoryPicker {
    /// Returns `None` if nothing has been run or mapped yet.
    pub fn of(request: &PageRequest<'_>) -> Result<Option<Self>> {
        Self::preferring(None, request)
    }

    /// Chooses a history of this verb, whatever verb the URL gives, if one fits the rest of the URL.
    pub fn preferring(verb: Option<Verb>, request: &PageRequest<'_>) -> Result<Option<Self>> {
        let all = history::histories(request.ledger)?;
        if all.is_empty() {
            return Ok(None);
        }
        let chosen = named_run(request)?
            .and_then(|run| history_of(&all, &run))
            .or_else(|| best_fit(&all, request.url, verb))
            .cloned()
            .ok_or_else(|| {
                Error::new(
                    "no such run has that suite, environment and branch",
                    "the list of runs shows which there are",
                )
            })?;
        let names_a_run =
            |key: &&str| request.url.get(key).is_some_and(|it| matches!(TimeSpec::parse(it), TimeSpec::Run(_)));
        let portable =
            TIME_KEYS.into_iter().filter(names_a_run).fold(request.url.on_first_page(), |url, key| url.with(key, ""));
        Ok(Some(Self { chosen, all, portable }))
    }

    pub fn filter(&self) -> RunFilter<'_> {
        RunFilter::of(std::slice::from_ref(&self.chosen.verb)).in_history(&self.chosen.key)
    }

    pub fn url(&self, path: &str) -> PageUrl {
        PageUrl::in_history(path, &self.chosen.key, self.chosen.verb)
    }

    /// Returns the page's URL with the chosen history spelled out.
    pub fn choices(&self) -> PageUrl {
        self.portable.clone().with_history(&self.chosen.key, self.chosen.verb)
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
                        @for overview in &self.all {
                            @let is_chosen = (&overview.key, overview.verb) == (&self.chosen.key, self.chosen.verb);
                            li { a href=(self.portable.at_path(path).with_history(&overview.key, overview.verb)) aria-current=[is_chosen.then_some("true")] { (history_name(overview)) } }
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

/// Returns the page's URL, with the history of the run that it names. The tabs keep that history.
pub fn choices_of_named_run(request: &PageRequest<'_>) -> Result<PageUrl> {
    let url = request.url.clone();
    let Some(run) = named_run(request)? else { return Ok(url) };
    Ok(match history_of(&history::histories(request.ledger)?, &run) {
        Some(overview) => url.with_history(&overview.key, overview.verb),
        None => url,
    })
}

/// A run's own pages, and a URL that someone typed, give a run's id without its history.
fn named_run(request: &PageRequest<'_>) -> Result<Option<Run>> {
    let id = match request.url.segments()[..] {
        ["runs", run_id, ..] => Some(run_id),
        _ if request.url.get("verb").is_some() => None,
        _ => TIME_KEYS.into_iter().find_map(|key| request.url.get(key)),
    };
    id.map_or(Ok(None), |id| request.run(id))
}

/// A run of a verb that has no history, such as a mutation, belongs with the runs or else the maps of its suite.
fn history_of<'l>(all: &'l [HistoryOverview], run: &Run) -> Option<&'l HistoryOverview> {
    let of_its_key = all.iter().filter(|overview| overview.key == run.history);
    of_its_key.max_by_key(|overview| (overview.verb == run.verb, overview.verb == Verb::Run))
}

/// Picks the fitting history that has the most recent runs, since a pull request's one run shows little.
fn best_fit<'l>(all: &'l [HistoryOverview], url: &PageUrl, preferred: Option<Verb>) -> Option<&'l HistoryOverview> {
    let fits = |key: &str, value: Option<&str>| url.get(key).is_none_or(|wanted| Some(wanted) == value);
    let allowed = all.iter().rev().filter(|HistoryOverview { key, .. }| {
        fits("suite", Some(&key.suite)) && fits("env", Some(&key.environment)) && fits("branch", key.branch.as_deref())
    });
    let verb = url.get("verb");
    allowed.max_by_key(|overview| {
        // The viewer's own links give the verb, and leave out the branch only for a history that has none.
        let is_of_the_branch = verb.is_some() && overview.key.branch.as_deref() == url.get("branch");
        (
            is_of_the_branch,
            preferred == Some(overview.verb),
            verb == Some(&overview.verb.to_string()),
            overview.recent_runs,
        )
    })
}
