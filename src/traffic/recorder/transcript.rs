//! What the recorder has seen so far. Bodies are held as they were sent, and are decoded when the recording ends.

use std::sync::{Mutex, MutexGuard};

use hyper::HeaderMap;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::probe::{codings, decode};
use crate::traffic::content::{is_kept, media_type};
use crate::traffic::exchange::{Exchange, Headers, Payload, Recording};
use crate::traffic::limits::{MAX_BODY_BYTES, Usage};
use crate::traffic::payload;

#[derive(Default)]
pub struct Transcript {
    state: Mutex<State>,
    /// Cancelled when the recording passes a limit.
    pub is_full: CancellationToken,
}

#[derive(Default)]
pub struct State {
    /// In the order of their start.
    pub requests: Vec<Forwarded>,
    pub refused_writes: usize,
    pub unanswered: usize,
    usage: Usage,
    passed_limit: Option<Error>,
}

#[derive(Default)]
pub struct Forwarded {
    pub method: String,
    /// `None` for a request outside the base URL's path.
    pub path: Option<String>,
    pub is_asset: bool,
    pub request: Message,
    pub answer: Message,
    pub status: u16,
    pub seconds: f64,
}

#[derive(Default)]
pub struct Message {
    pub headers: Headers,
    codings: Vec<String>,
    /// `None` if the body is not wanted, or is too large.
    pub bytes: Option<Vec<u8>>,
    is_whole: bool,
}

#[derive(Clone, Copy)]
pub enum Side {
    Request,
    Answer,
}

impl Transcript {
    pub fn new(usage: Usage) -> Self {
        Self { state: Mutex::new(State { usage, ..Default::default() }), ..Default::default() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the process")
    }

    /// Returns the request's index. Past a limit, its bodies are no longer copied.
    pub fn add(&self, request: Forwarded) -> usize {
        let mut state = self.lock();
        let within_limits = state.usage.add_request();
        self.note(&mut state, within_limits);
        state.requests.push(request);
        state.requests.len() - 1
    }

    pub fn copy(&self, index: usize, side: Side, chunk: &[u8], is_last: bool) {
        let state = &mut *self.lock();
        let forwarded = &mut state.requests[index];
        let message = match side {
            Side::Request => &mut forwarded.request,
            Side::Answer => &mut forwarded.answer,
        };
        message.is_whole |= is_last;
        let Some(bytes) = &mut message.bytes else { return };
        if (bytes.len() + chunk.len()) as u64 > MAX_BODY_BYTES || self.is_full.is_cancelled() {
            state.usage.remove_bytes(bytes.len());
            message.bytes = None;
        } else {
            bytes.extend_from_slice(chunk);
            let within_limits = state.usage.add_bytes(chunk.len());
            self.note(state, within_limits);
        }
    }

    fn note(&self, state: &mut State, within_limits: Result<()>) {
        if let Err(error) = within_limits {
            state.passed_limit.get_or_insert(error);
            self.is_full.cancel();
        }
    }
}

impl State {
    pub fn check_limits(&mut self) -> Result<()> {
        self.passed_limit.take().map_or(Ok(()), Err)
    }

    pub async fn append_to(mut self, recording: &mut Recording) -> Result<()> {
        for Forwarded { method, path, is_asset, mut request, mut answer, status, seconds } in self.requests {
            let Some(path) = path else {
                recording.elsewhere += 1;
                continue;
            };
            if is_asset {
                recording.assets += 1;
                continue;
            }
            let sent = request.decoded(&mut self.usage).await?;
            let payload = sent.map_or(Payload::Unreadable, |bytes| payload::parse(&request.headers, bytes));
            let body =
                answer.decoded(&mut self.usage).await?.filter(|body| is_kept(&media_type(&answer.headers), body));
            let (request_headers, headers) = (request.headers, answer.headers);
            recording.exchanges.push(Exchange {
                method,
                path,
                request_headers,
                payload,
                status,
                headers,
                body,
                seconds,
            });
        }
        Ok(())
    }
}

impl Message {
    /// Starts a message whose body is not copied.
    pub fn new(headers: &HeaderMap) -> Self {
        let texts =
            headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
        Self { headers: texts.collect(), codings: codings(headers), bytes: None, is_whole: false }
    }

    async fn decoded(&mut self, usage: &mut Usage) -> Result<Option<Vec<u8>>> {
        let Some(received) = self.bytes.take().filter(|_| self.is_whole) else { return Ok(None) };
        usage.remove_bytes(received.len());
        let decoded = decode(received, &self.codings, MAX_BODY_BYTES).await;
        usage.add_bytes(decoded.as_ref().map_or(0, Vec::len))?;
        Ok(decoded)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_body_is_kept_decoded_if_it_arrived_whole_and_is_not_too_large() {
        let gzip = |bytes: &[u8]| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        };
        let too_large = vec![b' '; MAX_BODY_BYTES as usize + 1];
        for (coding, sent, is_whole, kept) in [
            ("identity", b"[1]".to_vec(), true, Some(&b"[1]"[..])),
            ("gzip", gzip(b"[1]"), true, Some(b"[1]")),
            ("gzip", b"[1]".to_vec(), true, None),
            ("identity", b"[1".to_vec(), false, None),
            ("gzip", gzip(&too_large), true, None),
            ("identity", too_large, true, None),
        ] {
            let headers = [("content-type", "application/json"), ("content-encoding", coding)];
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let answer = Message { bytes: Some(Vec::new()), ..Message::new(&headers) };
            let (transcript, mut recording) = (Transcript::default(), Recording::default());
            let index = transcript.add(Forwarded { path: Some("/".to_owned()), answer, ..Default::default() });
            transcript.copy(index, Side::Answer, &sent[..1], false);
            transcript.copy(index, Side::Answer, &sent[1..], is_whole);
            let state = std::mem::take(&mut *transcript.lock());
            crate::runtime::start().unwrap().block_on(state.append_to(&mut recording)).unwrap();
            assert!(recording.exchanges[0].body.as_deref() == kept, "{coding}, {} bytes", sent.len());
        }
    }
}
