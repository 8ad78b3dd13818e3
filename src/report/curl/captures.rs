//! Works out how the shell keeps what one request of a sequence captures.

use indexmap::IndexSet;

use super::jq::Filter;
use super::sendings::Purpose;
use super::shell_values::ShellValues;
use super::step_values::{AS_JSON, variable};
use super::word::{Word, quoted};
use crate::suite::{Capture, StepRole, Template, UNIQUE, UUID};
use crate::text::{listed, printable};

/// What one sending captures for later ones.
#[derive(Default)]
pub struct Captures {
    pub from_answer: Vec<FromAnswer>,
    /// The lines that keep the request's fresh name or UUID.
    pub from_request: Vec<String>,
}

pub struct FromAnswer {
    pub variable: String,
    pub meaning: String,
    /// The `jq` command, or `None` if the user has to take the value by hand.
    pub command: Option<String>,
}

impl Captures {
    /// `addresses` are the variables that start a path, which a run resolves and checks as no line here could.
    pub fn of(values: &ShellValues<'_>, needed: &mut IndexSet<String>, addresses: &[String]) -> Self {
        let (sending, mut captures) = (&values.sending, Self::default());
        let is_the_step = !sending.is_a_witness() && sending.purpose != Purpose::FabricatedFinding;
        let step = sending.step.filter(|step| is_the_step && step.role != StepRole::Teardown);
        for (name, capture) in step.iter().flat_map(|step| &step.capture) {
            let plain = variable(values.declaration, sending.sender, name);
            for (variable, as_json) in [(plain.clone(), false), (plain + AS_JSON, true)] {
                if !needed.contains(&variable) {
                    continue;
                }
                if let Capture::Unique | Capture::Uuid = capture {
                    let quote = if as_json { "\"" } else { "" };
                    let fresh = Template::variable(if *capture == Capture::Unique { UNIQUE } else { UUID });
                    let value = Word::default().text(quote).template(&values.filled(&fresh)).text(quote);
                    captures.from_request.push(format!("{variable}={}", value.quoted()));
                    continue;
                }
                let is_an_address = addresses.contains(&variable);
                let form = [(is_an_address, "as a whole URL"), (as_json, "as JSON")].into_iter().filter(|it| it.0);
                let what = format!("the {name} that {} captures", sending.check.id);
                let filter = Filter::of(capture).filter(|_| !is_an_address);
                captures.from_answer.push(FromAnswer {
                    variable,
                    meaning: listed([what].into_iter().chain(form.map(|it| it.1.to_owned()))),
                    command: filter.map(|filter| jq_command(&filter, as_json, values, needed)),
                });
            }
        }
        captures
    }
}

fn jq_command(filter: &Filter, as_json: bool, values: &ShellValues<'_>, needed: &mut IndexSet<String>) -> String {
    let mut command = if as_json { "jq -c" } else { "jq -cr" }.to_owned();
    for (number, text) in (1..).zip(&filter.texts) {
        let text = Word::default().template(&values.filled(text));
        needed.extend(text.variables().cloned());
        command += &format!(" --arg text{number} {}", text.quoted());
    }
    format!("{command} {}", quoted(&printable(&filter.program)))
}
