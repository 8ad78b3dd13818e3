//! The messages between Veridor and its supervisor. A step has no access to these pipes, so it cannot forge its own
//! ending.

use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc::Sender;

use serde::{Deserialize, Serialize};
use strum::FromRepr;

use crate::triage::sandbox::job::{Ending, Job};
use crate::triage::sandbox::settings::Limit;

/// Veridor sends this as one line of JSON to the supervisor's standard input.
#[derive(Serialize, Deserialize)]
pub struct JobRequest {
    pub job: Job,
    pub directory: String,
    pub max_file_bytes: u64,
}

/// The first byte of each frame on the supervisor's standard output. A two-byte length and the content follow.
#[derive(Clone, Copy, FromRepr)]
#[repr(u8)]
pub enum FrameKind {
    Started,
    Stdout,
    Stderr,
    Ended,
}

pub const MAX_FRAME_BYTES: usize = u16::MAX as usize;

pub fn send(frame: FrameKind, content: &[u8]) -> io::Result<()> {
    let [high, low] = u16::try_from(content.len()).map_err(io::Error::other)?.to_be_bytes();
    let mut out = io::stdout().lock();
    out.write_all(&[&[frame as u8, high, low], content].concat())?;
    out.flush()
}

#[derive(Default)]
pub struct SupervisorOutput {
    pub has_started: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub ending: Option<Ending>,
}

/// Reads frames until the pipe closes. Output past the limit is dropped, and reported to `overruns`.
pub fn listen(frames: impl Read, max_output_bytes: u64, overruns: &Sender<Limit>) -> SupervisorOutput {
    let (mut frames, mut output, mut room) =
        (BufReader::new(frames), SupervisorOutput::default(), max_output_bytes as usize);
    let (mut head, mut content) = ([0; 3], Vec::new());
    while frames.read_exact(&mut head).is_ok() {
        content.resize(u16::from_be_bytes([head[1], head[2]]).into(), 0);
        let Ok(Some(frame)) = frames.read_exact(&mut content).map(|()| FrameKind::from_repr(head[0])) else { break };
        let stream = match frame {
            FrameKind::Stdout => &mut output.stdout,
            FrameKind::Stderr => &mut output.stderr,
            FrameKind::Started => {
                output.has_started = true;
                continue;
            }
            FrameKind::Ended => {
                output.ending = serde_json::from_slice(&content).ok();
                continue;
            }
        };
        stream.extend(&content[..content.len().min(room)]);
        if content.len() > room {
            let _ = overruns.send(Limit::Output);
        }
        room = room.saturating_sub(content.len());
    }
    output
}
