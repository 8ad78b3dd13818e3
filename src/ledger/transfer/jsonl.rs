//! Reads an export. Each run is checked against its hash chain, and the totals against the export's last line.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};

use rusqlite::types::ValueRef;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{FORMAT, VERSION};
use crate::error::{Error, Result};
use crate::fs::MIB;
use crate::ledger::Tally;
use crate::ledger::chain::Chain;
use crate::ledger::event::{COLUMNS, DOCUMENT, Field, Fields, Storage, starts};
use crate::ledger::snapshot::{Item, Receiver};

const MAX_LINE_LENGTH: u64 = 1024 * MIB;
const NOT_AN_EXPORT: &str = "this is not a ledger's file or an export of one";
const EDITED: &str = "this line is not as it was exported";
const CUT_SHORT: &str = "the export is cut short here";

type Object<'l> = BTreeMap<&'l str, &'l RawValue>;

enum Fault {
    InFile(Cow<'static, str>),
    Other(Error),
}

impl From<&'static str> for Fault {
    fn from(cause: &'static str) -> Self {
        Self::InFile(cause.into())
    }
}

pub fn stream_runs(source: impl Read, name: &str, receive: Receiver<'_>) -> Result<()> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut source = BufReader::with_capacity(256 * 1024, decoded);
    let (mut reader, mut line, mut number) = (Reader::default(), Vec::new(), 0);
    let outcome = loop {
        line.clear();
        let step = match source.by_ref().take(MAX_LINE_LENGTH).read_until(b'\n', &mut line) {
            Ok(0) => break reader.finish(),
            // Each export that was joined to another may bring its own byte order mark.
            Ok(_) => reader.line(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line), receive),
            Err(error) => Err(Fault::Other(Error::new(
                format!("cannot read {name}: {error}"),
                "check the path and its permissions",
            ))),
        };
        number += 1;
        if step.is_err() {
            break step;
        }
    };
    outcome.map_err(|fault| match fault {
        Fault::InFile(cause) => Error::new(
            format!("{name}:{}: {cause}", number.max(1)),
            "nothing was imported; name a ledger.db by its path, or pass a whole and unedited file from `veridor ledger export`",
        ),
        Fault::Other(error) => error,
    })
}

/// The state of reading one file, which may hold several exports joined with `cat`.
#[derive(Default)]
struct Reader {
    whole_exports: usize,
    /// The runs and events read so far in the current export, or `None` between exports.
    tally: Option<Tally>,
    run: Option<CurrentRun>,
    /// Maps each document's digest to whether an event has referred to it yet.
    documents: HashMap<[u8; 32], bool>,
}

struct CurrentRun {
    run_id: String,
    events: i64,
    last_hash: Vec<u8>,
    position: i64,
    chain: Chain,
}

impl Reader {
    fn line(&mut self, line: &[u8], receive: Receiver<'_>) -> std::result::Result<(), Fault> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let object = serde_json::from_slice::<Object<'_>>(line);
        let Some(tally) = &mut self.tally else { return self.first_line(&object.unwrap_or_default()) };
        let object = object.map_err(|error| if error.is_eof() { CUT_SHORT } else { EDITED })?;
        let keys: Vec<&str> = object.keys().copied().take(4).collect();
        match (&mut self.run, &keys[..]) {
            (_, ["format", "schema_version"]) => Err(CUT_SHORT.into()),
            (Some(_), ["json"]) => {
                let json = text(object["json"]).ok_or(EDITED)?;
                if self.documents.insert(Sha256::digest(&*json).into(), false).is_some() {
                    return Err(EDITED.into());
                }
                receive(Item::Document(json.as_bytes())).map_err(Fault::Other)
            }
            (Some(run), _) if object.contains_key("kind") => {
                run.event(&object, &mut self.documents, receive)?;
                tally.events += 1;
                self.run.take_if(|run| run.position == run.events);
                Ok(())
            }
            (Some(run), _) => Err(Fault::InFile(
                format!("run {} lacks {} of its events", run.run_id, run.events - run.position).into(),
            )),
            (None, ["events", "last_hash", "run_id"]) => {
                let CurrentRun { run_id, events, last_hash, .. } =
                    self.run.insert(CurrentRun::read(&object).ok_or(EDITED)?);
                tally.runs += 1;
                receive(Item::Run { run_id, events: *events, last_hash }).map_err(Fault::Other)
            }
            (None, ["events", "runs"]) => {
                let counts = ["runs", "events"].map(|key| object[key].get().parse().ok());
                if counts != [Some(tally.runs), Some(tally.events)] || self.documents.values().any(|is_used| !is_used) {
                    return Err(
                        "the last line's counts do not fit what is before it: a run was added or taken out".into()
                    );
                }
                *self = Self { whole_exports: self.whole_exports + 1, ..Self::default() };
                Ok(())
            }
            (None, _) => Err(EDITED.into()),
        }
    }

