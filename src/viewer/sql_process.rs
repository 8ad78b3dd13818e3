//! Runs the console's query as `veridor sql` in a process of its own. SQLite cannot be interrupted inside one function
//! call, and a process can always be killed.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::fs::MIB;
use crate::history::NamedQuery;

const MAX_BYTES: u64 = 64 * MIB;
const AT_A_TIME: usize = 2;

pub struct Queries {
    ledger: PathBuf,
    timeout: Duration,
    turns: Semaphore,
}

pub struct Query<'q> {
    pub source: Source<'q>,
    pub parameters: Vec<(&'q str, &'q str)>,
}

#[derive(Clone, Copy)]
pub enum Source<'s> {
    NamedQuery(&'static NamedQuery),
    Sql(&'s str),
}

impl<'s> Source<'s> {
    pub fn sql(self) -> &'s str {
        match self {
            Self::NamedQuery(report) => report.sql,
            Self::Sql(sql) => sql,
        }
    }
}

impl Queries {
    pub fn new(ledger: &Path, timeout: Duration) -> Self {
        Self { ledger: ledger.to_owned(), timeout, turns: Semaphore::new(AT_A_TIME) }
    }

    /// Returns what the query prints, up to `max_lines` lines.
    pub async fn run(&self, query: &Query<'_>, format: &str, max_lines: usize) -> Result<Vec<u8>> {
        let _turn = self.turns.acquire().await;
        let failed = |error| Error::new(format!("cannot run the query: {error}"), "start the viewer again");
        tokio::time::timeout(self.timeout, self.output(query, format, max_lines)).await.map_or_else(
            |_| {
                Err(Error::new(
                    format!("the query ran for more than {}", humantime::format_duration(self.timeout)),
                    "narrow it, or start the viewer with a longer --timeout",
                ))
            },
            |output| output.map_err(failed)?,
        )
    }

    async fn output(&self, query: &Query<'_>, format: &str, max_lines: usize) -> std::io::Result<Result<Vec<u8>>> {
        let mut command = Command::new(std::env::current_exe()?);
        match query.source {
            Source::NamedQuery(report) => command.args(["query", report.name]),
            Source::Sql(_) => command.args(["sql", "-"]),
        };
        let mut ledger = std::ffi::OsString::from("--ledger=");
        ledger.push(&self.ledger);
        // The child's own timeout ends it if the viewer is killed first.
        let backstop = (self.timeout.as_secs() + 2).min(86_400);
        command.arg(ledger).args([format!("--format={format}"), format!("--timeout={backstop}")]);
        command.args(query.parameters.iter().map(|(name, value)| format!("--param={name}={value}")));
        command.env("NO_COLOR", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn()?;
        if let (Some(mut stdin), Source::Sql(sql)) = (child.stdin.take(), query.source) {
            stdin.write_all(sql.as_bytes()).await?;
        }
        let (mut output, mut lines) = (Vec::new(), 0);
        let mut stdout = BufReader::new(child.stdout.take().expect("it is piped")).take(MAX_BYTES);
        let read_rows = async {
            while lines < max_lines && stdout.read_until(b'\n', &mut output).await? > 0 {
                lines += 1;
            }
            std::io::Result::Ok(())
        };
        let (mut stderr, mut message) = (child.stderr.take().expect("it is piped"), Vec::new());
        tokio::select! {
            read = read_rows => read?,
            // Stderr is read meanwhile, because a long message would fill its pipe and block the child.
            () = async { _ = stderr.read_to_end(&mut message).await; std::future::pending().await } => {}
        }
        if stdout.limit() == 0 {
            let cause = format!("the result is larger than the limit of {} MiB", MAX_BYTES / MIB);
            return Ok(Err(Error::new(cause, "narrow it, or use `veridor sql`, which has no limit")));
        }
        if lines == max_lines || child.wait().await?.success() {
            return Ok(Ok(output));
        }
        stderr.read_to_end(&mut message).await?;
        let message = String::from_utf8_lossy(&message);
        let (cause, remedy) = message.split_once("\nhelp: ").unwrap_or((&message, "check the query"));
        Ok(Err(Error::new(cause.trim_start_matches("error: "), without_flags(remedy.trim_end()))))
    }
}

/// The console has fields and a download where the command has flags.
fn without_flags(remedy: &str) -> String {
    if let Some((name, _)) = remedy.strip_prefix("pass --param ").and_then(|rest| rest.split_once('=')) {
        return format!(
            "add the line `-- :{name} what it means` to the query, and run it to get a field for the value"
        );
    }
    remedy
        .replace("drop that --param", "empty its field")
        .replace("redirect the output with --format csv or json", "download them")
        .replace("choose one with --suite", "name the suite too")
}

/// What every request to the viewer shares.
pub struct Viewer {
    pub ledger: std::path::PathBuf,
    pub queries: Queries,
}
