//! Decides how long to listen to a stream of server-sent events, which may never end.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::markers::MarkerScanner;
use super::probe_request::Sought;
use crate::observation::Reason;
use crate::text::Name;

/// Most streams start with the current state, and a short one ends within this time and is then read whole.
const MIN_LISTENING: Duration = Duration::from_secs(1);

pub fn is_event_stream(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    content_type.get(..17).is_some_and(|start| start.eq_ignore_ascii_case(b"text/event-stream"))
}

/// Reads until the stream ends, until its outcome is known (`StreamOpen`), or for the time of `wait` (`Timeout`). `read`
/// must report the markers found so far after each chunk.
pub async fn listen(
    scanner: &MarkerScanner,
    sought: &Sought,
    wait: Option<f64>,
    read: impl AsyncFnOnce(&dyn Fn(&[usize])) -> Result<(), Reason>,
) -> Result<(), Reason> {
    let is_known = CancellationToken::new();
    let note = |found: &[usize]| {
        let is_seen = |marker: &Name| found.iter().any(|&index| scanner.name_of(index) == marker);
        // Without a declared wait, nothing says how long a marker that only another check withholds may take.
        let mut awaited = sought.required.iter().chain(sought.withheld.iter().filter(|_| wait.is_some()));
        if sought.excluded.iter().any(is_seen) || (sought.excluded.is_empty() && awaited.all(is_seen)) {
            is_known.cancel();
        }
    };
    note(&[]);
    tokio::select! {
        biased;
        _ = async { tokio::join!(sleep(MIN_LISTENING), is_known.cancelled()) } => Err(Reason::StreamOpen),
        () = sleep(Duration::from_secs_f64(wait.unwrap_or_default())), if wait.is_some() => Err(Reason::Timeout),
        ended = read(&note) => ended,
    }
}
