//! `veridor doctor`: tests each guarantee of the sandbox, using only files and a listener that it creates itself.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::recipe::{FILE_NAME, Recipe};
use super::repository::Repository;
use super::sandbox::{CommandResult, Ending, Job, Limit, Limits, Sandbox, SandboxKind, Workspace};
use crate::error::Result;
use crate::exit::Exit;
use crate::report::quoted;

/// The hidden command that tells whether a port on loopback answers.
pub const CONNECT: &str = "__connect";
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Check {
    pub guarantee: String,
    /// What was seen instead, if the guarantee does not hold.
    pub failure: Option<String>,
}

pub struct Diagnosis {
    pub sandbox_version: String,
    /// The recipe that was found and is valid, or `None` if the project has none yet.
    pub recipe: Option<PathBuf>,
    pub checks: Vec<Check>,
}

impl Diagnosis {
    pub fn failures(&self) -> usize {
        self.checks.iter().filter(|check| check.failure.is_some()).count()
    }

    pub fn exit(&self) -> Exit {
        if self.failures() == 0 { Exit::Passed } else { Exit::Failed }
    }
}

/// The body of the `CONNECT` command.
pub fn connect(port: u16) -> Exit {
    if TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok() { Exit::Passed } else { Exit::Failed }
}

/// Needs neither a repository nor a recipe, so that a machine can be checked before a project is set up.
pub fn examine(directory: &Path, named_recipe: Option<&Path>, kind: SandboxKind) -> Result<Diagnosis> {
    let root = Repository::open(directory).map_or(directory.to_owned(), |repository| repository.root);
    let has_recipe = named_recipe.is_some() || root.join(FILE_NAME).exists();
    let recipe = has_recipe.then(|| Recipe::find(named_recipe, &root)).transpose()?;
    let limits = Limits { memory_mib: 48, processes: 32, disk_mib: 8, output_mib: 1, ..Limits::default() };
    let sandbox = Sandbox::new(kind, recipe.as_ref().map_or(&[], |recipe| &recipe.toolchains), limits)?;
    let doctor = Doctor(&sandbox);
    let has_git = std::process::Command::new("git").arg("--version").output().is_ok();
    let mut checks = vec![Check {
        guarantee: "git is installed".to_owned(),
        failure: (!has_git).then(|| "it is not on the PATH".to_owned()),
    }];
    checks.extend(doctor.boundaries()?);
    checks.extend(doctor.limits()?);
    for name in recipe.iter().flat_map(|recipe| &recipe.interpreters).filter(|name| !name.contains('/')) {
        let script = format!("command -v {} >/dev/null || echo 'it is not in /usr or in a toolchain'", quoted(name));
        checks.push(doctor.check_with_script(&format!("the recipe's interpreter {name} is there"), &script)?);
    }
    Ok(Diagnosis { sandbox_version: sandbox.version().to_owned(), recipe: recipe.map(|recipe| recipe.path), checks })
}

struct Doctor<'d>(&'d Sandbox);

