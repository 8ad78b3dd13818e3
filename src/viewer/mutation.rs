//! The page that shows a mutation score and the mutants that survived.

use indexmap::IndexMap;
use maud::{Markup, html};

use super::badges::{is_of_a_part, link_to, outcome_badge};
use super::layout::{Page, Tab};
use super::request::PageRequest;
use crate::error::Result;
use crate::exit::Exit;
use crate::history::{Run, RunFilter, RunOutcome};
use crate::ledger::{RunState, Verb};
use crate::mutate::{Mutant, MutationDocument, Outcome};
use crate::report::html::parts::{self, Tone, badge, capitalised, fact, figure, notice, worded};
use crate::report::mutation::{name, score};
use crate::text::listed;

const MUTANTS_ON_A_PAGE: usize = 50;
const RUNS_LISTED: usize = 20;
const OUTCOMES: [Outcome; 5] =
    [Outcome::Killed, Outcome::Survived, Outcome::Errored, Outcome::Aberrant, Outcome::NotApplicable];

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let recent = scored_runs(request, request.url.get("suite"))?;
    match recent.first() {
        Some((newest, outcome)) => shown(request, newest, outcome, &recent),
        None => Ok(Page::message(
            Tab::Mutation,
            "The suite has not been tested",
            html! {
                p { "Would it notice a regression? This sends it once, then perturbs each check and judges again:" }
                (parts::command("veridor mutate"))
            },
        )),
    }
}

/// Returns the newest run first. A pass of a tier 2 mutation is included only if no score has followed it.
fn scored_runs(request: &PageRequest<'_>, suite: Option<&str>) -> Result<Vec<(Run, RunOutcome)>> {
    let mut scored = Vec::new();
    for run in (RunFilter { suite, ..RunFilter::of(&[Verb::Mutate]) }).find(request.ledger, usize::MAX, |_| true)? {
        let outcome = RunOutcome::of(request.ledger, &run)?;
        scored.extend((scored.is_empty() || !outcome.is_observation).then_some((run, outcome)));
        if scored.len() == RUNS_LISTED {
            break;
        }
    }
    Ok(scored)
}

pub fn of_run(request: &PageRequest<'_>, run: &Run) -> Result<Page> {
    shown(request, run, &RunOutcome::of(request.ledger, run)?, &scored_runs(request, Some(&run.history.suite))?)
}

fn shown(request: &PageRequest<'_>, run: &Run, outcome: &RunOutcome, recent: &[(Run, RunOutcome)]) -> Result<Page> {
    let result = if outcome.is_observation && awaits_its_score(run, recent) {
        notice(
            Tone::Bad,
            "This tier 2 mutation has no score: it was killed, or is still going. The target may still be altered.",
        )
    } else if outcome.is_observation {
        notice(Tone::Plain, "This is one sending of the suite in tier 2, and has no score of its own.")
    } else if run.state == RunState::Incomplete {
        notice(Tone::Doubtful, "It has no score: it was killed, or is still going.")
    } else {
        scored(request, &MutationDocument::read(request.ledger, run.clone())?)
    };
    let body = html! {
        h1 { "Mutation" }
        p.faint { "Of the suite " strong { (run.history.suite) } " in " (run.history.environment) ", on " (link_to(run)) }
        @if is_of_a_part(run, outcome) && let Some((whole, outcome)) = newest_whole(run, recent) {
            p { "The newest mutation of the whole suite is of " (link_to(whole)) " " (outcome_badge(whole, outcome)) }
        }
        (result)
        h2 { "Recent mutations" }
        (parts::table("Recent mutations", &["Started, UTC", "Outcome", "Suite", "Environment"], html! {
            @for (run, outcome) in recent {
                tr { td { (link_to(run)) } td { (outcome_badge(run, outcome)) } td { (run.history.suite) } td { (run.history.environment) } }
            }
        }))
    };
    Ok(Page::new(Tab::Mutation, "Mutation", body))
}

fn newest_whole<'r>(part: &Run, recent: &'r [(Run, RunOutcome)]) -> Option<&'r (Run, RunOutcome)> {
    recent.iter().find(|(run, outcome)| {
        run.history == part.history && outcome.exit.is_some() && !outcome.is_observation && !is_of_a_part(run, outcome)
    })
}

/// Whether no score has been recorded since this pass of a tier 2 mutation.
fn awaits_its_score(sending: &Run, recent: &[(Run, RunOutcome)]) -> bool {
    let newest_score = recent.iter().find(|(_, outcome)| !outcome.is_observation);
    newest_score.is_none_or(|(scored, _)| scored.started_ms < sending.started_ms)
}

fn scored(request: &PageRequest<'_>, document: &MutationDocument) -> Markup {
    let (conclusion, narrowing) = (&document.conclusion, document.narrowing());
    let tone = match conclusion.exit_code {
        Exit::Passed if narrowing.is_none() => Tone::Good,
        Exit::Failed => Tone::Bad,
        _ => Tone::Doubtful,
    };
    let explanation = conclusion.explanation().unwrap_or_else(|| "every mutant was killed".to_owned());
    let not_killed = document.not_killed();
    let (not_killed, pager) = request.paged(&not_killed, MUTANTS_ON_A_PAGE, "mutant");
    html! {
        (notice(tone, html! { (capitalised(explanation)) ". " @if let Some(narrowing) = &narrowing { strong { (capitalised(narrowing)) ". " } } (document.interpretation) }))
        div.figures {
            (figure(tone, &capitalised(score(document)), if narrowing.is_some() { "score of the part tried" } else { "score" }))
            @for outcome in OUTCOMES {
                @let count = document.summary[&outcome.to_string()];
                (figure(tone_of(outcome).if_any(count), &count.to_string(), &worded(outcome).to_lowercase()))
            }
        }
        @if !conclusion.not_evaluable.is_empty() { (notice(Tone::Doubtful, format!("No mutant applies to {}.", listed(&conclusion.not_evaluable)))) }
        @if !not_killed.is_empty() { h2 { "What to change" } }
        @for mutant in not_killed {
            article.card {
                h3 { (badge(tone_of(mutant.result.outcome), &worded(mutant.result.outcome))) " " (name(mutant)) }
                dl.notes {
                    @if let Some(diagnosis) = &mutant.result.diagnosis { (fact("Because", parts::prose(diagnosis))) }
                    @if let Some(fix) = &mutant.result.fix { (fact("Fix", parts::prose(fix))) }
                }
            }
        }
        (pager)
        @if !document.mutants.is_empty() { h2 { "By operator" } (by_operator(&document.mutants)) }
    }
}

fn tone_of(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::Survived | Outcome::Aberrant => Tone::Bad,
        Outcome::Errored => Tone::Doubtful,
        Outcome::Killed | Outcome::NotApplicable => Tone::Plain,
    }
}

fn by_operator(mutants: &[Mutant]) -> Markup {
    let mut outcomes: IndexMap<String, Vec<Outcome>> = IndexMap::new();
    mutants
        .iter()
        .for_each(|mutant| outcomes.entry(mutant.operator.to_string()).or_default().push(mutant.result.outcome));
    parts::table(
        "By operator",
        &["Operator", "Killed", "Survived", "Errored", "Aberrant", "Not applicable"],
        html! {
            @for (operator, outcomes) in &outcomes {
                tr { th scope="row" { (operator) } @for wanted in OUTCOMES { td { (outcomes.iter().filter(|outcome| **outcome == wanted).count()) } } }
            }
        },
    )
}
