//! Sends the steps of a session's login, with the redirects and forms that they lead to.

use url::Url;

use super::login_attempt::{Attempt, Failure};
use crate::observation::Observation;
use crate::probe::{CapturedValues, KeptAnswer, Outcome, ProbeRequest, Sender, Submission, submission};
use crate::suite::credential::is_harmless_header;
use crate::suite::{Established, Fields, LoginStep, Part, Payload, Request, Session, Template};

const MAX_REDIRECTS: usize = 20;
const ELSEWHERE: &str = "an origin that is neither the target's nor among the session's `providers`";

pub async fn log_in(attempt: &Attempt<'_>, session: &Session) -> Result<(), Failure> {
    let (prober, identity) = (attempt.dispatcher.prober, attempt.identity);
    let mut page = None;
    for (index, step) in session.steps.iter().enumerate() {
        page = StepSender { attempt, session, step, index }.send(page).await?;
    }
    let lacking = match (prober.missing_capture(identity, session, &session.capture), &session.establishes) {
        (Some(name), _) => format!("no value to capture as `{name}`"),
        _ if prober.is_established(identity, session) => return Ok(()),
        (_, Some(Established::Cookie(name))) => format!("no cookie named `{name}`"),
        (_, Some(Established::Capture(name))) => format!("no captured `{name}`"),
        (_, None) => "no cookie".to_owned(),
    };
    Err(Failure::Refused(format!("after step {}, the last, there is {lacking}", session.steps.len())))
}

struct StepSender<'s> {
    attempt: &'s Attempt<'s>,
    session: &'s Session,
    step: &'s LoginStep,
    index: usize,
}

