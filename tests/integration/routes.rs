//! The ways to a target: directly or through a proxy, with or without TLS. Each must find the same markers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::invoices::suite;
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER, Project};

#[derive(Clone, Copy, Debug)]
struct Route {
    scheme: &'static str,
    /// The scheme of the proxy's own address.
    proxy: Option<&'static str>,
}

fn routes() -> impl Iterator<Item = Route> {
    let through = |proxy| ["http", "https"].map(|scheme| Route { scheme, proxy });
    [None, Some("http"), Some("https")].into_iter().flat_map(through)
}

const PROXY_CREDENTIAL: &str = "Proxy-Authorization: Basic dXNlcjpwcm94eS1wYXNzd29yZA==";

trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

/// One listener plays both the proxy and the target, so the name `api.invalid` is never looked up.
struct Target {
    route: Route,
    tls: Arc<rustls::ServerConfig>,
    for_bob: String,
    heads: Mutex<Vec<Vec<String>>>,
}

impl Target {
    fn serve(&self, mut stream: Box<dyn Duplex>) -> Option<()> {
        if self.route.proxy == Some("https") {
            stream = self.inside_tls(stream);
        }
        if self.route.scheme == "https" {
            if self.route.proxy.is_some() {
                let is_known = self.read_head(&mut stream)?.iter().any(|line| line == PROXY_CREDENTIAL);
                write!(stream, "HTTP/1.1 {} X\r\n\r\n", if is_known { 200 } else { 407 }).ok()?;
            }
            stream = self.inside_tls(stream);
        }
        loop {
            let head = self.read_head(&mut stream)?.concat();
            let reply = match (head.contains(ANN_TOKEN), head.contains(BOB_TOKEN) && !head.contains("/me ")) {
                (true, _) => reply(200, MARKER.len(), MARKER),
                (_, true) => self.for_bob.clone(),
                _ => reply(if head.contains(BOB_TOKEN) { 200 } else { 401 }, 0, ""),
            };
            stream.write_all(reply.as_bytes()).and_then(|()| stream.flush()).ok()?;
        }
    }

    fn inside_tls(&self, stream: Box<dyn Duplex>) -> Box<dyn Duplex> {
        Box::new(rustls::StreamOwned::new(rustls::ServerConnection::new(self.tls.clone()).unwrap(), stream))
    }

    fn read_head(&self, stream: impl Read) -> Option<Vec<String>> {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        head.first()?;
        self.heads.lock().unwrap().push(head.clone());
        Some(head)
    }
}

fn reply(status: u16, length: usize, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\n\r\n{body}")
}

fn scene(route: Route, for_bob: String) -> (Arc<Target>, Project) {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["127.0.0.1", "api.invalid"].map(str::to_owned)).unwrap();
    let key = signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated, reason = "the provider that the product uses")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![cert.der().clone()], key);
    let target = Arc::new(Target { route, tls: Arc::new(tls.unwrap()), for_bob, heads: Mutex::default() });
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, shared) = (listener.local_addr().unwrap().to_string(), target.clone());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let target = shared.clone();
            std::thread::spawn(move || target.serve(Box::new(stream)));
        }
    });
    let mut configuration = suite(&format!("{}://{}", route.scheme, route.proxy.map_or(&*address, |_| "api.invalid")));
    configuration["target"]["ca_file"] = json!("ca.pem");
    let project = Project::new(&configuration);
    project.write("ca.pem", cert.pem());
    project.never_shows("proxy-password");
    if let Some(scheme) = route.proxy {
        project.set("ALL_PROXY", &format!("{scheme}://user:proxy-password@{address}"));
    }
    (target, project)
}

#[test]
fn a_marker_past_a_short_content_length_is_found_on_every_route() {
    for route in routes() {
        let run = |body: &str| scene(route, reply(404, 2, body)).1.run(&["--retries", "0"]);
        assert_eq!(run("no").code, Some(0), "{route:?}");
        // The padding is more than hyper's first read takes, and still fits in one TLS record.
        for padding in [0, 12_000] {
            let leak = run(&format!("no{}{MARKER}", "x".repeat(padding)));
            assert_eq!(leak.findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"], "{route:?}, {padding}");
        }
        let probes = run("no, and more").exits(3).list("/probes", &["identity", "reason"]);
        assert_eq!(probes[1], "bob body_cut_short", "{route:?}");
    }
}

#[test]
fn a_proxy_gets_its_credential_and_a_target_behind_a_tunnel_does_not() {
    for route in routes().filter(|route| route.proxy.is_some()) {
        let (target, project) = scene(route, reply(404, 0, ""));
        project.run(&[]).exits(0).warns("through the proxy 127.0.0.1:");
        let heads = target.heads.lock().unwrap();
        let is_tunnelled = route.scheme == "https";
        let (for_the_proxy, through_it): (Vec<_>, Vec<_>) =
            heads.iter().partition(|head| head.iter().any(|line| line == PROXY_CREDENTIAL));
        if is_tunnelled {
            assert!(for_the_proxy.iter().all(|head| head[0] == "CONNECT api.invalid:443 HTTP/1.1"), "{heads:?}");
            assert!(for_the_proxy.len() < through_it.len(), "a tunnel is used again: {heads:?}");
            assert_eq!(through_it[0][0], "GET /invoices/1 HTTP/1.1");
        } else {
            assert_eq!((&*for_the_proxy[0][0], through_it.len()), ("GET http://api.invalid/invoices/1 HTTP/1.1", 0));
        }
        assert!(heads.last().unwrap().iter().any(|line| line == "Host: api.invalid"), "{heads:?}");
    }
}

#[test]
fn nothing_is_sent_past_a_proxy_that_refuses_or_is_of_another_kind() {
    let (target, project) = scene(Route { scheme: "https", proxy: Some("http") }, reply(404, 0, ""));
    let proxy = project.variable("ALL_PROXY");
    for unusable in [proxy.replace("user:", "stranger:"), proxy.replace("http:", "socks5:")] {
        project.set("ALL_PROXY", &unusable);
        assert_eq!(project.run(&["--retries", "0"]).exits(3).list("/probes", &["reason"]), ["connect"; 3]);
    }
    let heads = target.heads.lock().unwrap();
    assert!(!heads.is_empty() && heads.iter().all(|head| head[0].starts_with("CONNECT")), "{heads:?}");
}
