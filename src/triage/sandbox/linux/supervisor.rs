//! The supervisor is Veridor running inside the sandbox. As a step's parent, it can tell a real signal from an exit
//! code that looks like one.

use std::fs::File;
use std::io::{self, Read};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{self, DumpableBehavior, Pid, Resource, Rlimit, WaitOptions};

use super::processes;
use super::protocol::{self, FrameKind, JobRequest};
use crate::error::{Error, Result};
use crate::triage::sandbox::job::{Ending, SUPERVISOR, Server};

/// Jobs run at a lower priority, so that the watchdog gets a processor whatever they do.
const NICENESS: i32 = 10;

pub fn supervise() -> Result<()> {
    let work = || {
        let mut line = String::new();
        io::stdin().read_line(&mut line)?;
        let request: JobRequest = serde_json::from_str(&line)?;
        confine(&request)?;
        thread::spawn(|| {
            let _ = io::stdin().read_line(&mut String::new());
            processes::kill_descendants(process::getpid());
            std::process::exit(0);
        });
        protocol::send(FrameKind::Started, &[])?;

        let mut supervision = Supervision { request: &request, relays: Vec::new() };
        let ending = supervision.run().unwrap_or_else(|error| Ending::NotRun(error.to_string()));
        processes::kill_descendants(process::getpid());
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
        supervision.relays.into_iter().for_each(|relay| _ = relay.join());
        protocol::send(FrameKind::Ended, &serde_json::to_vec(&ending)?)
    };
    work().map_err(|error: io::Error| {
        Error::new(format!("{SUPERVISOR} failed: {error}"), "only `veridor triage` runs this command")
    })
}

fn confine(request: &JobRequest) -> io::Result<()> {
    // The step has the same user, and could otherwise write to this process's pipes through /proc.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    process::set_child_subreaper(Some(process::getpid()))?;
    process::nice(NICENESS)?;
    for (resource, limit) in [(Resource::Core, 0), (Resource::Fsize, request.max_file_bytes)] {
        let limit = process::getrlimit(resource).maximum.map_or(limit, |allowed| allowed.min(limit));
        process::setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
    }
    Ok(())
}

struct Supervision<'o> {
    request: &'o JobRequest,
    relays: Vec<JoinHandle<()>>,
}

impl Supervision<'_> {
    fn run(&mut self) -> io::Result<Ending> {
        let job = &self.request.job;
        std::env::set_current_dir(&self.request.directory)?;
        job.server.iter().try_for_each(|server| self.serve(server))?;
        let stdin = job.stdin.as_ref().map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let (program, arguments) = job.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let step = self.start(Command::new(program).args(arguments).stdin(stdin), FrameKind::Stdout)?;
        // `wait` also returns the orphans that this process adopted, so it is repeated until the step itself ends.
        loop {
            if let Some((_, status)) =
                process::wait(WaitOptions::empty())?.filter(|(pid, _)| *pid == Pid::from_child(&step))
            {
                let exited = || Ending::Exited(status.exit_status().unwrap_or_default());
                return Ok(status.terminating_signal().map_or_else(exited, Ending::Signalled));
            }
        }
    }

    /// This needs no timeout of its own: the watchdog stops the job if the server never listens.
    fn serve(&mut self, Server { command, port }: &Server) -> io::Result<()> {
        let listens = || TcpStream::connect(("localhost", *port)).is_ok();
        if listens() {
            return Err(io::Error::other(format!("another program listens on port {port}")));
        }
        let mut server =
            self.start(Command::new("/bin/sh").args(["-ec", command]).stdin(Stdio::null()), FrameKind::Stderr)?;
        while !listens() {
            if server.try_wait()?.is_some_and(|status| !status.success()) {
                return Err(io::Error::other(format!("`serve.command` failed before it listened on port {port}")));
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    fn start(&mut self, command: &mut Command, stdout_as: FrameKind) -> io::Result<Child> {
        command.env_clear().envs(self.request.job.environment.iter().cloned());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        self.relays.extend(child.stdout.take().map(|stream| relay(stream, stdout_as)));
        self.relays.extend(child.stderr.take().map(|stream| relay(stream, FrameKind::Stderr)));
        Ok(child)
    }
}

fn relay(mut stream: impl Read + Send + 'static, frame: FrameKind) -> JoinHandle<()> {
    thread::spawn(move || {
        let mut buffer = vec![0; protocol::MAX_FRAME_BYTES];
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            let _ = protocol::send(frame, &buffer[..length]);
        }
    })
}
