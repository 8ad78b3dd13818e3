//! Sends a draft of the suite through the same code as `veridor run`, and records it in the ledger.

use std::cell::RefCell;
use std::time::Duration;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::capture_history::CaptureHistory;
use super::described::{Exploration, Setting};
use super::glance::Glance;
use super::options::Options;
use crate::error::{Error, Result};
use crate::execute::{self, OpenRun, Pace, Preview, RunContext, RunHeader};
use crate::exit::{Exit, Signal};
use crate::gate::Ending;
use crate::judge::{self, Evidence, GateFlags, Judgement, LoginFailure};
use crate::ledger::Verb;
use crate::probe::{CapturedValues, KeptAnswer};
use crate::runtime::{self, Signals};
use crate::suite::{Declaration, EmbeddedSuite, Selection, Suite, Values};
use crate::text::Name;

const LEARN_LESS: &str =
    "raise --max-requests, to 20000 at most, or learn a part at a time: fewer tests, or more in matrix.ignore";

pub struct Replayer<'r> {
    /// The user's own configuration, which has the credentials.
    original: &'r Suite,
    options: &'r Options<'r>,
    /// The variables of the values and bodies that the user supplied.
    supplied: &'r CapturedValues,
    pub context: &'r RunContext<'r>,
    pub captures: RefCell<CaptureHistory>,
    /// A signal that comes between two rounds is kept here.
    signals: RefCell<Signals>,
    runtime: tokio::runtime::Runtime,
}

/// Why learning ended without a suite.
pub enum Stop {
    Failed(Error),
    Interrupted(Signal),
    NotMeasured(String),
}

