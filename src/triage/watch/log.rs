//! Reads what the watchers wrote.

use serde::Deserialize;

use crate::triage::stack::trace::Place;

const MAX_RAISED: usize = 100;
/// The compiler makes these to set up a C++ library's globals, whether or not anything calls the library.
const INITIALISERS: [&str; 2] = ["_GLOBAL__", "__static_initialization"];

#[derive(Default)]
pub struct Log {
    /// Whether a watcher ran and missed nothing. What a log holds is true even if it is not whole.
    pub is_whole: bool,
    /// The functions that were called, other than while Python or Node loaded a module.
    pub called: Vec<Place>,
    pub raised: Vec<Raised>,
}

/// An exception of a claimed type.
#[derive(Deserialize)]
pub struct Raised {
    pub heading: String,
    /// Innermost first.
    pub places: Vec<Place>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Started,
    Lost,
    Called(Place),
    Raised(Raised),
}

impl Log {
    /// `records` has a line of JSON for each record of Python and Node. `named` is the output of names.sh.
    pub fn parse(records: &str, named: &str) -> Self {
        let (mut log, mut has_started, mut is_lost) = (Self::default(), !named.is_empty(), false);
        for record in records.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match record {
                Record::Started => has_started = true,
                Record::Called(place) => log.called.push(place),
                Record::Raised(raised) if log.raised.len() < MAX_RAISED => log.raised.push(raised),
                Record::Lost | Record::Raised(_) => is_lost = true,
            }
        }
        let pairs = named.lines().step_by(2).zip(named.lines().skip(1).step_by(2));
        for (function, place) in pairs.filter(|(name, _)| !INITIALISERS.iter().any(|start| name.starts_with(start))) {
            let path = place.rsplit_once(':').map_or(place, |(path, _)| path);
            log.called.push(Place { function: function.to_owned(), path: path.to_owned(), ..Place::default() });
        }
        Self { is_whole: has_started && !is_lost, ..log }
    }
}
