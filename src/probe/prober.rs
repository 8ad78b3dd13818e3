//! Sends one request, and turns the response into an observation.

use std::cell::{OnceCell, RefCell};
use std::pin::pin;
use std::time::{Duration, Instant};

use hyper::Response;
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use reqwest::header::{HeaderMap, LOCATION};
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::body::{Body, Keep};
use super::capture::captured;
use super::classify::Rules;
use super::event_stream::{is_event_stream, listen};
use super::fill::{Captured, CapturedValues, Filler, Place};
use super::json_outline::JsonOutline;
use super::list::read_as_a_list;
use super::markers::MarkerScanner;
use super::next_page;
use super::pager::Continuation;
use super::pool::Pool;
use super::probe_request::{Page, ProbeRequest, Sender};
use super::response::{Received, retry_after};
use super::sender_headers::SenderHeaders;
use super::session_state::SessionState;
use super::wire_request;
use crate::error::Result;
use crate::observation::{Channel, FieldReadings, Observation, Reason};
use crate::suite::{Captures, Fields, Secret, Session, Suite};

pub struct Prober<'s> {
    suite: &'s Suite,
    pool: Pool,
    sender_headers: SenderHeaders<'s>,
    sessions: Vec<RefCell<SessionState>>,
    scanner: MarkerScanner,
    records_digests: bool,
}

pub struct Outcome {
    pub observation: Observation,
    pub retry_after: Option<Duration>,
    /// One entry for each name in `ProbeRequest::extract`, if there was an answer.
    pub captured: CapturedValues,
    pub continuation: Option<Continuation>,
    pub kept: Option<Box<KeptAnswer>>,
}

/// An answer that stays in memory: for the next request of a login, or for `learn` to see how the target says no.
pub struct KeptAnswer {
    pub url: Url,
    pub redirect: Option<Url>,
    /// The header of that name, whatever the status.
    pub location: Option<String>,
    pub body: Vec<u8>,
}

impl Outcome {
    pub fn unanswered(reason: Reason) -> Self {
        Self {
            observation: Observation::unanswered(reason),
            retry_after: None,
            captured: CapturedValues::new(),
            continuation: None,
            kept: None,
        }
    }
}

/// What is known once the status line and headers have arrived.
struct Head {
    status: u16,
    location: Option<Url>,
    retry_after: Option<Duration>,
    markers: Vec<usize>,
    /// The URL and the headers, kept only when a session, a capture or the search for a next page needs them.
    headers: Option<(Url, HeaderMap)>,
}

impl<'s> Prober<'s> {
    pub fn new(suite: &'s Suite, may_record_digests: bool) -> Result<Self> {
        Ok(Self {
            suite,
            pool: Pool::new(suite)?,
            sender_headers: SenderHeaders::new(suite),
            sessions: suite.declaration.identities.values().map(|_| RefCell::default()).collect(),
            scanner: MarkerScanner::for_suite(suite),
            records_digests: may_record_digests && suite.declaration.target.digests,
        })
    }

    /// Returns the proxies that the environment sets for this suite's hosts.
    pub fn proxies(&self) -> impl Iterator<Item = &String> {
        self.pool.proxies.iter()
    }

    /// Drops the identity's cookies, captures and token.
    pub fn sign_out(&self, identity: usize) {
        self.sessions[identity].take();
    }

    pub fn sign_in(&self, identity: usize, bearer: Secret) {
        self.sessions[identity].borrow_mut().bearer = Some(bearer);
    }

    pub fn has_rotated(&self, identity: usize) -> bool {
        self.sessions[identity].borrow().rotation.count > 0
    }

