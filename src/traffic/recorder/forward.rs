//! Passes one request on to the target, and its answer back.

use std::sync::Arc;
use std::time::Instant;

use http_body_util::{BodyExt, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use reqwest::Body;
use url::Url;

use super::copied_body::CopiedBody;
use super::headers::{own_origin, prepare_answer, prepare_request};
use super::transcript::{Forwarded, Message, Side, Transcript};
use crate::probe::failure_reason;
use crate::suite::{BaseUrl, is_reading_method};
use crate::traffic::content::{is_asset, is_websocket_handshake, may_be_kept, media_type};
use crate::traffic::login::is_login;
use crate::traffic::payload;
use crate::traffic::scope::path_below;

/// A write that may be a login has to be read before it is passed on, and no login is larger than this.
const MAX_LOGIN_BYTES: usize = 1024 * 1024;

pub struct Forwarder {
    pub client: reqwest::Client,
    pub base_url: BaseUrl,
    pub may_write: bool,
    pub transcript: Arc<Transcript>,
    pub notice: fn(&str),
}

impl Forwarder {
    pub async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let Some(own) = own_origin(&head.headers) else {
            return own_answer(StatusCode::FORBIDDEN, "the recorder answers only at 127.0.0.1 or localhost");
        };
        if head.method == Method::CONNECT {
            return own_answer(StatusCode::METHOD_NOT_ALLOWED, "the recorder is not a proxy; use it as the base URL");
        }
        // Only the path and the query are taken from the request line, so that no request can choose its host.
        let mut url = self.base_url.url().clone();
        url.set_path(head.uri.path());
        url.set_query(head.uri.query());
        if self.may_write || is_reading_method(head.method.as_str()) {
            self.forward(head, url, Body::wrap(body), &own).await
        } else if let Some(login) = body_of_login(&head, &url, body).await {
            self.forward(head, url, login.into(), &own).await
        } else {
            let message = "a write was not passed on, because --acknowledge-mutating was not given";
            self.report(&mut self.transcript.lock().refused_writes, message);
            own_answer(StatusCode::FORBIDDEN, message)
        }
    }

    async fn forward(&self, mut head: Parts, url: Url, body: Body, own: &Url) -> Response<Body> {
        let target = self.base_url.url();
        let client_upgrade = head.extensions.remove::<OnUpgrade>();
        let client_upgrade = client_upgrade.filter(|_| is_websocket_handshake(&Message::new(&head.headers).headers));
        prepare_request(&mut head.headers, own, target, client_upgrade.is_some());
        let index = self.note_request(&head, &url);
        let mut outgoing = reqwest::Request::new(head.method, url);
        *outgoing.headers_mut() = head.headers;
        *outgoing.body_mut() = Some(CopiedBody::wrap(body, &self.transcript, index, Side::Request));

        let started = Instant::now();
        let mut answer: Response<Body> = match self.client.execute(outgoing).await {
            Ok(answer) => answer.into(),
            Err(error) => {
                let message = format!(
                    "the target at {} did not answer: {}",
                    target.origin().ascii_serialization(),
                    failure_reason(&error).explanation(),
                );
                self.report(&mut self.transcript.lock().unanswered, &message);
                return own_answer(StatusCode::BAD_GATEWAY, &message);
            }
        };
        self.note_answer(index, &answer, started);
        let client_upgrade = client_upgrade.filter(|_| answer.status() == StatusCode::SWITCHING_PROTOCOLS);
        prepare_answer(answer.headers_mut(), own, target, client_upgrade.is_some());
        if let Some(client_upgrade) = client_upgrade {
            tokio::spawn(join_connections(client_upgrade, hyper::upgrade::on(&mut answer)));
        }
        // Otherwise a target that speaks HTTP/1.0 would make the client connect anew for each request.
        *answer.version_mut() = head.version;
        answer.map(|body| CopiedBody::wrap(body, &self.transcript, index, Side::Answer))
    }

    fn note_request(&self, head: &Parts, url: &Url) -> usize {
        let (path, mut request) = (path_below(&self.base_url, url), Message::new(&head.headers));
        request.bytes = path.is_some().then(Vec::new);
        self.transcript.add(Forwarded { method: head.method.to_string(), path, request, ..Default::default() })
    }

    fn note_answer(&self, index: usize, answer: &Response<Body>, started: Instant) {
        let forwarded = &mut self.transcript.lock().requests[index];
        let Some(path) = &forwarded.path else { return };
        forwarded.answer = Message::new(answer.headers());
        let answer_type = media_type(&forwarded.answer.headers);
        forwarded.is_asset = is_asset(&forwarded.method, path, &forwarded.request.headers, &answer_type);
        forwarded.answer.bytes = (!forwarded.is_asset && may_be_kept(&answer_type)).then(Vec::new);
        forwarded.status = answer.status().as_u16();
        forwarded.seconds = started.elapsed().as_secs_f64();
    }

    /// Counts a failure, and tells the user of the first one of its kind.
    fn report(&self, count: &mut usize, message: &str) {
        *count += 1;
        if *count == 1 {
            (self.notice)(message);
        }
    }
}

async fn body_of_login(head: &Parts, url: &Url, body: Incoming) -> Option<Bytes> {
    let bytes = Limited::new(body, MAX_LOGIN_BYTES).collect().await.ok()?.to_bytes();
    let payload = payload::parse(&Message::new(&head.headers).headers, bytes.to_vec());
    is_login(head.method.as_str(), url.path(), &payload).then_some(bytes)
}

async fn join_connections(client: OnUpgrade, target: OnUpgrade) {
    if let Ok((client, target)) = tokio::try_join!(client, target) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(target)).await;
    }
}

fn own_answer(status: StatusCode, message: &str) -> Response<Body> {
    let answer = Response::builder().status(status).header(CONTENT_TYPE, "text/plain; charset=utf-8");
    answer.body(format!("veridor: {message}\n").into()).expect("the status and the header are valid")
}
