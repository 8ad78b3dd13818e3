//! Sends a draft of the suite through the same code as `veridor run`, and records it in the ledger.

use std::cell::RefCell;
use std::time::Duration;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::glance::Glance;
use crate::error::{Error, Result};
use crate::execute::{self, Preview, RunContext, RunHeader};
use crate::exit::{Exit, Signal};
use crate::gate::Ending;
use crate::judge::{self, Evidence, GateFlags, Judgement};
use crate::ledger::Verb;
use crate::probe::KeptAnswer;
use crate::runtime::{self, Signals};
use crate::suite::{ConfigPath, Declaration, EmbeddedSuite, Overrides, Selection, Suite};
use crate::text::Name;

pub struct Replayer<'r> {
    /// The user's own configuration, which has the credentials.
    original: &'r Suite,
    output: &'r ConfigPath,
    overrides: &'r Overrides,
    pub context: &'r RunContext<'r>,
    max_requests: usize,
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

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Round {
    pub declaration: Declaration,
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
        };
        self.glances.get(&(step.clone(), sender.clone())).unwrap_or(&NOTHING)
    }
}

impl<'r> Replayer<'r> {
    pub fn new(
        original: &'r Suite,
        output: &'r ConfigPath,
        overrides: &'r Overrides,
        context: &'r RunContext<'r>,
        max_requests: usize,
    ) -> Result<Self> {
        let runtime = runtime::start()?;
        Ok(Self {
            original,
            output,
            overrides,
            context,
            max_requests,
            signals: Signals::catch(&runtime)?.into(),
            runtime,
        })
    }

    fn load<T>(&self, file: &Value, read: impl Fn(&EmbeddedSuite<'_>) -> Result<T>) -> Result<T> {
        let concealed = |name: &str| self.original.values.get(name).map(|value| value.expose().to_owned());
        let environment = |name: &str| concealed(name).or_else(|| self.overrides.variables.get(name));
        read(&EmbeddedSuite {
            json: file.to_string(),
            config_path: self.output,
            overrides: self.overrides,
            environment: &environment,
        })
    }

    pub fn declaration(&self, file: &Value) -> Result<Declaration> {
        self.load(file, |suite| suite.declaration())
    }

    /// Returns how many requests a run of the file sends, unless that is more than the user allows.
    pub fn count_requests(&self, file: &Value) -> Result<usize> {
        self.within_the_limit(crate::run::preview(&self.declaration(file)?).requests)
    }

    pub fn within_the_limit(&self, requests: usize) -> Result<usize> {
        if requests > self.max_requests {
            return Err(Error::new(
                format!(
                    "a run of the learned suite would send {requests} requests or more, past --max-requests {}; nothing was replayed",
                    self.max_requests
                ),
                "record a part of your tests at a time, each with its own --output, or raise --max-requests",
            ));
        }
        Ok(requests)
    }

    pub fn send(&self, file: &Value, purpose: &str) -> std::result::Result<Round, Stop> {
        let signals = &mut *self.signals.borrow_mut();
        let pending = async { tokio::time::timeout(Duration::from_millis(1), signals.next()).await };
        self.runtime.block_on(pending).ok().map_or(Ok(()), |signal| Err(Stop::Interrupted(signal)))?;

        let suite = self.load(file, |suite| suite.suite())?;
        let (selection, glances) = (Selection::new(&suite.declaration, None), RefCell::new(HashMap::default()));
        let inspect = |step: &Name, sender: &Name, answer: &KeptAnswer| {
            _ = glances.borrow_mut().insert((step.clone(), sender.clone()), Glance::at(answer))
        };
        let proves_liveness = self.context.prove_liveness;
        let mut plan = crate::run::plan::plan(&selection, proves_liveness);
        plan.inspector = Some(&inspect);
        let requests = crate::text::counted(Preview::of(&plan, &suite.declaration).requests, "request");
        self.context.progress.notice(&format!("{purpose}: {requests}"));

        let header =
            RunHeader { verb: Verb::Learn, selected: None, flags: json!({}), records: Vec::new(), skipped: Vec::new() };
        let open_run = execute::record(&suite, &plan, self.context, header)?;
        let (evidence, ending) = (open_run.evidence()?, open_run.ending);
        let judgement = judge::judge(&selection, &evidence, proves_liveness, open_run.run.day());
        let exit = match ending {
            Ending::Completed => Exit::Passed,
            Ending::StoppedEarly => Exit::NotMeasured,
            Ending::Signalled(signal) => signal.exit(),
        };
        let (conclusion, ..) = Judgement::default().conclude(
            judge::decide(&Judgement::default(), None, GateFlags::DEFAULT, ending),
            None,
            proves_liveness,
        );
        open_run.seal(&conclusion, exit)?;
        if ending != Ending::Completed {
            judgement.unclean_teardowns.iter().for_each(|it| self.context.progress.notice(&it.teardown_warning()));
        }
        match ending {
            Ending::Completed => {
                drop(plan);
                Ok(Round { declaration: suite.declaration, evidence, judgement, glances: glances.take() })
            }
            Ending::StoppedEarly => {
                Err(Stop::NotMeasured("the target stopped answering; check that it is up, and learn again".to_owned()))
            }
            Ending::Signalled(signal) => Err(Stop::Interrupted(signal)),
        }
    }
}
