//! The user's own commands that weaken the target and put it back.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use crate::error::Result;
use crate::fs::{self, MIB};
use crate::runtime::user_command::{self, Purpose};
use crate::syntax::{ConfigError, ConfigResult, Spanned};

const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;
const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

#[derive(Deserialize)]
struct File {
    hooks: Spanned<Vec<WrittenHook>>,
}

#[derive(Deserialize)]
struct WrittenHook {
    name: Spanned<String>,
    #[serde(default)]
    removes: String,
    apply_command: Spanned<Vec<String>>,
    restore_command: Spanned<Vec<String>>,
    timeout_seconds: Option<Spanned<f64>>,
}

pub struct Hook {
    pub name: String,
    /// The guard that the hook removes, in the user's words.
    pub removes: String,
    pub apply_command: Vec<String>,
    pub restore_command: Vec<String>,
    timeout_seconds: f64,
}

fn command(written: Spanned<Vec<String>>) -> ConfigResult<Vec<String>> {
    let cause = match &written[..] {
        [line] if line.contains(' ') && !Path::new(line).is_file() => "no shell splits this command",
        [program, ..] if !program.is_empty() => return Ok(written.value),
        _ => "this command is empty",
    };
    Err(ConfigError::new(written.at, cause, r#"write a list of arguments, such as ["./deploy.sh", "open"]"#))
}

impl Hook {
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        crate::syntax::read_document(path, &fs::read_file(path, MIB)?, |File { hooks }| {
            if hooks.is_empty() {
                let remedy = "add one with a `name`, an `apply_command` and a `restore_command`";
                return Err(ConfigError::new(hooks.at, "there are no hooks", remedy));
            }
            hooks.value.into_iter().map(Self::validate).collect()
        })
    }

    fn validate(written: WrittenHook) -> ConfigResult<Self> {
        if written.name.trim().is_empty() {
            return Err(ConfigError::new(written.name.at, "the hook's name is empty", "name it for the report"));
        }
        let is_in_range = |seconds: f64| seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS;
        if let Some(timeout) = written.timeout_seconds.as_ref().filter(|timeout| !is_in_range(timeout.value)) {
            let remedy = format!("write a number above 0 and at most {MAX_TIMEOUT_SECONDS}");
            return Err(ConfigError::new(timeout.at, "`timeout_seconds` is out of range", remedy));
        }
        Ok(Self {
            name: written.name.trim().to_owned(),
            removes: written.removes,
            apply_command: command(written.apply_command)?,
            restore_command: command(written.restore_command)?,
            timeout_seconds: written.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, |timeout| timeout.value),
        })
    }

    /// Runs one of the hook's commands. The error completes a sentence that starts with the command's name.
    pub async fn run(&self, command: &[String]) -> std::result::Result<(), String> {
        let words: Vec<&str> = command.iter().map(String::as_str).collect();
        let timeout = Duration::from_secs_f64(self.timeout_seconds);
        user_command::run(&words, Path::new(""), Purpose::Effect, timeout).await.map(drop)
    }
}
