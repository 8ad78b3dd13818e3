//! TLS and proxies.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::nginx::Nginx;
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER, Project, Server};

fn parameters(name: &str, is_authority: bool) -> CertificateParams {
    let mut parameters = CertificateParams::new([name.to_owned()]).unwrap();
    parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
    if is_authority {
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    parameters
}

fn serve(certificate: &rcgen::Certificate, key: &KeyPair) -> Server {
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "the provider that the product uses")]
    let tls =
        rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key);
    Server::start_tls(tls.unwrap(), correct)
}

fn trusting(server: &Server, pem: &str) -> Project {
    let project = Project::empty();
    project.write("suite/ca.pem", pem);
    project.write("suite/api.json", edited(server, |suite| suite["target"]["ca_file"] = json!("ca.pem")).to_string());
    project
}

const RUN: [&str; 4] = ["--config", "suite/api.json", "--retries", "0"];

#[test]
fn https_trusts_the_authority_in_ca_file_and_no_other() {
    let authority = |name| CertifiedIssuer::self_signed(parameters(name, true), KeyPair::generate().unwrap()).unwrap();
    let (ours, theirs, key) = (authority("ours"), authority("theirs"), KeyPair::generate().unwrap());
    let server = serve(&parameters("127.0.0.1", false).signed_by(&key, &ours).unwrap(), &key);

    let project = trusting(&server, &theirs.pem());
    project.run(&RUN).exits(3).prints("no trusted authority signed the TLS certificate");
    assert_eq!(server.requests(), []);

    project.write("suite/ca.pem", format!("\u{feff}{}", ours.pem().replace('\n', "\r\n")));
    project.run(&RUN).exits(0).prints("3/3");

    project.write("suite/ca.pem", "not a certificate");
    project.run(&RUN).rejects("holds no readable PEM certificate");
}

#[test]
fn a_self_signed_certificate_is_trusted_only_for_its_name_and_dates() {
    let mut expired = parameters("127.0.0.1", true);
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let mut nameless = parameters("127.0.0.1", true);
    nameless.subject_alt_names.clear();
    for (parameters, exit, cause) in [
        (parameters("127.0.0.1", true), 0, "3/3"),
        (parameters("other.test", true), 3, "the TLS certificate is for another host"),
        (nameless, 3, "has no subject alternative name"),
        (expired, 3, "the TLS certificate has expired"),
    ] {
        let key = KeyPair::generate().unwrap();
        let certificate = parameters.self_signed(&key).unwrap();
        let server = serve(&certificate, &key);
        trusting(&server, &certificate.pem()).run(&RUN).exits(exit).prints(cause);

        let another = parameters.self_signed(&KeyPair::generate().unwrap()).unwrap();
        trusting(&server, &another.pem()).run(&RUN).exits(3);
    }
}

#[test]
#[ignore = "needs nginx"]
fn two_client_certificates_are_two_identities() {
    let authority = |name| CertifiedIssuer::self_signed(parameters(name, true), KeyPair::generate().unwrap()).unwrap();
    let (ours, theirs) = (authority("ours"), authority("theirs"));
    let project = Project::empty();
    let issue = |name: &str, issuer| {
        let key = KeyPair::generate().unwrap();
        project.write(&format!("{name}.pem"), parameters(name, false).signed_by(&key, issuer).unwrap().pem());
        project.write(&format!("{name}.key"), key.serialize_pem());
        project.never_shows(key.serialize_pem().lines().nth(2).unwrap());
    };
    project.write("ca.pem", ours.pem());
    ["127.0.0.1", "ann", "bob"].into_iter().for_each(|name| issue(name, &ours));
    let run_where_readers_are = |readers: &str| {
        let directory = project.path("").display().to_string();
        let nginx = Nginx::start(|port| {
            format!(
                "server {{ listen 127.0.0.1:{port} ssl; ssl_verify_client on; ssl_client_certificate {directory}ca.pem;
                    ssl_certificate {directory}127.0.0.1.pem; ssl_certificate_key {directory}127.0.0.1.key;
                    location /me {{ return 200; }}
                    location / {{ if ($ssl_client_s_dn ~ 'CN=({readers})$') {{ return 200 '{MARKER}'; }} return 403; }} }}"
            )
        });
        let target = format!("target: {{base_url: 'https://127.0.0.1:{}', ca_file: ca.pem}}\n", nginx.port);
        project.write("veridor.yaml", [&target, &example("logins", "Client certificates"), ONLY_ANN_READS].concat());
        project.run(&["--require-complete"])
    };
    run_where_readers_are("ann").exits(0).prints("2/2 probes matched");
    assert_eq!(project.sql("SELECT identity, liveness FROM identities"), ["ann live", "bob live"]);
    let red = run_where_readers_are("ann|bob").exits(1).prints("--cert 'bob.pem' --key 'bob.key'");
    assert_eq!(red.findings(), ["bob vulnerable confirmed VERIDOR-AUTHZ-001"]);

    issue("bob", &theirs);
    run_where_readers_are("ann").exits(3).prints("bob is dead");
    project.write("bob.key", KeyPair::generate().unwrap().serialize_pem());
    run_where_readers_are("ann").rejects("no PEM private key that fits its certificate");
}

#[test]
#[ignore = "needs nginx"]
fn a_server_that_retires_its_connections_is_connected_to_again() {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["api.localhost".to_owned()]).unwrap();
    let project = Project::empty();
    project.write("ca.pem", cert.pem());
    project.write("key.pem", signing_key.serialize_pem());
    let directory = project.path("").display().to_string();
    for (flag, protocol) in [("", "HTTP/1.1"), ("http2", "HTTP/2.0")] {
        let nginx = Nginx::start(|port| {
            format!(
                "server {{ listen 127.0.0.1:{port} ssl {flag}; keepalive_requests 5;
                    ssl_certificate {directory}ca.pem; ssl_certificate_key {directory}key.pem;
                    if ($server_protocol != '{protocol}') {{ return 505; }}
                    if ($http_authorization ~ '{ANN_TOKEN}') {{ return 200 '{MARKER}'; }}
                    if ($http_authorization ~ '{BOB_TOKEN}') {{ return 404; }}
                    return 401; }}"
            )
        });
        let mut configuration = suite(&format!("https://api.localhost:{}", nginx.port));
        (configuration["target"]["ca_file"], configuration["checks"]) = (json!("ca.pem"), many_checks(20));
        project.configure(&configuration);
        project.run(&["--no-prove-liveness", "--jobs", "1", "--retries", "0"]).exits(0).prints("60/60 probes matched");
    }
}

#[test]
fn plain_http_needs_no_system_certificates() {
    let (_server, project) = scene(correct, unedited);
    project.set("SSL_CERT_FILE", "/nonexistent");
    project.set("SSL_CERT_DIR", "/nonexistent");
    project.run(&[]).exits(0);
}

#[test]
fn loopback_is_never_proxied_and_a_proxy_in_use_is_named() {
    let proxy = Server::start(correct);
    let (_server, project) = scene(correct, unedited);
    project.never_shows("proxy-password");
    for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        project.set(name, &format!("http://user:proxy-password@127.0.0.1:{}", proxy.port));
    }
    assert!(!project.run(&[]).exits(0).stderr.contains("proxy"));
    assert_eq!(proxy.requests(), []);

    // The name is never looked up: the request goes to the proxy, which answers it itself.
    project
        .run(&["--base-url", "http://api.invalid"])
        .exits(0)
        .warns(&format!("through the proxy 127.0.0.1:{}", proxy.port));
    assert_eq!(proxy.requests()[0].path, "http://api.invalid/invoices/1");
}