impl Doctor<'_> {
    fn boundaries(&self) -> Result<Vec<Check>> {
        let prepare = || Ok((TcpListener::bind("127.0.0.1:0")?, tempfile::tempdir()?));
        let (listener, outside) = prepare().map_err(Workspace::unusable)?;
        let port = listener.local_addr().map_err(Workspace::unusable)?.port();
        let [outside_path, home] =
            [outside.path(), &std::env::home_dir().unwrap_or_default()].map(|path| quoted(&path.to_string_lossy()));
        let own_pid = std::process::id();
        let guarantees = [
            (
                "the work directory is writable, and programs run in it",
                "cp /bin/sh ./sh && ./sh -c true || echo 'TMPDIR is mounted noexec'".to_owned(),
            ),
            (
                "the network is out of reach",
                format!(r#"if "$VERIDOR" {CONNECT} {port}; then echo 'a listener outside was reached'; fi"#),
            ),
            (
                "nothing outside is writable",
                format!(
                    r#"for place in / /usr /etc /dev /proc/sys/kernel/hostname {outside_path}; do
                        if [ -w "$place" ]; then echo "$place is"; fi
                    done"#
                ),
            ),
            (
                "your home is hidden",
                format!(
                    r#"if [ {home} != / ] && [ -n "$(find {home} -maxdepth 1 -type f 2>/dev/null)" ]; then
                        echo 'its files can be listed'
                    fi"#
                ),
            ),
            (
                "your environment is hidden",
                format!(
                    "if [ -r /proc/{own_pid}/environ ] && [ $$ != {own_pid} ]; then
                        echo 'it can be read in /proc'
                    fi"
                ),
            ),
            (
                "there are no capabilities",
                "grep -q '^CapBnd:.0*$' /proc/self/status || echo 'some can be had'".to_owned(),
            ),
        ];
        let mut checks = guarantees
            .iter()
            .map(|(guarantee, script)| self.check_with_script(guarantee, script))
            .collect::<Result<Vec<_>>>()?;
        checks.push(self.leaves_no_process()?);
        Ok(checks)
    }

    /// Each overrun is bounded, so that a limit which fails does no harm.
    fn limits(&self) -> Result<Vec<Check>> {
        let overruns = [
            (Limit::Time, "true"),
            (Limit::Memory, "held=$(head -c 64000000 /dev/zero | tr '\\0' x)"),
            (Limit::Processes, "for each in $(seq 48); do sleep 5 & done"),
            (Limit::Disk, "for each in 1 2 3 4; do head -c 4000000 /dev/zero >$each; done"),
            (Limit::Output, "head -c 4000000 /dev/zero"),
        ];
        let stops = |(limit, script): (Limit, &str)| {
            let time = if limit == Limit::Time { Duration::from_millis(200) } else { CHECK_TIMEOUT };
            let ending = self.run(&self.0.workspace()?, &format!("{script}; sleep 5"), time)?.ending;
            let failure = (ending != Ending::Stopped(limit)).then(|| format!("the job {ending}"));
            Ok(Check { guarantee: format!("an overrun of {limit} is stopped"), failure })
        };
        overruns.into_iter().map(stops).collect()
    }

    fn leaves_no_process(&self) -> Result<Check> {
        let workspace = self.0.workspace()?;
        let script = "setsid sh -c 'for each in $(seq 100); do echo >>beat; sleep 0.02; done' >/dev/null 2>&1 &
            until [ -s beat ]; do sleep 0.01; done";
        let result = self.run(&workspace, script, CHECK_TIMEOUT)?;
        let beats = || fs::read(workspace.tree().join("beat")).unwrap_or_default().len();
        let at_the_end = beats();
        std::thread::sleep(Duration::from_millis(200));
        let failure = if result.succeeded() {
            (beats() > at_the_end).then(|| "one went on writing".to_owned())
        } else {
            Some(format!("the job {}", result.ending))
        };
        Ok(Check { guarantee: "no process outlives a run".to_owned(), failure })
    }

    /// The script prints what is wrong, so the check passes if it succeeds and prints nothing.
    fn check_with_script(&self, guarantee: &str, script: &str) -> Result<Check> {
        let result = self.run(&self.0.workspace()?, script, CHECK_TIMEOUT)?;
        let failure = if result.succeeded() {
            result.stdout.lines().collect::<Vec<_>>().join(", ")
        } else {
            format!("the job {}", result.ending)
        };
        Ok(Check { guarantee: guarantee.to_owned(), failure: Some(failure).filter(|failure| !failure.is_empty()) })
    }

    fn run(&self, workspace: &Workspace, script: &str, time: Duration) -> Result<CommandResult> {
        let environment = vec![("VERIDOR".to_owned(), workspace.inside.veridor.clone())];
        self.0.run(workspace, Job { environment, ..Job::shell(script, time) })
    }
}