    /// Returns the first of these captures that the identity's session lacks.
    pub fn missing_capture<'c>(
        &self,
        identity: usize,
        session: &Session,
        captures: &'c Captures,
    ) -> Option<&'c String> {
        let captured = self.sessions[identity].borrow().values_for(session, None).captured;
        captures.keys().find(|name| captured.get(*name).is_none_or(Option::is_none))
    }

    /// Fills in the fields that a login step puts into a page's form.
    pub fn login_fields(
        &self,
        identity: usize,
        session: &Session,
        fields: &Fields,
    ) -> std::result::Result<Vec<(String, String)>, Reason> {
        let captured = &self.sessions[identity].borrow().values_for(session, None).captured;
        let filler =
            Filler { values: &self.suite.values, captured, caller: Some(&self.suite.declaration.identities[identity]) };
        fields
            .iter()
            .map(|(name, value)| Ok((name.clone(), filler.text(value.as_written(), Place::Encoded)?)))
            .collect()
    }

    pub fn is_established(&self, identity: usize, session: &Session) -> bool {
        self.sessions[identity].borrow().values_for(session, None).is_established(session)
    }

    /// Sends the request once. A marker seen before a timeout or an interruption is still reported.
    pub async fn send(&self, probe: &ProbeRequest<'_>, interrupt: &CancellationToken) -> Outcome {
        let outgoing = {
            let state = probe.sender.identity().map(|identity| self.sessions[identity].borrow());
            wire_request::build(self.suite, &self.sender_headers, state.as_deref(), probe)
        };
        let outgoing = match outgoing {
            Ok(outgoing) => outgoing,
            Err(reason) => return Outcome::unanswered(reason),
        };
        let rotations =
            self.session_of(probe).map_or(0, |(identity, _)| self.sessions[identity].borrow().rotation.count);
        let rules = Rules::new(self.suite, probe.request);
        // A digest would let someone confirm a guess at a token or a captured value.
        let yields_secrets = probe.extract.is_some() || matches!(probe.sender, Sender::LoggingIn(..));
        let started = Instant::now();
        let (mut head, mut is_a_stream) = (None, false);
        let cap = self.suite.declaration.target.max_body_bytes;
        let mut body = Body::new(&self.scanner, cap, self.records_digests && !yields_secrets);
        let read = async |url: &Url, response: Response<Incoming>| {
            let may_have_more_pages = probe.page != Page::Unpaged && response.status().is_success();
            let keeps_headers =
                yields_secrets || probe.keeps_answer || may_have_more_pages || self.session_of(probe).is_some();
            let status = head.insert(self.head(url, &response, keeps_headers)).status;
            let is_needed = yields_secrets
                || probe.keeps_answer
                || reads_fields(probe)
                || probe.request.list.is_some()
                || rules.need_body(status);
            let keep = match may_have_more_pages {
                _ if is_needed => Keep::Yes,
                true => Keep::JsonOutline(JsonOutline::new(next_page::states_a_total(response.headers()))),
                false => Keep::No,
            };
            is_a_stream = is_event_stream(response.headers());
            if !is_a_stream {
                return body.read(response, keep, &|_| {}).await;
            }
            let read = async |on_chunk: &dyn Fn(&[usize])| body.read(response, keep, on_chunk).await;
            Box::pin(listen(&self.scanner, &(probe.sought)(), probe.request.wait_seconds, read)).await
        };
        // The future is large, and each wrapper that took it by value would hold a copy.
        let ended = {
            let exchange = pin!(self.pool.exchange(probe.sender.authenticated(), outgoing, read));
            // Unlike a sleep in `select!`, this fires even if the exchange uses up tokio's budget each time it is polled.
            match timeout_at((started + probe.timeout).into(), interrupt.run_until_cancelled(exchange)).await {
                Ok(ended) => ended.unwrap_or(Err(Reason::Interrupted)),
                Err(_) => Err(Reason::Timeout),
            }
        };
        let has_no_body =
            &*probe.request.method == "HEAD" || head.as_ref().is_some_and(|head| matches!(head.status, 204 | 304));
        let failure = match ended.and_then(|surplus| body.take_surplus(&surplus, has_no_body)).err() {
            // The user has said that whatever a stream has to show comes within `wait_seconds`.
            Some(Reason::Timeout) if is_a_stream => probe.request.wait_seconds.is_none().then_some(Reason::StreamOpen),
            failure => failure,
        };
        let duration_us = Some(started.elapsed().as_micros() as u64);
        let mut outcome = match head {
            Some(head) => self.read(probe, &rules, head, body, failure, rotations),
            None => Outcome::unanswered(failure.unwrap_or(Reason::Connection)),
        };
        outcome.observation.duration_us = duration_us;
        outcome
    }

    fn session_of(&self, probe: &ProbeRequest<'_>) -> Option<(usize, &Session)> {
        let identity = probe.sender.authenticated()?;
        Some((identity, self.suite.declaration.identities[identity].session()?))
    }

    fn head(&self, url: &Url, response: &Response<Incoming>, keep_headers: bool) -> Head {
        let headers = response.headers();
        let location = headers.get(LOCATION).filter(|_| response.status().is_redirection());
        Head {
            status: response.status().as_u16(),
            location: location.and_then(|to| url.join(&String::from_utf8_lossy(to.as_bytes())).ok()),
            retry_after: retry_after(headers),
            markers: self.scanner.in_headers(response.extensions().get().map_or(&[], ReasonPhrase::as_bytes), headers),
            headers: keep_headers.then(|| (url.clone(), headers.clone())),
        }
    }

    fn read(
        &self,
        probe: &ProbeRequest<'_>,
        rules: &Rules<'_>,
        head: Head,
        body: Body<'_>,
        failure: Option<Reason>,
        rotations_when_sent: u32,
    ) -> Outcome {
        let values = &self.suite.values;
        let (url, headers) = head.headers.unzip();
        let received = Received {
            status: head.status,
            location: head.location.as_ref(),
            url: url.as_ref(),
            headers: &headers.unwrap_or_default(),
            body: body.kept(),
            failure,
            json: OnceCell::new(),
        };
        if let Some(((identity, session), url)) = self.session_of(probe).zip(url.as_ref())
            && !self.sessions[identity].borrow().rotation.outranks(rotations_when_sent, head.status)
        {
            let login_step = if let Sender::LoggingIn(_, step) = probe.sender { Some(step) } else { None };
            self.sessions[identity].borrow_mut().update(session, url, &received, login_step, self.suite);
        }
        let reading = rules.read(&received);
        let caller = probe.sender.identity().map(|identity| &self.suite.declaration.identities[identity]);
        let filler = Filler { values, captured: probe.captured, caller };
        let fields =
            reads_fields(probe).then(|| received.fields(reading.access, probe.excluded_fields, probe.expected, filler));
        let (row_counts, continuation) = read_as_a_list(probe, &received, reading.access, filler);
        let fields = fields.flatten().map(|fields| Box::new(FieldReadings { rows: row_counts, ..fields }));
        let extracted = probe.extract.into_iter().flatten();
        let given_to = probe.sender.identity();
        let value_of = |capture| Some(Captured { given_to, ..captured(&received, capture, filler)? });
        let captured = extracted.map(|(name, capture)| (name.clone(), value_of(capture))).collect();
        let kept = url.clone().filter(|_| probe.keeps_answer || matches!(probe.sender, Sender::LoggingIn(..)));
        let location = || Some(received.headers.get(LOCATION)?.to_str().ok()?.to_owned());
        let kept = kept.map(|url| {
            Box::new(KeptAnswer {
                url,
                redirect: head.location.clone(),
                location: location(),
                body: body.kept().into(),
            })
        });
        let mut sightings = self.scanner.sightings(body.markers(), Channel::Body);
        let in_headers = [head.markers, self.scanner.in_headers(&[], &body.trailers)].concat();
        sightings.extend(self.scanner.sightings(in_headers, Channel::Header));
        let observation = Observation {
            status: Some(head.status),
            access: reading.access,
            reason: reading.reason,
            matched_rule: reading.matched_rule,
            duration_us: None,
            size: Some(body.size()),
            sha256: body.digest().filter(|_| failure.is_none()),
            scan_complete: failure.is_none(),
            sightings,
            fields,
        };
        Outcome { observation, retry_after: head.retry_after, captured, continuation, kept }
    }
}

fn reads_fields(probe: &ProbeRequest<'_>) -> bool {
    !probe.excluded_fields.is_empty()
        || probe.expected.is_some_and(|expected| !expected.contains_fields.is_empty())
        || probe.request.list.as_ref().is_some_and(|list| !list.each.is_empty())
}