impl Stop {
    pub fn login_failed(failure: &LoginFailure) -> Self {
        Self::NotMeasured(format!("the login of {} failed: {}", failure.identity, failure.cause))
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Round {
    pub declaration: Declaration,
    pub values: Values,
    pub evidence: Evidence,
    pub judgement: Judgement,
    /// By step and sender.
    glances: HashMap<(Name, Name), Glance>,
}

impl Round {
    pub fn glance(&self, step: &Name, sender: &Name) -> &Glance {
        static NOTHING: Glance = Glance {
            redirect: None,
            failure: None,
            emptiness: None,
            rows: None,
            has_more_rows: false,
            flags: Vec::new(),
            values: Vec::new(),
        };
        self.glances.get(&(step.clone(), sender.clone())).unwrap_or(&NOTHING)
    }
}

impl<'r> Replayer<'r> {
    pub fn new(
        original: &'r Suite,
        options: &'r Options<'r>,
        supplied: &'r CapturedValues,
        context: &'r RunContext<'r>,
    ) -> Result<Self> {
        let runtime = runtime::start()?;
        let (captures, signals) = (RefCell::default(), Signals::catch(&runtime)?.into());
        Ok(Self { original, options, supplied, context, captures, signals, runtime })
    }

    fn load<T>(&self, file: &Value, read: impl Fn(&EmbeddedSuite<'_>) -> Result<T>) -> Result<T> {
        let Options { output, overrides, .. } = self.options;
        let known =
            |name: &str| self.original.values.get(name).or_else(|| Some(&self.supplied.get(name)?.as_ref()?.text));
        let environment =
            |name: &str| known(name).map(|it| it.expose().to_owned()).or_else(|| overrides.variables.get(name));
        read(&EmbeddedSuite { json: file.to_string(), config_path: output, overrides, environment: &environment })
    }

    pub fn declaration(&self, file: &Value) -> Result<Declaration> {
        self.load(file, |suite| suite.declaration())
    }

    /// Returns how many requests a run of the file sends, unless that is more than the user allows.
    pub fn count_requests(&self, file: &Value) -> Result<usize> {
        self.within_the_limit(crate::run::preview(&self.declaration(file)?).requests)
    }

    pub fn within_the_limit(&self, requests: usize) -> Result<usize> {
        if requests > self.options.max_requests {
            return Err(Error::new(
                format!(
                    "a run of the learned suite would send {requests} requests or more, past --max-requests {}; no suite was replayed",
                    self.options.max_requests
                ),
                LEARN_LESS,
            ));
        }
        Ok(requests)
    }

    pub fn send(&self, file: &Value, purpose: &str) -> std::result::Result<Round, Stop> {
        self.send_in(self.context, file, purpose)
    }

    pub fn may_overlap(&self) -> bool {
        self.options.jobs > 1
    }

    pub fn send_side_by_side(&self, file: &Value) -> std::result::Result<Round, Stop> {
        let context =
            RunContext { pace: Pace { jobs: self.options.jobs, ..self.context.pace }, ..self.context.clone() };
        self.send_in(&context, file, "running its sequences side by side")
    }

    fn send_in(&self, context: &RunContext<'_>, file: &Value, purpose: &str) -> std::result::Result<Round, Stop> {
        let signals = &mut *self.signals.borrow_mut();
        let pending = async { tokio::time::timeout(Duration::from_millis(1), signals.next()).await };
        self.runtime.block_on(pending).ok().map_or(Ok(()), |signal| Err(Stop::Interrupted(signal)))?;

        let suite = self.load(file, |suite| suite.suite())?;
        let (selection, glances) = (Selection::new(&suite.declaration, None), RefCell::new(HashMap::default()));
        let inspect = |step: &Name, sender: &Name, answer: &KeptAnswer, captured: &CapturedValues| {
            glances.borrow_mut().insert((step.clone(), sender.clone()), Glance::at(answer));
            self.captures.borrow_mut().note(step, sender, captured);
        };
        let proves_liveness = self.context.prove_liveness;
        let mut plan = crate::run::plan::plan(&selection, proves_liveness);
        plan.inspector = Some(&inspect);
        let requests = crate::text::counted(Preview::of(&plan, &suite.declaration).requests, "request");
        self.context.progress.notice(&format!("{purpose}: {requests}"));

        let mut open_run = execute::record(&suite, &plan, context, header())?;
        let evidence = open_run.take_evidence()?;
        let judgement = judge::judge(&selection, &evidence, proves_liveness, open_run.run.day());
        if open_run.ending != Ending::Completed {
            judgement.unclean_teardowns.iter().for_each(|it| self.context.progress.notice(&it.teardown_warning()));
        }
        self.seal(open_run)?;
        drop(plan);
        Ok(Round { declaration: suite.declaration, values: suite.values, evidence, judgement, glances: glances.take() })
    }

    /// What an exploration has found is kept however it ends, since it names what was left behind.
    pub fn explore(&self, setting: &Setting<'_>, found: &mut Exploration) -> std::result::Result<(), Stop> {
        let operations = crate::text::counted(setting.api.operations.len(), "described operation");
        self.context.progress.notice(&format!("trying {operations} as {}", self.options.owner));
        // Many requests are expected to fail, and the reads that did are sent once more at the end.
        let context = &RunContext { pace: Pace { retries: 0, ..self.context.pace }, ..self.context.clone() };
        let mut open_run =
            execute::record_conversation(self.original, context, header(), |it| *found = setting.explore(it))?;
        let evidence = open_run.take_evidence();
        self.seal(open_run)?;
        if let Some(failure) = evidence?.login_failures.first() {
            return Err(Stop::login_failed(failure));
        }
        if found.reached_the_limit {
            let cause = format!("trying the description takes more than --max-requests {}", self.options.max_requests);
            return Err(Error::new(cause, LEARN_LESS).into());
        }
        let nothing = || {
            format!("{} was served nothing that needs credentials; check those and the base URL", self.options.owner)
        };
        found.was_served_as_the_owner.then_some(()).ok_or_else(|| Stop::NotMeasured(nothing()))
    }

    fn seal(&self, open_run: OpenRun) -> std::result::Result<(), Stop> {
        let (exit, result) = match open_run.ending {
            Ending::Completed => (Exit::Passed, Ok(())),
            Ending::StoppedEarly => {
                let why = "the target stopped answering; check that it is up, and learn again";
                (Exit::NotMeasured, Err(Stop::NotMeasured(why.to_owned())))
            }
            Ending::Signalled(signal) => (signal.exit(), Err(Stop::Interrupted(signal))),
        };
        let decision = judge::decide(&Judgement::default(), None, GateFlags::DEFAULT, open_run.ending);
        let (conclusion, ..) = Judgement::default().conclude(decision, None, self.context.prove_liveness);
        open_run.seal(&conclusion, exit)?;
        result
    }
}

fn header() -> RunHeader {
    RunHeader { verb: Verb::Learn, selected: None, flags: json!({}), records: Vec::new(), skipped: Vec::new() }
}