    fn first_line(&mut self, object: &Object<'_>) -> std::result::Result<(), Fault> {
        if object.get("format").and_then(|format| text(format)).as_deref() != Some(FORMAT) {
            return Err(
                if self.whole_exports == 0 { NOT_AN_EXPORT } else { "this follows the export's last line" }.into()
            );
        }
        match object.get("schema_version").and_then(|version| version.get().parse::<i64>().ok()) {
            Some(1..=VERSION) if object.len() == 2 => self.tally = Some(Tally::default()),
            Some(version) if version > VERSION => {
                return Err(Fault::Other(Error::new("a newer veridor wrote this export", "upgrade veridor")));
            }
            _ => return Err(EDITED.into()),
        }
        Ok(())
    }

    fn finish(&self) -> std::result::Result<(), Fault> {
        match (self.tally, self.whole_exports) {
            (Some(_), _) => Err(CUT_SHORT.into()),
            (None, 0) => Err("the file is empty".into()),
            (None, _) => Ok(()),
        }
    }
}

impl CurrentRun {
    fn read(object: &Object<'_>) -> Option<Self> {
        Some(Self {
            run_id: text(object["run_id"])?.into_owned(),
            events: object["events"].get().parse().ok().filter(|events| (1..1 << 32).contains(events))?,
            last_hash: hex::decode(&*text(object["last_hash"])?).ok()?,
            position: 0,
            chain: Chain::default(),
        })
    }

    fn event(
        &mut self,
        object: &Object<'_>,
        documents: &mut HashMap<[u8; 32], bool>,
        receive: Receiver<'_>,
    ) -> std::result::Result<(), Fault> {
        let mut digests = [[0; 32]; 2];
        let fields = fields(object, &mut digests).ok_or(EDITED)?;
        let content = fields.each_ref().map(Field::as_value);
        let is_of_run =
            object.get("run_id").and_then(|run_id| text(run_id)).is_some_and(|run_id| run_id == self.run_id);
        let known_keys = content.iter().filter(|value| **value != ValueRef::Null).count() + 1;
        if !is_of_run || known_keys != object.len() || (self.position == 0) != starts(&content, &self.run_id) {
            return Err(EDITED.into());
        }
        if let ValueRef::Blob(digest) = content[DOCUMENT] {
            *documents.get_mut(digest).ok_or("the document that this event refers to is missing or was edited")? = true;
        }
        self.position += 1;
        let hash = self.chain.link(&content);
        if self.position == self.events && hash != self.last_hash {
            return Err(Fault::InFile(
                format!("run {}, which ends here, was edited: its hash does not fit", self.run_id).into(),
            ));
        }
        receive(Item::Event { content: &content, hash }).map_err(Fault::Other)
    }
}

/// Reads an event's columns from its line. `digests` is the storage that the two binary columns borrow.
fn fields<'f>(object: &Object<'f>, digests: &'f mut [[u8; 32]; 2]) -> Option<Fields<'f>> {
    let mut fields = COLUMNS.map(|_| Field::Absent);
    let mut free_digests = digests.iter_mut();
    for (field, (name, storage)) in fields.iter_mut().zip(COLUMNS) {
        let Some(value) = object.get(name) else { continue };
        *field = match (text(value), storage) {
            (Some(hex), _) if name == "sha256" || storage == Storage::Document => {
                let digest = free_digests.next()?;
                hex::decode_to_slice(&*hex, digest).ok()?;
                Field::Bytes(digest)
            }
            (Some(text), _) => Field::Text(text),
            (None, Storage::Inline) => Field::Integer(value.get().parse().ok()?),
            (None, _) => return None,
        };
    }
    Some(fields)
}

fn text(value: &RawValue) -> Option<Cow<'_, str>> {
    match value.get().strip_prefix('"')?.strip_suffix('"')? {
        escaped if escaped.contains('\\') => serde_json::from_str::<String>(value.get()).ok().map(Cow::Owned),
        plain => Some(Cow::Borrowed(plain)),
    }
}
