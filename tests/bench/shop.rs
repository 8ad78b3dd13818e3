//! An application with notes, whose users sign in by a token or by a cookie, and suites for it. It can be slow, replace
//! its cookies, and let its tokens expire.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    /// Each answer takes between these many milliseconds, half of them before the request is looked at.
    pub milliseconds: (u64, u64),
    /// A credential is replaced by every request, every second one and so on. The old one stops working at once.
    pub rotates_every: Option<u32>,
    /// A user's first credential stops working after this many requests.
    pub expires_after: Option<u32>,
    /// Whether a token is said to last for 20 ms, and stops working when the next one is issued.
    pub announces_expiry: bool,
    /// Whether a request without a valid credential gets a 404, and not a 401 with a stranger's cookie.
    pub hides_sign_outs: bool,
    /// The bit `n` opens the collection `n` to every user.
    pub open_collections: u32,
    /// A quota, past which no note is created.
    pub most_notes: Option<usize>,
    pub after_overlap: AfterOverlap,
}

/// What the shop does once two notes have existed at the same time.
#[derive(Clone, Copy, Debug, Default)]
#[allow(dead_code, reason = "only the tests break the shop")]
pub enum AfterOverlap {
    #[default]
    Works,
    /// Every read in the collection 2 gets a 409.
    Conflicts,
    IsDown,
}

#[derive(Default)]
pub struct State {
    /// Each credential's user, and the number of requests that its login has had.
    credentials: HashMap<String, (String, u32)>,
    pub logins: HashMap<String, u32>,
    /// The owner and the text of each note that was created, by its path.
    pub notes: BTreeMap<String, (String, String)>,
    issued: u64,
    under_way: usize,
    pub most_under_way: usize,
    pub most_notes: usize,
}

pub struct Shop {
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct Request {
    method: String,
    path: String,
    credential: Option<String>,
    body: String,
}

impl State {
    fn issue(&mut self, user: &str, requests: u32) -> String {
        self.issued += 1;
        let credential = format!("credential-{:012}", self.issued);
        self.credentials.insert(credential.clone(), (user.to_owned(), requests));
        credential
    }

    /// Returns the status, the cookie to set, and the body.
    fn answer(&mut self, request: &Request, behaviour: Behaviour) -> (u16, Option<String>, Value) {
        if matches!(behaviour.after_overlap, AfterOverlap::IsDown) && self.most_notes > 1 {
            return (503, None, json!({}));
        }
        if let Some(user) = request.path.strip_prefix("/login/") {
            *self.logins.entry(user.to_owned()).or_default() += 1;
            self.credentials.retain(|_, (holder, _)| !(behaviour.announces_expiry && holder == user));
            let (credential, seconds) = (self.issue(user, 0), if behaviour.announces_expiry { 0.02 } else { 3600.0 });
            let token = json!({"access_token": credential, "token_type": "Bearer", "expires_in": seconds});
            return (200, Some(credential), token);
        }
        let known = request.credential.as_ref().and_then(|it| Some((it, self.credentials.remove(it)?)));
        let has_expired =
            |(user, requests): &(String, u32)| behaviour.expires_after == Some(*requests) && self.logins[user] == 1;
        let Some((credential, (user, requests))) = known.filter(|(_, login)| !has_expired(login)) else {
            return if behaviour.hides_sign_outs {
                (404, None, json!({}))
            } else {
                (401, Some("stranger".into()), json!({}))
            };
        };
        let rotates = behaviour.rotates_every.is_some_and(|every| (requests + 1) % every == 0);
        let cookie = rotates.then(|| self.issue(&user, requests + 1));
        self.credentials.extend((!rotates).then(|| (credential.clone(), (user.clone(), requests + 1))));
        let (status, body) = self.answer_user(&user, request, behaviour);
        (status, cookie, body)
    }

