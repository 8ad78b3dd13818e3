//! An HTTP/1.1 server on loopback whose every byte a test can script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::BODY_TEXT;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// Names in lower case.
    pub headers: Vec<(String, String)>,
    /// A body that is not UTF-8 has one character for each byte.
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn route(&self) -> &str {
        self.path.split('?').next().unwrap()
    }

    /// From the query, or else from a form.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let sources = [self.path.split_once('?').map_or("", |(_, query)| query), &self.body];
        let mut pairs = sources.into_iter().flat_map(|text| url::form_urlencoded::parse(text.as_bytes()));
        pairs.find(|(known, _)| known == name).map(|(_, value)| value.into_owned())
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    chunks: Vec<Vec<u8>>,
    phrase: String,
    trailer: String,
    delay: Duration,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Whole,
    Cut,
    Stalled,
    NeverStarted,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            chunks: Vec::new(),
            phrase: "X".to_owned(),
            trailer: String::new(),
            delay: Duration::ZERO,
            ending: Ending::Whole,
        }
        .text("")
    }

    pub fn hang_up() -> Self {
        Self { ending: Ending::NeverStarted, ..Self::status(200) }
    }

    pub fn text(self, text: &str) -> Self {
        self.bytes(format!("{BODY_TEXT} {text}"))
    }

    pub fn json(self, value: &serde_json::Value) -> Self {
        self.bytes(value.to_string()).header("Content-Type", "application/json")
    }

    pub fn bytes(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.chunks([bytes.into()])
    }

    /// Each is sent by itself, after a pause.
    pub fn chunks(self, chunks: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self { chunks: chunks.into_iter().collect(), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn phrase(self, phrase: &str) -> Self {
        Self { phrase: phrase.to_owned(), ..self }
    }

    pub fn trailer(self, value: &str) -> Self {
        Self { trailer: format!("X-Trailer: {value}\r\n"), ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Closes the connection before the body's end.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Keeps the connection open, and never ends the body.
    pub fn stalled(self) -> Self {
        Self { ending: Ending::Stalled, ..self }
    }

    fn send(&self, out: &mut impl Write, with_body: bool) -> std::io::Result<()> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let with_body = with_body && !matches!(self.status, 204 | 304);
        let framing = if with_body { "Transfer-Encoding: chunked\r\n" } else { "" };
        out.write_all(format!("HTTP/1.1 {} {}\r\n{headers}{framing}\r\n", self.status, self.phrase).as_bytes())?;
        for chunk in self.chunks.iter().filter(|chunk| with_body && !chunk.is_empty()) {
            out.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
            out.flush()?;
            if self.chunks.len() > 1 || self.ending == Ending::Cut {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        if with_body && self.ending == Ending::Whole {
            out.write_all(format!("0\r\n{}\r\n", self.trailer).as_bytes())?;
        }
        out.flush()
    }
}

type Handler = dyn Fn(&Request) -> Reply + Send + Sync;

struct State {
    handler: Mutex<Arc<Handler>>,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

pub struct Server {
    pub url: String,
    pub port: u16,
    state: Arc<State>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(0, None, Arc::new(handler))
    }

    pub fn start_on(port: u16, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(port, None, Arc::new(handler))
    }

    pub fn start_tls(tls: rustls::ServerConfig, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(0, Some(Arc::new(tls)), Arc::new(handler))
    }

    fn listen(port: u16, tls: Option<Arc<rustls::ServerConfig>>, handler: Arc<Handler>) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let state = Arc::new(State { handler: Mutex::new(handler), requests: Mutex::default(), stopped: false.into() });
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                let (state, tls) = (shared.clone(), tls.clone());
                let _ = stream.set_nodelay(true);
                std::thread::spawn(move || match tls {
                    Some(tls) => {
                        serve(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream), &state)
                    }
                    None => serve(stream, &state),
                });
            }
        });
        Self { url, port, state }
    }

    /// A new deployment at the same address.
    pub fn deploy(&self, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.state.handler.lock().unwrap() = Arc::new(handler);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.requests.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn serve(stream: impl Read + Write, state: &State) {
    let mut stream = BufReader::new(stream);
    while let Some(request) = read_request(&mut stream) {
        state.requests.lock().unwrap().push(request.clone());
        let handler = state.handler.lock().unwrap().clone();
        let reply = handler(&request);
        std::thread::sleep(reply.delay);
        let sent =
            reply.ending != Ending::NeverStarted && reply.send(stream.get_mut(), request.method != "HEAD").is_ok();
        if !sent || reply.ending == Ending::Cut {
            return;
        }
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let mut words = first.split(' ').map(str::to_owned);
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
    let mut request = Request {
        method: words.next()?,
        path: words.next()?,
        headers: lines.filter_map(header).collect(),
        body: String::new(),
    };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = Vec::new();
    stream.take(length).read_to_end(&mut body).ok()?;
    request.body =
        String::from_utf8(body).unwrap_or_else(|binary| binary.as_bytes().iter().copied().map(char::from).collect());
    Some(request)
}
