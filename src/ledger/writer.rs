//! Appends a run's events from one thread, while the run goes on.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use rusqlite::Connection;

use super::appender::Appender;
use super::error::failure;
use super::event::ProbeEvent;
use super::run::{RunState, Seal, Start, Started};
use super::{Event, Record, RowResult, open};
use crate::error::Result;
use crate::exit::Exit;

/// With the time to write a batch, this keeps what `kill -9` can lose under 250 ms. The end of a run waits for the last
/// batch, so a short interval also ends it sooner.
const BATCH_INTERVAL: Duration = Duration::from_millis(20);
const MAX_BATCH_EVENTS: usize = 4_096;
/// With few cores, the writer takes one from the sender or from a local target, and every request under way waits for it.
/// So it offers its core again after this many events.
const EVENTS_BETWEEN_YIELDS: usize = 16;

enum Entry {
    Probe(ProbeEvent),
    Record(Record),
}

#[allow(clippy::large_enum_variant, reason = "nearly every message is a probe, which boxing would allocate")]
enum Message {
    Append(i64, Entry),
    /// The writer thread replies once all earlier messages are stored.
    Flush(Sender<()>),
}

pub struct RunWriter {
    run_id: String,
    started_at: i64,
    /// How far the run's start time was moved forward, so that it comes after the ledger's newest run.
    pub ahead_of_the_clock: Duration,
    /// Event times are measured from this instant, so they never run backwards when the system clock does.
    clock: Instant,
    messages: Sender<Message>,
    thread: Option<JoinHandle<Result<()>>>,
}

/// The writer thread has ended on an error, which `RunWriter::flush` reports.
pub struct AppendFailed;

impl RunWriter {
    /// Stores the start event and the opening records before it returns. If the ledger cannot be written, the run
    /// therefore fails before it sends anything.
    pub fn start(path: &Path, start: &Start, opening: Vec<Record>) -> Result<Self> {
        Self::start_with_listener(path, start, opening, drop)
    }

    /// Like `start`. The writer thread hands each probe to `on_stored` once it is committed, in the ledger's order.
    /// `opening` is read only once the ledger is open.
    pub fn start_with_listener(
        path: &Path,
        start: &Start,
        opening: impl IntoIterator<Item = Record>,
        on_stored: impl FnMut(ProbeEvent) + Send + 'static,
    ) -> Result<Self> {
        let connection = open::for_appending(path)?;
        let (clock_time, newest) = (Utc::now(), newest_start(&connection).map_err(|error| failure(path, &error))?);
        // History is ordered by time. If the clock stepped back and runs were stored out of order, a boundary that
        // opened would seem to have closed.
        let now = newest.map_or(clock_time, |newest| clock_time.max(newest + TimeDelta::milliseconds(1)));
        let run_id = format!("{}-{}", now.format("%Y%m%dT%H%M%SZ"), hex::encode(rand::random::<[u8; 3]>()));
        let appender = Appender::new(run_id.clone(), now.timestamp_millis());
        let (messages, inbox) = mpsc::channel();
        let path = path.to_owned();
        let thread = thread::spawn(move || {
            write_batches(connection, appender, &inbox, on_stored).map_err(|error| failure(&path, &error))
        });
        let mut writer = Self {
            run_id,
            ahead_of_the_clock: (now - clock_time).to_std().unwrap_or_default(),
            started_at: now.timestamp_millis(),
            clock: Instant::now(),
            messages,
            thread: Some(thread),
        };
        let started = Started { run_id: &writer.run_id, version: env!("CARGO_PKG_VERSION"), start };
        for record in [Record::of(&started)].into_iter().chain(opening) {
            let _ = writer.messages.send(Message::Append(writer.started_at, Entry::Record(record)));
        }
        writer.flush()?;
        Ok(writer)
    }

    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    pub fn probe(&self, event: ProbeEvent) -> std::result::Result<(), AppendFailed> {
        self.append(Entry::Probe(event))
    }

    /// Queues an event. A failure to store it is reported by the next `flush` or by `seal`.
    pub fn record(&self, event: &impl Event) {
        let _ = self.append(Entry::Record(Record::of(event)));
    }

    /// Waits until everything appended so far can be read back.
    pub fn flush(&mut self) -> Result<()> {
        let (reply, stored) = mpsc::channel();
        let _ = self.messages.send(Message::Flush(reply));
        self.thread.iter().for_each(|thread| thread.thread().unpark());
        match stored.recv() {
            Ok(()) => Ok(()),
            Err(_) => self.thread.take().map_or(Ok(()), join),
        }
    }

    pub fn seal(self, state: RunState, exit_code: Exit) -> Result<()> {
        self.record(&Seal { state, exit_code });
        drop(self.messages);
        self.thread.map_or(Ok(()), join)
    }

    fn append(&self, event: Entry) -> std::result::Result<(), AppendFailed> {
        let at = self.started_at + self.clock.elapsed().as_millis() as i64;
        self.messages.send(Message::Append(at, event)).map_err(|_| AppendFailed)
    }
}

fn newest_start(connection: &Connection) -> RowResult<Option<DateTime<Utc>>> {
    let newest: Option<i64> = connection.query_row("SELECT max(started_at) FROM run_index", [], |row| row.get(0))?;
    Ok(newest.and_then(DateTime::from_timestamp_millis))
}

fn join(thread: JoinHandle<Result<()>>) -> Result<()> {
    thread.thread().unpark();
    thread.join().expect("a panic ends the process")
}

/// The writer thread's loop. It sleeps between batches instead of waiting on the channel, so that sending a probe never
/// pays for waking the thread.
fn write_batches(
    mut connection: Connection,
    mut appender: Appender,
    inbox: &Receiver<Message>,
    mut on_stored: impl FnMut(ProbeEvent),
) -> RowResult<()> {
    let mut batch = Vec::new();
    loop {
        let batch_end = loop {
            match inbox.try_recv() {
                Ok(Message::Append(at, event)) => batch.push((at, event)),
                other => break Some(other),
            }
            if batch.len() == MAX_BATCH_EVENTS {
                break None;
            }
        };
        if !batch.is_empty() {
            // It does not yield once it is behind, or when somebody waits for it.
            let (started, has_time) = (Instant::now(), matches!(batch_end, Some(Err(TryRecvError::Empty))));
            let fields = (1..).zip(&batch).map(|(number, (at, event))| {
                if has_time && number % EVENTS_BETWEEN_YIELDS == 0 && started.elapsed() < BATCH_INTERVAL {
                    thread::yield_now();
                }
                match event {
                    Entry::Probe(probe) => probe.fields(*at),
                    Entry::Record(record) => record.fields(*at),
                }
            });
            appender.append(&mut connection, fields)?;
            for (_, event) in batch.drain(..) {
                if let Entry::Probe(probe) = event {
                    on_stored(probe);
                }
            }
        }
        match batch_end {
            Some(Ok(Message::Flush(reply))) => {
                let _ = reply.send(());
                // A large run is now being judged, and its seal then has little left to wait for.
                if appender.events > MAX_BATCH_EVENTS as i64 {
                    open::checkpoint(&connection)?;
                }
            }
            Some(Err(TryRecvError::Empty)) => thread::park_timeout(BATCH_INTERVAL),
            Some(Err(TryRecvError::Disconnected)) => return open::checkpoint(&connection),
            Some(Ok(Message::Append(..))) | None => {}
        }
    }
}
