//! Moves the runs of an export in time, following docs/ledger.md, since no test can wait for a year of history.

use std::io::Write;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

const COLUMNS: &str = "kind at role subject identity stands_for occasion method path request_version attempt status \
    access reason matched_rule duration_us size sha256 scan_complete sightings fields detail document";

#[derive(Clone)]
pub struct Run {
    pub run_id: String,
    pub events: Vec<Map<String, Value>>,
}

/// The runs of an export, and the documents that they refer to.
pub struct Export {
    pub runs: Vec<Run>,
    documents: Vec<String>,
}

impl Export {
    pub fn read(text: &str) -> Self {
        let mut export = Self { runs: Vec::new(), documents: Vec::new() };
        for line in text.lines().map(|line| serde_json::from_str::<Map<String, Value>>(line).unwrap()) {
            if line.contains_key("last_hash") {
                export.runs.push(Run { run_id: line["run_id"].as_str().unwrap().to_owned(), events: Vec::new() });
            } else if let Some(json) = line.get("json") {
                export.documents.push(json.as_str().unwrap().to_owned());
            } else if line.contains_key("kind") {
                export.runs.last_mut().unwrap().events.push(line);
            }
        }
        export
    }

    /// An export of these runs, which may refer to this one's documents.
    pub fn write(&self, runs: impl IntoIterator<Item = Run>, out: &mut impl Write) {
        let mut unwritten: Vec<(Value, &String)> =
            self.documents.iter().map(|json| (hex::encode(Sha256::digest(json)).into(), json)).collect();
        let mut line = |object: &dyn std::fmt::Display| writeln!(out, "{object}").unwrap();
        line(&json!({"format": "veridor-ledger-export", "schema_version": 1}));
        let (mut run_count, mut event_count) = (0, 0);
        for run in runs {
            line(&json!({"run_id": run.run_id, "events": run.events.len(), "last_hash": run.last_hash()}));
            (run_count, event_count) = (run_count + 1, event_count + run.events.len());
            for event in run.events {
                for (_, json) in unwritten.extract_if(.., |(digest, _)| event.get("document") == Some(digest)) {
                    line(&json!({"json": json}));
                }
                line(&Value::Object(event));
            }
        }
        line(&json!({"runs": run_count, "events": event_count}));
    }
}

impl Run {
    /// A copy that started so many hours ago, with these keys of its start replaced.
    pub fn moved(&self, hours_ago: f64, start: &Value) -> Self {
        let now = chrono::Utc::now();
        let started = now - chrono::Duration::milliseconds((hours_ago * 3_600_000.0) as i64);
        let run_id = format!("{}-{}", started.format("%Y%m%dT%H%M%SZ"), &self.run_id[self.run_id.len() - 6..]);
        let shift = started.timestamp_millis() - self.events[0]["at"].as_i64().unwrap();
        let mut events = self.events.clone();
        for event in &mut events {
            (event["run_id"], event["at"]) = (json!(run_id), json!(event["at"].as_i64().unwrap() + shift));
        }
        let mut detail: Map<String, Value> = serde_json::from_str(events[0]["detail"].as_str().unwrap()).unwrap();
        detail["run_id"] = json!(run_id);
        detail.extend(start.as_object().cloned().unwrap_or_default());
        events[0]["detail"] = json!(Value::Object(detail).to_string());
        Self { run_id, events }
    }

    fn last_hash(&self) -> String {
        let link = |before: [u8; 32], event: &Map<String, Value>| {
            let mut hasher = Sha256::new_with_prefix("veridor-event-1").chain_update(before);
            for (name, value) in COLUMNS.split_whitespace().filter_map(|name| Some((name, event.get(name)?))) {
                let (tag, bytes) = match value.as_str() {
                    Some(digest) if name == "sha256" || name == "document" => (b'b', hex::decode(digest).unwrap()),
                    Some(text) => (b't', text.into()),
                    None => (b'i', value.as_i64().unwrap().to_be_bytes().into()),
                };
                [name.as_bytes(), &[0, tag], &(bytes.len() as u32).to_be_bytes(), &bytes]
                    .iter()
                    .for_each(|part| hasher.update(part));
            }
            hasher.finalize().into()
        };
        let hash = self.events.iter().fold([0; 32], link);
        hex::encode(&hash[..if self.events[self.events.len() - 1]["kind"] == "probe" { 8 } else { 32 }])
    }
}