impl StepSender<'_> {
    /// Sends the step and follows its redirects. Returns the page at which it ends.
    async fn send(&self, last_page: Option<Box<KeptAnswer>>) -> Result<Option<Box<KeptAnswer>>, Failure> {
        let (mut request, mut led_to) = match last_page.filter(|_| self.step.submits) {
            Some(page) => self.form_on(&page)?,
            None => (self.step.request.clone(), None),
        };
        for _ in 0..=MAX_REDIRECTS {
            let Outcome { observation: answer, kept: page, .. } = self.send_one(&request, led_to.as_ref()).await?;
            let Some(fault) = self.fault_in(&answer) else { return Ok(page) };
            let redirect =
                page.and_then(|page| Some((page.url, page.redirect?))).filter(|_| self.session.follow_redirects);
            let Some((from, to)) = redirect else {
                let is_last = self.index + 1 == self.session.steps.len();
                return Err(Failure::of(answer.status.filter(|_| is_last), self.describe(&fault)));
            };
            request = self.redirected(request, answer.status, &from, &to)?;
            led_to = Some(to);
        }
        Err(self.failure(&format!("was redirected more than {MAX_REDIRECTS} times")))
    }

    async fn send_one(&self, request: &Request, led_to: Option<&Url>) -> Result<Outcome, Failure> {
        let (sender, no_captures) = (Sender::LoggingIn(self.attempt.identity, self.index), CapturedValues::new());
        let probe = ProbeRequest { led_to, ..self.attempt.dispatcher.probe(request, sender, &no_captures) };
        // An address that the target chose, or a value in the request, may be a code that works only once.
        let has_values = request.parts().iter().any(|part| !matches!(part, Part::Literal(_)));
        self.attempt.send(self.index, &self.step.request, probe, led_to.is_some() || has_values).await
    }

    /// Says what the step still lacks after this answer, or returns `None` if it is done.
    fn fault_in(&self, answer: &Observation) -> Option<String> {
        if !answer.status.is_some_and(|status| self.step.expect_status.contains(&status)) {
            let expected: Vec<String> = self.step.expect_status.iter().map(u16::to_string).collect();
            let got = answer.status.filter(|_| answer.reason.is_none()).map_or(answer.to_string(), |it| it.to_string());
            return Some(format!("expected {} and got {got}", expected.join(" or ")));
        }
        let missing =
            self.attempt.dispatcher.prober.missing_capture(self.attempt.identity, self.session, &self.step.capture);
        missing.map(|name| format!("found no value to capture as `{name}`"))
    }

    /// Returns the request that the page's form sends, and where to.
    fn form_on(&self, page: &KeptAnswer) -> Result<(Request, Option<Url>), Failure> {
        let Some(Payload::Form(given)) = self.step.request.payload.as_deref() else {
            unreachable!("`submit` is a form")
        };
        let prober = self.attempt.dispatcher.prober;
        let filled = prober.login_fields(self.attempt.identity, self.session, given);
        let filled = filled.map_err(|reason| self.failure(&format!("was {}", reason.explanation())))?;
        let Some(Submission { is_get, mut action, fields }) = submission(&page.body, &page.url, filled) else {
            let names = Vec::from_iter(given.keys().map(|name| format!("`{name}`"))).join(" or ");
            let with = if names.is_empty() { names } else { format!(" with a field {names}") };
            return Err(self.failure(&format!("found no form{with} on the last page")));
        };
        if !self.may_go_to(&action) {
            return Err(self.failure(&format!("found a form that posts to {ELSEWHERE}")));
        }
        // Many providers check these two headers against forged requests.
        let origin = page.url.origin().ascii_serialization();
        let is_same_origin = action.origin() == page.url.origin();
        let referer =
            if is_same_origin { page.url[..url::Position::AfterQuery].to_owned() } else { format!("{origin}/") };
        let mut request =
            Request { method: if is_get { "GET" } else { "POST" }.into(), payload: None, ..self.step.request.clone() };
        for (name, value) in [("Origin", origin), ("Referer", referer)] {
            request.headers.shift_insert(
                0,
                name.to_owned(),
                request.headers.get(name).cloned().unwrap_or(Template::literal(&value)),
            );
        }
        let encoded = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        if is_get {
            action.set_query(Some(&encoded));
        } else {
            request.headers.insert("Content-Type".to_owned(), Template::literal("application/x-www-form-urlencoded"));
            request.payload = Some(Payload::Body(Template::literal(&encoded)).into());
        }
        Ok((request, Some(action)))
    }

    /// Returns the request that follows a redirect. Neither a payload nor a secret header goes on to another origin.
    fn redirected(&self, mut request: Request, status: Option<u16>, from: &Url, to: &Url) -> Result<Request, Failure> {
        let (repeats_payload, is_same_origin) = (matches!(status, Some(307 | 308)), from.origin() == to.origin());
        if !self.may_go_to(to) {
            return Err(self.failure(&format!("was redirected to {ELSEWHERE}")));
        } else if repeats_payload && !is_same_origin && request.payload.is_some() {
            return Err(
                self.failure("was told to send its payload on to another origin; send the step there with `url`")
            );
        }
        let is_kept = |name: &str| match &*name.to_ascii_lowercase() {
            "content-type" | "origin" | "referer" => repeats_payload && is_same_origin,
            _ => is_same_origin || is_harmless_header(name),
        };
        request.headers = request.headers.into_iter().filter(|(name, _)| is_kept(name)).collect::<Fields>();
        Ok(if repeats_payload { request } else { Request { method: "GET".into(), payload: None, ..request } })
    }

    fn may_go_to(&self, url: &Url) -> bool {
        let suite = self.attempt.dispatcher.suite;
        let providers = suite.providers_of(&suite.declaration.identities[self.attempt.identity]);
        let mut named = suite.base_urls().map(|base| base.url().origin()).chain(providers.map(|it| it.origin()));
        url.username().is_empty() && url.password().is_none() && named.any(|origin| origin == url.origin())
    }

    fn describe(&self, what: &str) -> String {
        format!("step {} ({}) {what}", self.index + 1, self.step.request)
    }

    fn failure(&self, what: &str) -> Failure {
        Failure::Other(self.describe(what))
    }
}