    /// The paths are `/me`, `/COLLECTION` and `/COLLECTION/NOTE`, where a collection is such as `3` or `notes3`. The
    /// note `old` is ann's, and is always there.
    fn answer_user(&mut self, user: &str, request: &Request, behaviour: Behaviour) -> (u16, Value) {
        let Request { method, path, body, .. } = request;
        let Ok(collection) = path.split('/').nth(1).unwrap_or_default().trim_start_matches("notes").parse::<u32>()
        else {
            return (200, json!({}));
        };
        if method == "POST" && behaviour.most_notes.is_some_and(|most| self.notes.len() >= most) {
            return (409, json!({}));
        }
        if method == "POST" {
            self.issued += 1;
            self.notes.insert(format!("{path}/n{}", self.issued), (user.to_owned(), body.clone()));
            self.most_notes = self.most_notes.max(self.notes.len());
            return (201, json!({"id": format!("n{}", self.issued)}));
        }
        if matches!(behaviour.after_overlap, AfterOverlap::Conflicts)
            && self.most_notes > 1
            && collection == 2
            && method == "GET"
        {
            return (409, json!({}));
        }
        let old = path.ends_with("/old").then(|| ("ann".to_owned(), String::new()));
        let is_open = behaviour.open_collections.checked_shr(collection).is_some_and(|bits| bits & 1 == 1);
        let Some((owner, text)) = self.notes.get(path).cloned().or(old).filter(|(owner, _)| owner == user || is_open)
        else {
            return (404, json!({}));
        };
        match &**method {
            "PUT" => _ = self.notes.insert(path.clone(), (owner, body.clone())),
            "DELETE" => _ = self.notes.remove(path),
            _ => {}
        }
        (200, json!({"text": text}))
    }
}

impl Shop {
    pub fn start(behaviour: Behaviour, seed: u64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shop = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = shop.state.clone();
        std::thread::spawn(move || {
            for (number, stream) in (seed << 16..).zip(listener.incoming().flatten()) {
                let state = state.clone();
                std::thread::spawn(move || serve(&stream, &state, behaviour, StdRng::seed_from_u64(number)));
            }
        });
        shop
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A suite without checks, for ann, bob and an anonymous caller.
    pub fn suite(&self, has_sessions: bool) -> Value {
        let identity = |user: &str| {
            let path = format!("/login/{user}");
            let mut identity = if has_sessions {
                json!({"session": {"login": [{"method": "POST", "path": path, "expect_status": [200]}]}})
            } else {
                let token_url = format!("{}{path}", self.url);
                json!({"oauth2": {"grant": "client_credentials", "token_url": token_url, "client_id": user, "client_secret": "0d5c1e7a9b"}})
            };
            identity["liveness_probe"] = json!({"path": "/me"});
            identity
        };
        let identities = json!({"ann": identity("ann"), "bob": identity("bob"), "anonymous": {"headers": {}}});
        json!({"target": {"base_url": self.url}, "identities": identities})
    }
}

/// A check that only ann is served her old note.
pub fn read(id: usize, collection: u32) -> Value {
    let (served, refused) = (json!({"access": "served"}), json!({"access": "refused"}));
    let expect = json!({"ann": served, "bob": refused, "anonymous": refused});
    json!({"id": format!("read-{id}"), "request": {"method": "GET", "path": format!("/{collection}/old")}, "expect": expect})
}

/// A sequence in which everyone tries to read, change and delete a new note of ann's, as `learn` would write it.
pub fn writes(id: usize, collection: u32, is_concurrent: bool) -> Value {
    let (path, text) = (format!("/{collection}/${{note}}"), json!({"text": "${marker}"}));
    let create = json!({"method": "POST", "path": format!("/{collection}"), "json": text});
    let delete = json!({"method": "DELETE", "path": path});
    json!({"id": format!("note-{id}"), "as": "ann", "allow": "owner", "concurrent": is_concurrent, "teardown": [delete], "steps": [
        {"id": "create", "role": "setup", "request": create, "capture": {"note": "$.id"}},
        {"id": "read", "request": {"path": path}},
        {"id": "change", "request": {"method": "PUT", "path": path, "json": text}},
        {"id": "delete", "request": delete},
    ]})
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>, behaviour: Behaviour, mut random: StdRng) {
    let (mut reader, (least, most)) = (BufReader::new(stream), behaviour.milliseconds);
    let mut pause = || std::thread::sleep(Duration::from_micros(random.random_range(least * 500..=most * 500)));
    stream.set_nodelay(true).unwrap();
    while let Some(request) = read_request(&mut reader) {
        state.lock().unwrap().under_way += 1;
        pause();
        let (status, cookie, body) = state.lock().unwrap().answer(&request, behaviour);
        pause();
        let mut state = state.lock().unwrap();
        (state.most_under_way, state.under_way) = (state.most_under_way.max(state.under_way), state.under_way - 1);
        drop(state);
        let (cookie, body) = (cookie.map(|it| format!("Set-Cookie: sid={it}; Path=/\r\n")), body.to_string());
        let head = format!("Content-Type: application/json\r\nContent-Length: {}\r\n", body.len());
        let answer = format!("HTTP/1.1 {status} X\r\n{}{head}\r\n{body}", cookie.unwrap_or_default());
        if stream.write_all(answer.as_bytes()).is_err() {
            return;
        }
    }
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |start: &str| head.iter().find_map(|line| line.strip_prefix(start).map(str::to_owned));
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let mut body = String::new();
    reader.take(header("Content-Length: ").map_or(0, |it| it.parse().unwrap())).read_to_string(&mut body).ok()?;
    let credential = header("Cookie: sid=").or(header("Authorization: Bearer "));
    Some(Request { method: words.next()?, path: words.next()?, credential, body })
}
