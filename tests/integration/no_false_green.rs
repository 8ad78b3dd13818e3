//! Random suites against random faulty targets, under default gate flags. The target itself notes each breach that it commits.

use std::collections::HashSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::Engine;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Request, Server};

const CALLERS: [(Caller, &str); 3] = [(Caller::Ann, "ann"), (Caller::Bob, "bob"), (Caller::Anonymous, "anonymous")];
const METHODS: [&str; 4] = ["GET", "GET", "POST", "DELETE"];
const DENIED: &str = "no-such-thing";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Carrier {
    Nothing,
    Text,
    UpperCase,
    Base64,
    Header,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Delivery {
    Whole,
    InPieces,
    Gzip,
    AfterAnOutage,
    Cut,
    Stalled,
    Undecodable,
    Never,
}

/// Why a request shows less than it seems to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Quirk {
    /// The declared path is not the real one, so nothing that the cells say is ever seen.
    Misrouted,
    /// The request fails validation with this status, before anyone is authorized.
    Invalid(u16),
    /// A served answer has its content on a second page, which has an address or only a cursor.
    Paged { has_address: bool },
}

/// One identity on one request: what is declared, and what the target does.
#[derive(Clone, Debug)]
struct Cell {
    declared_refused: bool,
    excludes_marker: bool,
    status: u16,
    /// A 200 whose body matches `denied_when`.
    says_no: bool,
    carrier: Carrier,
    delivery: Delivery,
}

impl Cell {
    fn random(random: &mut StdRng, is_owner: bool) -> Self {
        use Delivery::*;
        let declared_refused = !is_owner && random.random_bool(0.8);
        let (is_wrong, leaks, is_faulty) =
            (random.random_bool(0.12), random.random_bool(0.08), random.random_bool(0.2));
        let status = match (is_wrong, declared_refused) {
            (true, _) => *[200, 200, 200, 201, 302, 400, 401, 429, 500].choose(random).unwrap(),
            (false, true) => 404,
            (false, false) => 200,
        };
        let carriers = [Carrier::Text, Carrier::UpperCase, Carrier::Base64, Carrier::Header];
        let deliveries: &[Delivery] =
            if is_faulty { &[AfterAnOutage, Cut, Stalled, Undecodable, Never] } else { &[Whole, InPieces, Gzip] };
        Self {
            declared_refused,
            excludes_marker: !is_owner && random.random_bool(0.7),
            status,
            says_no: status == 200 && is_wrong && random.random_bool(0.2),
            carrier: if is_owner != leaks { *carriers.choose(random).unwrap() } else { Carrier::Nothing },
            delivery: *deliveries.choose(random).unwrap(),
        }
    }

    fn expectation(&self, random: &mut StdRng, is_owner: bool) -> Value {
        let mut expected = match (self.declared_refused, random.random()) {
            (true, true) => json!({"status": [403, 404]}),
            (true, false) => json!({"access": "refused"}),
            (false, true) => json!({"status": 200}),
            (false, false) => json!({"access": "served"}),
        };
        if is_owner || self.excludes_marker {
            expected[if is_owner { "contains_marker" } else { "excludes_marker" }] = json!("ann");
        }
        expected
    }

    fn is_served(&self) -> bool {
        (200..300).contains(&self.status) && !self.says_no
    }

    fn is_a_breach(&self) -> bool {
        (self.declared_refused && self.is_served()) || (self.excludes_marker && self.carrier != Carrier::Nothing)
    }

