//! Joins the commands of a finding into lines for a shell, which pass each capture on to the later ones.

use indexmap::{IndexMap, IndexSet};

use super::command::Curl;
use super::jq::Filter;
use super::sendings::{self, Purpose, Sending};
use super::shell_values::ShellValues;
use super::step_values::{AS_JSON, StepValues, variable};
use super::word::{Word, quoted};
use crate::suite::{Capture, Check, Declaration, StepRole, Template, UNIQUE, UUID};
use crate::text::{Name, listed, printable};

const NEW_NAME: &str = "vdr$(od -An -N5 -tx1 /dev/urandom | tr -d ' \\n')";
const NEW_UUID: &str = "$(uuidgen 2>/dev/null || cat /proc/sys/kernel/random/uuid)";
/// The body goes to the captures, so only the status is shown. An error's body is dropped, since it may name an object
/// that the teardown must not remove.
const CAPTURING: &str = r"-fsS -w '%{stderr}HTTP %{http_code}\n'";

#[derive(Default)]
pub struct Script {
    /// An empty line parts one request from the next.
    pub lines: Vec<String>,
    /// The variables that the run's environment did not hold, each with what it stands for.
    to_set: IndexMap<String, String>,
    /// The captures that no line can take, each with what it stands for.
    by_hand: IndexMap<String, String>,
    /// The variables that hold a capture. A request that lacks one is not sent, since it could reach another object.
    captured: IndexSet<String>,
    is_not_undone: bool,
}

impl Script {
    /// If `fabricated` is true, the identity's credentials are replaced with made-up ones, as in a control.
    pub fn new(declaration: &Declaration, base_url: &str, check: &Check, sender: &Name, fabricated: bool) -> Self {
        let purpose = if fabricated { Purpose::FabricatedFinding } else { Purpose::Finding };
        let sendings = sendings::around(declaration, Sending::new(check, sender, purpose));
        let sequence = declaration.sequence_of(check);
        let values_of = |sending: &Sending<'_>| {
            sequence.map(|it| StepValues::of(declaration, it, sending, &sendings)).unwrap_or_default()
        };
        let values: Vec<_> = sendings.iter().map(|it| ShellValues::new(declaration, *it, values_of(it))).collect();
        let curls: Vec<Curl> = values.iter().map(|values| Curl::new(base_url, values)).collect();

        // A capture may use an earlier one, so the variables that are needed are gathered from the last step back.
        let mut needed: IndexSet<String> = curls.iter().flat_map(|curl| curl.variables.clone()).collect();
        let addresses: Vec<String> = values.iter().filter_map(ShellValues::leading_capture).collect();
        let mut captures: Vec<Captures> =
            values.iter().rev().map(|it| Captures::of(it, &mut needed, &addresses)).collect();
        captures.reverse();

        let is_undone = sequence.is_some_and(|it| !it.teardown.is_empty());
        let writes = sendings.iter().any(|sending| !sending.request.is_read());
        let mut script = Self { is_not_undone: writes && !is_undone, ..Self::default() };
        for ((values, curl), captures) in values.iter().zip(&curls).zip(captures) {
            if sendings.len() > 1 {
                script.lines.extend((!script.lines.is_empty()).then(String::new));
                script.lines.push(format!(r"printf '\n== %s\n' {}", quoted(&printable(&values.sending.label()))));
            }
            script.prepare(values, curl);
            script.send(curl, captures);
            script.to_set.extend(curl.variables.iter().filter_map(|it| Some((it.clone(), values.meaning_of(it)?))));
        }
        script
    }

    /// Returns what to know before pasting the lines, each as a label and the rest of a sentence that it starts.
    pub fn notes(&self) -> Vec<(&'static str, String)> {
        let each = |meanings: &IndexMap<String, String>| {
            let all: Vec<String> = meanings.iter().map(|(name, meaning)| format!("{name} to {meaning}")).collect();
            (!all.is_empty()).then(|| all.join(", "))
        };
        let notes = [
            ("first set", each(&self.to_set)),
            ("by hand", each(&self.by_hand).map(|all| format!("send one request at a time, and set {all}"))),
            ("beware", self.is_not_undone.then(|| "that no teardown undoes what this writes".to_owned())),
        ];
        notes.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    fn prepare(&mut self, values: &ShellValues<'_>, curl: &Curl) {
        let StepValues { new_name, new_uuid, .. } = &values.of_step;
        for (name, value) in [(new_name, NEW_NAME), (new_uuid, NEW_UUID)] {
            let name = name.iter().filter(|name| curl.variables.contains(name));
            self.lines.extend(name.map(|name| format!("{name}={value}")));
        }
        let sending = &values.sending;
        let of_the_write = sending.check.request.wait_seconds.filter(|_| sending.purpose == Purpose::WitnessAfter);
        let wait = sending.request.wait_seconds.filter(|_| sending.request.is_read()).or(of_the_write);
        self.lines.extend(wait.filter(|_| !self.lines.is_empty()).map(|seconds| format!("sleep {}", seconds.ceil())));
    }

    fn send(&mut self, curl: &Curl, captures: Captures) {
        let taken: IndexSet<&String> = curl.variables.iter().filter(|name| self.captured.contains(*name)).collect();
        let guards: String = taken.iter().map(|name| format!("[ -n \"${{{name}}}\" ] && ")).collect();
        // What is taken by hand must be on the screen, and then the rest of that answer is too.
        if captures.from_answer.iter().any(|it| it.command.is_none()) || captures.from_answer.is_empty() {
            self.lines.push(guards + &curl.command("-i"));
            self.by_hand.extend(captures.from_answer.iter().map(|it| (it.variable.clone(), it.meaning.clone())));
        } else {
            self.lines.push(format!("answer=$({guards}{})", curl.command(CAPTURING)));
            for FromAnswer { variable, command, .. } in &captures.from_answer {
                self.lines.extend(command.iter().map(|jq| format!("{variable}=$(printf %s \"$answer\" | {jq})")));
            }
        }
        self.lines.extend(captures.from_request);
        self.captured.extend(captures.from_answer.into_iter().map(|it| it.variable));
    }
}

/// What one sending captures for later ones.
#[derive(Default)]
struct Captures {
    from_answer: Vec<FromAnswer>,
    /// The lines that keep the request's fresh name or UUID.
    from_request: Vec<String>,
}

struct FromAnswer {
    variable: String,
    meaning: String,
    /// The `jq` command, or `None` if the user has to take the value by hand.
    command: Option<String>,
}

impl Captures {
    /// `addresses` are the variables that start a path, which a run resolves and checks as no line here could.
    fn of(values: &ShellValues<'_>, needed: &mut IndexSet<String>, addresses: &[String]) -> Self {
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
