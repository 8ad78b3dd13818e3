//! The arguments that say where recorded traffic comes from.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;

use crate::cli::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::suite::{BaseUrl, Suite, is_variable_name};
use crate::traffic::{Client, Ending, HarFile, Recorder, Recording, Usage};

#[derive(clap::Args)]
pub struct TrafficArguments {
    /// A HAR file that a browser, Playwright or a proxy saved, with bodies; repeatable
    #[arg(long, help_heading = "Traffic", value_name = "PATH")]
    har: Vec<PathBuf>,
    /// The base URL at which the HAR was recorded [default: the target's]
    #[arg(long, help_heading = "Traffic", value_name = "URL", requires = "har")]
    recorded_at: Option<String>,
    /// Record on this port of 127.0.0.1; without a command, until Ctrl+C
    #[arg(long, help_heading = "Traffic", value_name = "PORT")]
    listen: Option<u16>,
    /// The variable in which the command gets the recorder's address
    #[arg(long, help_heading = "Traffic", value_name = "NAME", default_value = "BASE_URL", requires = "command")]
    url_variable: String,
    /// A command that uses the API, such as your tests; its requests are recorded
    #[arg(last = true, help_heading = "Traffic", value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl TrafficArguments {
    pub fn files(&self) -> &[PathBuf] {
        &self.har
    }

    /// Rejects what is wrong without reading a file's content or sending anything.
    pub fn check(&self, is_described: bool) -> Result<()> {
        if self.har.is_empty() && self.client().is_none() && !is_described {
            return Err(Error::new(
                "there is no description and no traffic to learn from",
                "give --openapi FILE or --har FILE, end the line with `-- YOUR TESTS`, or record a browser with --listen PORT",
            ));
        }
        if !is_variable_name(&self.url_variable) {
            return Err(Error::new(
                "--url-variable takes the name of a variable",
                "write it like --url-variable API_URL",
            ));
        }
        self.recorded_at()?;
        // A pipe can be opened only once, so it is left for `record`.
        let mut files = self.har.iter().filter(|path| path.is_file() || !path.exists());
        files.try_for_each(|path| HarFile::open(path).map(drop))
    }

    /// Reads the HAR files in their order, and then records. It breaks, after a notice, if the command did not succeed.
    pub fn record(&self, suite: &Suite, may_write: bool) -> Result<ControlFlow<Exit, Recording>> {
        let (mut recording, mut usage) = (Recording::default(), Usage::default());
        let (base_url, recorded_at) = (&suite.base_url, self.recorded_at()?);
        for path in &self.har {
            let (file, size) = HarFile::open(path)?;
            let har = HarFile { path, recorded_at: recorded_at.as_ref().unwrap_or(base_url), base_url };
            har.read(terminal::with_progress(file, size), &mut recording, &mut usage)?;
        }
        let Some(client) = self.client() else {
            return Ok(ControlFlow::Continue(recording));
        };
        let recorder = Recorder { suite, port: self.listen.unwrap_or(0), may_write, notice: terminal::notice };
        let (notice, exit) = match recorder.record(&client, &mut recording, usage)? {
            Ending::Finished => return Ok(ControlFlow::Continue(recording)),
            Ending::CommandFailed(status) => (
                format!(
                    "the command failed ({status}), so nothing was learned; make it pass, or run only the tests that do"
                ),
                Exit::NotMeasured,
            ),
            Ending::CommandInterrupted(signal) => {
                (format!("the command was interrupted by {signal}, so nothing was learned"), signal.exit())
            }
        };
        terminal::notice(&notice);
        Ok(ControlFlow::Break(exit))
    }

    fn client(&self) -> Option<Client<'_>> {
        if self.command.is_empty() {
            return self.listen.map(|_| Client::Manual);
        }
        Some(Client::Command { words: &self.command, variable: &self.url_variable })
    }

    fn recorded_at(&self) -> Result<Option<BaseUrl>> {
        let parsed = self.recorded_at.as_deref().map(BaseUrl::parse).transpose().map_err(Error::from);
        parsed.map_err(|error| Error { cause: format!("--recorded-at: {}", error.cause), ..error })
    }
}