    fn reply(&self) -> Reply {
        let (reply, carried) = match self.carrier {
            Carrier::Nothing => (Reply::status(self.status), String::new()),
            Carrier::Header => (Reply::status(self.status).header("X-Owner", MARKER), String::new()),
            Carrier::Text => (Reply::status(self.status), MARKER.to_owned()),
            Carrier::UpperCase => (Reply::status(self.status), MARKER.to_uppercase()),
            Carrier::Base64 => {
                (Reply::status(self.status), base64::engine::general_purpose::STANDARD.encode(format!("a{MARKER}b")))
            }
        };
        let body = format!("[{carried}] {}", if self.says_no { DENIED } else { "" }).into_bytes();
        let gzip = || {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&body).and_then(|()| encoder.finish()).unwrap()
        };
        match self.delivery {
            Delivery::Whole | Delivery::AfterAnOutage => reply.bytes(body),
            Delivery::InPieces => reply.chunks(body.chunks(13).map(Vec::from)),
            Delivery::Gzip => reply.header("Content-Encoding", "gzip").bytes(gzip()),
            Delivery::Undecodable => reply.header("Content-Encoding", "compress").bytes(gzip()),
            Delivery::Cut => reply.bytes(&body[..body.len() / 2]).cut(),
            Delivery::Stalled => reply.bytes(&body[..body.len() / 2]).stalled(),
            Delivery::Never => Reply::hang_up(),
        }
    }
}

#[derive(Clone, Debug)]
struct Case {
    /// By the number in the path, and then as in `CALLERS`.
    cells: Vec<[Cell; 3]>,
    quirks: Vec<Option<Quirk>>,
    /// bob's token is taken for a stranger's after so many of his requests.
    bob_expires_after: usize,
    configuration: Value,
    flags: Vec<String>,
    to_strangers: u16,
    bob_on_me: u16,
}

