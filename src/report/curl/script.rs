//! Joins the commands of a finding into lines for a shell, which pass each capture on to the later ones.

use indexmap::{IndexMap, IndexSet};

use super::captures::{Captures, FromAnswer};
use super::command::Curl;
use super::sendings::{self, Purpose, Sending};
use super::shell_values::ShellValues;
use super::step_values::StepValues;
use super::word::quoted;
use crate::suite::{Check, Declaration};
use crate::text::{Name, printable};

const NEW_NAME: &str = "vdr$(od -An -N5 -tx1 /dev/urandom | tr -d ' \\n')";
const NEW_UUID: &str = "$(uuidgen 2>/dev/null || cat /proc/sys/kernel/random/uuid)";
/// The body goes to the captures, so only the status is shown. An error's body is dropped, since it may name an object
/// that the teardown must not remove.
const CAPTURING: &str = r"-fsS -w '%{stderr}HTTP %{http_code}\n'";

#[derive(Default)]
pub struct Script {
    /// An empty line parts one request from the next.
    pub lines: Vec<String>,
    /// The check and the sender of each request.
    pub requests: Vec<(Name, Name)>,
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
        let requests = sendings.iter().map(|sending| (sending.check.id.clone(), sending.sender.clone())).collect();
        let mut script = Self { requests, is_not_undone: writes && !is_undone, ..Self::default() };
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
