//! What Veridor and its supervisor say to each other. A step holds neither end, so it cannot forge its own ending.

use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc::Sender;

use serde::{Deserialize, Serialize};
use strum::FromRepr;

use crate::triage::sandbox::{Ending, Job, Limit};

/// One line of JSON on the supervisor's standard input.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub directory: String,
    pub largest_file: u64,
}

/// The first byte of a frame on its standard output. A length of two bytes follows, and then the content.
#[derive(Clone, Copy, FromRepr)]
#[repr(u8)]
pub enum Frame {
    Started,
    Stdout,
    Stderr,
    Ended,
}

pub const MAX_CONTENT_LENGTH: usize = u16::MAX as usize;

pub fn send(frame: Frame, content: &[u8]) -> io::Result<()> {
    let [high, low] = u16::try_from(content.len()).map_err(io::Error::other)?.to_be_bytes();
    let mut out = io::stdout().lock();
    out.write_all(&[&[frame as u8, high, low], content].concat())?;
    out.flush()
}

#[derive(Default)]
pub struct Heard {
    pub has_started: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub ending: Option<Ending>,
}

/// Reads to the end, and drops the output that is past the limit.
pub fn listen(frames: impl Read, most_output: u64, overruns: &Sender<Limit>) -> Heard {
    let (mut frames, mut heard, mut room) = (BufReader::new(frames), Heard::default(), most_output as usize);
    let (mut head, mut content) = ([0; 3], Vec::new());
    while frames.read_exact(&mut head).is_ok() {
        content.resize(u16::from_be_bytes([head[1], head[2]]).into(), 0);
        let Ok(Some(frame)) = frames.read_exact(&mut content).map(|()| Frame::from_repr(head[0])) else { break };
        let stream = match frame {
            Frame::Stdout => &mut heard.stdout,
            Frame::Stderr => &mut heard.stderr,
            Frame::Started => {
                heard.has_started = true;
                continue;
            }
            Frame::Ended => {
                heard.ending = serde_json::from_slice(&content).ok();
                continue;
            }
        };
        stream.extend(&content[..content.len().min(room)]);
        if content.len() > room {
            let _ = overruns.send(Limit::Output);
        }
        room = room.saturating_sub(content.len());
    }
    heard
}