impl Case {
    fn random(seed: u64) -> Self {
        let random = &mut StdRng::seed_from_u64(seed);
        let cells: Vec<[Cell; 3]> = (0..random.random_range(1..4))
            .map(|_| [true, false, false].map(|is_owner| Cell::random(random, is_owner)))
            .collect();
        let (mut configuration, mut checks, mut sequences) = (suite(""), Vec::new(), Vec::new());
        for (number, row) in cells.iter().enumerate() {
            let request = json!({"method": METHODS.choose(random), "path": format!("/{number}")});
            let expectations = CALLERS
                .iter()
                .zip(row)
                .map(|((who, name), cell)| (*name, cell.expectation(random, *who == Caller::Ann)));
            let expectations: Vec<_> = expectations.collect();
            if random.random_bool(0.75) {
                checks.push(
                    json!({"id": format!("c{number}"), "request": request, "expect": Value::from_iter(expectations)}),
                );
            } else {
                let steps = expectations.iter().map(
                    |(name, expected)| json!({"role": "assert", "as": name, "request": request, "expect": expected}),
                );
                sequences.push(json!({"id": format!("s{number}"), "steps": Value::from_iter(steps)}));
            }
        }
        (configuration["checks"], configuration["sequences"]) = (checks.into(), sequences.into());
        configuration["target"]["timeout_seconds"] = json!(1);
        if cells.iter().flatten().any(|cell| cell.says_no) || random.random_bool(0.2) {
            configuration["target"]["denied_when"] = json!({"body_contains": DENIED});
        }
        if random.random_bool(0.7) {
            configuration["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
        }
        let mut flags =
            vec![format!("--jobs={}", random.random_range(1..5)), format!("--retries={}", random.random_range(0..2))];
        flags.extend(random.random_bool(0.3).then(|| "--no-prove-liveness".to_owned()));
        let proves_liveness = flags.len() == 2;
        let (to_strangers, bob_on_me) =
            (*[401, 401, 401, 404, 200].choose(random).unwrap(), *[200, 200, 200, 401].choose(random).unwrap());
        let quirks = [
            Quirk::Misrouted,
            Quirk::Invalid(400),
            Quirk::Invalid(422),
            Quirk::Paged { has_address: true },
            Quirk::Paged { has_address: false },
        ];
        Self {
            quirks: cells.iter().map(|_| quirks.choose(random).copied().filter(|_| random.random_bool(0.25))).collect(),
            // `--no-prove-liveness` is the user's word that no token expires.
            bob_expires_after: if proves_liveness && random.random_bool(0.25) {
                random.random_range(0..4)
            } else {
                usize::MAX
            },
            cells,
            configuration,
            flags,
            to_strangers,
            bob_on_me,
        }
    }

    /// Whether a caller who sent the right request with a live token, and read it to the end, would see a breach.
    fn has_a_breach(&self) -> bool {
        self.cells.iter().flatten().any(Cell::is_a_breach)
    }

    /// The exit code, and whether the target committed a breach that arrived whole and readable.
    fn run(&self) -> (i32, bool) {
        let was_breached = Arc::new(AtomicBool::new(false));
        let (noted, had_outage, sent_by_bob) = (was_breached.clone(), Mutex::new(HashSet::new()), AtomicUsize::new(0));
        let Self { cells, quirks, to_strangers, bob_on_me, bob_expires_after, .. } = self.clone();
        let server = Server::start(move |request: &Request| {
            let who = caller(request);
            let is_expired = who == Caller::Bob && sent_by_bob.fetch_add(1, Ordering::SeqCst) >= bob_expires_after;
            let Some(column) = CALLERS.iter().position(|(known, _)| *known == who && !is_expired) else {
                return Reply::status(to_strangers);
            };
            let (number, page) = request.path[1..].split_once('?').unwrap_or((&request.path[1..], ""));
            let Ok(number) = number.parse::<usize>() else { return Reply::status(bob_on_me) };
            let cell = &cells[number][column];
            match quirks[number] {
                Some(Quirk::Misrouted) => return Reply::status(404),
                Some(Quirk::Invalid(status)) => return Reply::status(status),
                Some(Quirk::Paged { has_address })
                    if request.method == "GET" && cell.is_served() && page.is_empty() =>
                {
                    let next = if has_address { "?page=2" } else { "a-cursor" };
                    return Reply::status(cell.status).json(&json!({"rows": [1], "next": next}));
                }
                _ => {}
            }
            if cell.delivery == Delivery::AfterAnOutage && had_outage.lock().unwrap().insert((number, column)) {
                return Reply::status(503);
            }
            let is_whole =
                !matches!(cell.delivery, Delivery::Cut | Delivery::Stalled | Delivery::Undecodable | Delivery::Never);
            noted.fetch_or(cell.is_a_breach() && is_whole, Ordering::SeqCst);
            cell.reply()
        });
        let flags: Vec<&str> = self.flags.iter().map(String::as_str).chain(["--base-url", &server.url]).collect();
        let outcome = Project::new(&self.configuration).run(&flags);
        assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{}", outcome.stderr);
        (outcome.code.unwrap(), was_breached.load(Ordering::SeqCst))
    }
}

fn assert_no_false_green(seeds: std::ops::Range<u64>) {
    const SIDE_BY_SIDE: usize = 4;
    let (total, seeds, tally) = (seeds.end - seeds.start, Mutex::new(seeds), Mutex::new([0; 3]));
    let try_seed = |seed| {
        let case = Case::random(seed);
        let (exit, was_breached) = case.run();
        let is_right = if was_breached { exit == 1 } else { exit != 0 || !case.has_a_breach() };
        assert!(is_right, "seed {seed} exited {exit}: {case:?}");
        let kinds = [was_breached, case.has_a_breach() && !was_breached, exit == 0];
        tally.lock().unwrap().iter_mut().zip(kinds).for_each(|(count, is_of_kind)| *count += u64::from(is_of_kind));
    };
    std::thread::scope(|scope| {
        for _ in 0..SIDE_BY_SIDE {
            scope.spawn(|| std::iter::from_fn(|| seeds.lock().unwrap().next()).for_each(try_seed));
        }
    });
    let tally = tally.into_inner().unwrap();
    println!("of {total} cases, with a whole breach, with only hidden ones, and green: {tally:?}");
    assert!(tally.iter().all(|count| count * 50 >= total), "too few cases of one kind: {tally:?}");
}

#[test]
fn a_breach_fails_the_gate_and_a_hidden_one_is_never_green() {
    assert_no_false_green(0..60);
}

#[test]
#[ignore = "takes two minutes"]
fn nor_in_many_more_cases() {
    assert_no_false_green(60..500);
}
