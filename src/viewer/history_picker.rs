//! A lane is the runs of one verb in one history. Most pages show one, and offer the others.

use maud::{Markup, html};

use super::page_url::PageUrl;
use super::request::PageRequest;
use crate::error::{Error, Result};
use crate::history::{self, HistoryOverview, RunFilter};
use crate::text::counted;

const MAX_LANES_OFFERED: usize = 200;

pub struct HistoryPicker {
    pub chosen: HistoryOverview,
    all: Vec<HistoryOverview>,
}

impl HistoryPicker {
    /// `None` if nothing has been run or mapped yet.
    pub fn of(request: &PageRequest<'_>) -> Result<Option<Self>> {
        Self::among(history::lanes(request.ledger)?, request)
    }

    /// `None` if there are none.
    pub fn among(all: Vec<HistoryOverview>, request: &PageRequest<'_>) -> Result<Option<Self>> {
        if all.is_empty() {
            return Ok(None);
        }
        let chosen =
            of_named_run(&all, request)?.or_else(|| best_fit(&all, request.address)).cloned().ok_or_else(|| {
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

    pub fn address(&self, path: &str) -> PageUrl {
        PageUrl::in_lane(path, &self.chosen.key, self.chosen.verb)
    }

    pub fn timeline(&self, subject: &str, identity: &str) -> PageUrl {
        PageUrl::timeline(&self.chosen.key, self.chosen.verb, subject, identity)
    }

    pub fn heading(&self, title: &str, path: &str) -> Markup {
        html! {
            div.heading {
                h1 { (title) }
                details.picker {
                    summary { (lane_name(&self.chosen)) }
                    ul {
                        @for lane in self.all.iter().take(MAX_LANES_OFFERED) {
                            @let is_chosen = (&lane.key, lane.verb) == (&self.chosen.key, self.chosen.verb);
                            li { a href=(PageUrl::in_lane(path, &lane.key, lane.verb)) aria-current=[is_chosen.then_some("true")] { (lane_name(lane)) } }
                        }
                    }
                }
            }
        }
    }
}

pub fn lane_name(HistoryOverview { key, verb, runs, .. }: &HistoryOverview) -> Markup {
    html! {
        strong { (key.suite) } " · " (key.environment) @if let Some(branch) = &key.branch { " · " (branch) }
        span.faint { " · " (counted(*runs, &verb.to_string())) }
    }
}

/// An address that someone typed may give a run's id, and no lane.
fn of_named_run<'l>(all: &'l [HistoryOverview], request: &PageRequest<'_>) -> Result<Option<&'l HistoryOverview>> {
    let named = ["at", "until", "since"].into_iter().find_map(|key| request.address.get(key));
    let Some(id) = named.filter(|_| request.address.get("verb").is_none()) else { return Ok(None) };
    Ok(request.run(id)?.and_then(|run| all.iter().find(|lane| (&lane.key, lane.verb) == (&run.history, run.verb))))
}

/// Of those that the address allows, the one that has been busiest of late: a pull request's one run shows little.
fn best_fit<'l>(all: &'l [HistoryOverview], address: &PageUrl) -> Option<&'l HistoryOverview> {
    let fits = |key: &str, value: Option<&str>| address.get(key).is_none_or(|wanted| Some(wanted) == value);
    let allowed = all.iter().rev().filter(|HistoryOverview { key, .. }| {
        fits("suite", Some(&key.suite)) && fits("env", Some(&key.environment)) && fits("branch", key.branch.as_deref())
    });
    let verb = address.get("verb");
    allowed.max_by_key(|lane| {
        // The viewer's own links give the verb, and leave out only a branch that there is not.
        let is_of_the_branch = verb.is_some() && lane.key.branch.as_deref() == address.get("branch");
        (is_of_the_branch, verb == Some(&lane.verb.to_string()), lane.recent_runs)
    })
}
