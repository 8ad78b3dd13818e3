//! `--rate`, and a target that answers 429 without saying for how long.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::store::Store;
use crate::support::{Project, Reply, Request, Server};

/// Lets `limit` requests through in any `window`.
fn limited(limit: usize, window: Duration, answer: impl Fn(&Request) -> Reply) -> impl Fn(&Request) -> Reply {
    let recent = Mutex::new(Vec::<Instant>::new());
    move |request| {
        let mut recent = recent.lock().unwrap();
        recent.retain(|at| at.elapsed() < window);
        if recent.len() >= limit {
            return Reply::status(429);
        }
        recent.push(Instant::now());
        answer(request)
    }
}

#[test]
fn rate_keeps_the_requests_apart() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let noted = arrivals.clone();
    let note = move |request: &Request| {
        noted.lock().unwrap().push(Instant::now());
        correct(request)
    };
    let (_server, project) = scene(note, |suite| suite["checks"] = many_checks(3));
    let started = Instant::now();
    project.run(&["--rate", "20"]).exits(0);
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals.len() > 10 && (0..).zip(&*arrivals).all(|(n, at)| *at - started >= Duration::from_millis(50) * n));
    project.run(&["--rate", "0"]).exits(2).warns("requests a second");
}

#[test]
fn a_limit_that_outlasts_the_retries_slows_the_run_down_and_it_finishes() {
    let (_server, project) =
        scene(limited(20, Duration::from_secs(4), correct), |suite| suite["checks"] = many_checks(7));
    project.run(&["--require-complete"]).exits(0).warns("the run slows down");
}

#[test]
fn a_limited_write_is_sent_again_and_nothing_is_left_behind() {
    let store = Store::default();
    let shared = store.clone();
    let server = Server::start(limited(2, Duration::from_millis(400), move |request| shared.answer(request)));
    let project = Project::from_yaml(&server.url, &[&example("sequences", "Sequences")]);
    project.run(&["--require-complete", "--require-clean-teardown"]).exits(0);
    assert_eq!(store.counts(), (1, 0));
    assert_ne!(project.sql("SELECT count(*) FROM probes WHERE status = 429 AND method <> 'GET'"), ["0"]);
}

#[test]
fn a_limit_that_never_lifts_is_waited_out_once_and_is_exit_3() {
    let (server, project) = scene(bob_gets(Reply::status(429)), |suite| {
        suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
        suite["checks"] = many_checks(3);
    });
    project.run(&["--retries", "1", "--jobs", "1"]).exits(3).prints("the target limited the rate");
    let sent = |path: &str| traffic(&server).iter().filter(|it| **it == format!("GET {path} Bob")).count();
    assert_eq!([sent("/invoices/1"), sent("/invoices/3")], [5 + 2, 2 + 2]);
}
