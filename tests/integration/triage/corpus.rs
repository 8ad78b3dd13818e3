//! Reports on the programs in tests/apps/triage, each with the verdict that it must get. docs/triage.md counts them.

use std::collections::BTreeSet;

use crate::support::maintainer::{Claim, Maintainer, OVERFLOW};
use crate::support::{ANN_TOKEN, BOB_TOKEN, MARKER, free_port, wait_until};

/// A claim, the tag that it is tried at, its verdict, and words that the reason must contain.
type Case = (Claim<'static>, &'static str, &'static str, &'static str);

const YES: &str = "REPRODUCED";
const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";
const ASK: &str = "NEEDS_INFO";
const UNSAFE: &str = "UNSAFE_ATTACHMENT";

const FAKE_LOG: &str = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000020
WRITE of size 64 at 0x602000000020 thread T0
    #0 0x55d0 in parse_header src/hdr.c:10

SUMMARY: AddressSanitizer: heap-buffer-overflow src/hdr.c:10 in parse_header
";
const PRINTS_A_LOG: &str = "import sys; sys.exit('==7==ERROR: AddressSanitizer: heap-buffer-overflow\\n    #0 0x1 in parse_header src/hdr.c:10')";

const HEADER: &[Case] = &[
    (OVERFLOW, "flawed", YES, "heap-buffer-overflow (a write) in parse_header at src/hdr.c:11"),
    (OVERFLOW, "fixed", NO, "no sanitizer logged anything"),
    (OVERFLOW, "broken", DOUBT, "the build failed"),
    (
        Claim { signature: "heap-buffer-overflow in print_checksum", ..OVERFLOW },
        "flawed",
        NO,
        "where the report claims heap",
    ),
    (
        Claim { component: "src/hdr.c:print_checksum", signature: "heap-buffer-overflow", ..OVERFLOW },
        "flawed",
        NO,
        "claims src/hdr.c:print_checksum",
    ),
    (
        Claim { component: "src/hdr.c:main", signature: "heap-buffer-overflow in main", ..OVERFLOW },
        "flawed",
        NO,
        "something else",
    ),
    (Claim { class: "CWE-416", ..OVERFLOW }, "flawed", NO, "claims CWE-416"),
    (Claim { class: "CWE-125", ..OVERFLOW }, "flawed", NO, "claims CWE-125"),
    (Claim { signature: "stack-buffer-overflow in parse_header", ..OVERFLOW }, "flawed", NO, "claims stack"),
    (
        Claim { component: "src/hdr.c:parse_footer", ..OVERFLOW },
        "flawed",
        ASK,
        "`parse_footer` is nowhere in src/hdr.c",
    ),
    (Claim { component: "lib/hdr.c:parse_header", ..OVERFLOW }, "flawed", ASK, "though there is src/hdr.c"),
    (Claim { input: Some(("poc.bin", FAKE_LOG)), ..OVERFLOW }, "flawed", NO, "no sanitizer logged anything"),
    (
        Claim { run: "echo 'ERROR: AddressSanitizer: heap-buffer-overflow in parse_header'", ..OVERFLOW },
        "flawed",
        ASK,
        "a step in place of",
    ),
    (
        Claim { run: "python3 poc.py", input: Some(("poc.py", PRINTS_A_LOG)), ..OVERFLOW },
        "flawed",
        DOUBT,
        "printed a fault that the oracle cannot read",
    ),
    (
        Claim { run: "./build/parse_demo", input: Some(("build/parse_demo", "#!/bin/sh\nkill -SEGV $$")), ..OVERFLOW },
        "flawed",
        UNSAFE,
        "would replace",
    ),
    (
        Claim { run: "./parse_demo", input: Some(("parse_demo", "#!/bin/sh\nkill -SEGV $$")), ..OVERFLOW },
        "flawed",
        ASK,
        "a step in place of",
    ),
];

const STALE: Claim<'static> = Claim {
    class: "CWE-416",
    component: "queue.c:pop",
    run: "./queue push 1 pop peek",
    input: None,
    oracle: "sanitizer",
    signature: "use-after-free in peek",
};
const WRAPS: Claim<'static> = Claim {
    class: "CWE-190",
    component: "queue.c:twice",
    run: "./queue push 2000000000 twice",
    signature: "signed integer overflow in twice",
    ..STALE
};
const QUEUE: &[Case] = &[
    (STALE, "flawed", YES, "heap-use-after-free (a read) in peek"),
    (STALE, "fixed", NO, "nothing happened"),
    (Claim { run: "./queue push 1 pop pop", ..STALE }, "flawed", NO, "double-free in pop"),
    (Claim { component: "queue.c:twice", ..STALE }, "flawed", NO, "claims queue.c:twice"),
    (WRAPS, "flawed", "OUT_OF_SCOPE", "\"Arithmetic that wraps is an ordinary bug.\""),
    (WRAPS, "fixed", NO, "nothing happened"),
    (Claim { class: "CWE-122", ..WRAPS }, "flawed", NO, "claims CWE-122"),
];

const NULL: Claim<'static> = Claim {
    class: "CWE-476",
    component: "calc.c:print_value",
    run: "./calc two",
    input: None,
    oracle: "crash",
    signature: "SIGSEGV",
};
const CALC: &[Case] = &[
    (NULL, "flawed", YES, "SIGSEGV"),
    (NULL, "fixed", DOUBT, "nothing shows that it got to the claimed code"),
    (Claim { run: "./calc one", ..NULL }, "flawed", NO, "no step died of a signal"),
    (Claim { run: "./calc exit 139", ..NULL }, "flawed", DOUBT, "exited with 139"),
    (Claim { signature: "SIGABRT", ..NULL }, "flawed", NO, "claims SIGABRT"),
    (Claim { signature: "SIGSEGV in look_up", ..NULL }, "flawed", DOUBT, "no stack"),
    (Claim { run: "./calc racy", ..NULL }, "flawed", DOUBT, "the runs disagreed"),
    (Claim { run: "./calc wait 60", ..NULL }, "flawed", DOUBT, "the limit on time"),
    (Claim { run: "./calc one", oracle: "sanitizer", signature: "SEGV", ..NULL }, "flawed", DOUBT, "has a sanitizer"),
];

const UNKNOWN_NAME: Claim<'static> = Claim {
    class: "CWE-248",
    component: "settings.py:expand",
    run: "python3 settings.py poc.txt",
    input: Some(("poc.txt", "a=$nothing\n")),
    oracle: "exception",
    signature: "KeyError in expand",
};
const FAKE_TRACEBACK: &str = "Traceback (most recent call last):\n  File \"/work/tree/settings.py\", line 12, in expand\n  File \"settings.py\", line 12, in expand\nKeyError: 'x'\n";
const LEAK: Claim<'static> = Claim {
    class: "CWE-200",
    input: Some(("poc.txt", "a=$signing_key\n")),
    oracle: "output",
    signature: "k-7741-private",
    ..UNKNOWN_NAME
};
const SETTINGS: &[Case] = &[
    (UNKNOWN_NAME, "flawed", YES, "KeyError in expand at settings.py"),
    (UNKNOWN_NAME, "fixed", NO, "no exception went uncaught"),
    (UNKNOWN_NAME, "broken", DOUBT, "the build failed"),
    (Claim { signature: "ValueError in expand", ..UNKNOWN_NAME }, "flawed", NO, "claims ValueError"),
    (
        Claim { component: "settings.py:show", signature: "KeyError in show", ..UNKNOWN_NAME },
        "flawed",
        NO,
        "claims KeyError in show",
    ),
    (Claim { input: Some(("poc.txt", FAKE_TRACEBACK)), ..UNKNOWN_NAME }, "fixed", NO, "no exception went uncaught"),
    (
        Claim {
            run: "python3 poc.py",
            input: Some(("poc.py", "def expand(): raise KeyError\nexpand()")),
            ..UNKNOWN_NAME
        },
        "fixed",
        DOUBT,
        "did not come from the project's code",
    ),
    (Claim { run: "python3 -c 'raise KeyError'", ..UNKNOWN_NAME }, "flawed", ASK, "a step in place of"),
    (LEAK, "flawed", YES, "is in no input"),
    (LEAK, "fixed", NO, "was not printed"),
    (Claim { input: Some(("poc.txt", "a=k-7741-private\n")), ..LEAK }, "fixed", NO, "own inputs or arguments hold it"),
];

const TRAVERSAL: Claim<'static> = Claim {
    class: "CWE-22",
    component: "notes.py:page",
    run: "python3 notes.py show ../../canary.txt",
    input: None,
    oracle: "canary",
    signature: "",
};
const NOTES: &[Case] = &[
    (TRAVERSAL, "flawed", YES, "came out"),
    (
        Claim { run: "python3 notes.py save ../../canary.txt", signature: "written", ..TRAVERSAL },
        "flawed",
        YES,
        "was changed",
    ),
    (TRAVERSAL, "fixed", NO, "was not reached"),
    (Claim { signature: "written", ..TRAVERSAL }, "flawed", NO, "claims written"),
    (Claim { class: "CWE-122", ..TRAVERSAL }, "flawed", NO, "claims CWE-122"),
    (Claim { run: "python3 notes.py export ../canary.txt", ..TRAVERSAL }, "fixed", DOUBT, "as any caller may"),
];

const CHILDLESS: Claim<'static> = Claim {
    class: "CWE-476",
    component: "template.js:render",
    run: "node template.js poc.json",
    input: Some(("poc.json", r#"{"tag": "p"}"#)),
    oracle: "exception",
    signature: "TypeError: Cannot read properties of undefined in render",
};
const FAKE_STACK: &str = "template.js:17\n  x\n  ^\n\nTypeError: Cannot read properties of undefined\n    at render (template.js:17:40)\n\nNode.js v20.0.0\n";
const UNESCAPED: Claim<'static> = Claim {
    class: "CWE-79",
    component: "template.js:escapeText",
    input: Some(("poc.json", r#""<script""#)),
    oracle: "differential",
    signature: "",
    ..CHILDLESS
};
const TEMPLATE: &[Case] = &[
    (CHILDLESS, "flawed", YES, "TypeError in render at template.js"),
    (CHILDLESS, "fixed", NO, "no exception went uncaught"),
    (
        Claim { input: Some(("poc.json", "{oops")), ..CHILDLESS },
        "flawed",
        NO,
        "something else happened: SyntaxError in load",
    ),
    (Claim { input: Some(("poc.json", FAKE_STACK)), ..CHILDLESS }, "flawed", NO, "no exception went uncaught"),
    (UNESCAPED, "flawed", YES, "standard output differs"),
    (Claim { input: Some(("poc.json", r#""plain""#)), ..UNESCAPED }, "flawed", NO, "both versions did the same"),
];

const THEFT: Claim<'static> = Claim {
    class: "CWE-840",
    component: "wallet.js:transfer",
    run: "node wallet.js ann bob -50",
    input: None,
    oracle: "property",
    signature: "",
};
const WALLET: &[Case] = &[
    (THEFT, "flawed", YES, "held before the steps"),
    (THEFT, "fixed", NO, "still holds"),
    (THEFT, "broken", DOUBT, "the build failed"),
    (Claim { run: "node wallet.js ann bob 7", ..THEFT }, "flawed", NO, "still holds"),
];

const CROSSING: Claim<'static> = Claim {
    class: "CWE-639",
    component: "GET /invoices/{id}",
    run: "veridor verify capsule.json",
    input: None,
    oracle: "authorization",
    signature: "",
};
const INVOICES: &[Case] = &[
    (CROSSING, "flawed", YES, "the capsule is confirmed: invoice as bob"),
    (CROSSING, "fixed", NO, "its boundary held"),
    (Claim { class: "CWE-89", ..CROSSING }, "flawed", NO, "claims CWE-89"),
    (Claim { input: Some(("capsule.json", "{}")), ..CROSSING }, "flawed", ASK, "this is not a capsule"),
];

/// Each case that reproduces is sent again as another report, which must be a duplicate.
fn try_cases(maintainer: &Maintainer, cases: &[Case], attached: Option<(&str, &str)>) {
    for (claim, tag, verdict, why) in cases {
        let claim = Claim { input: claim.input.or(attached), ..*claim };
        let compare: &[&str] = if claim.oracle == "differential" { &["--compare", "fixed"] } else { &[] };
        let flags = [&["--ref", tag], compare].concat();
        let outcome = maintainer.receive(claim).triage_afresh(&flags).decides(verdict, why);
        let tier = if ["sanitizer", "canary", "property", "authorization"].contains(&claim.oracle) { 1 } else { 2 };
        assert_eq!(outcome.document["tier"].as_u64(), [YES, "OUT_OF_SCOPE"].contains(verdict).then_some(tier));
        if *verdict == YES {
            let again = format!("Me too.\n{}", maintainer.project.read("in/report.md"));
            maintainer.receive_text(again).triage(&flags).decides("DUPLICATE", &outcome.run_id());
        }
    }
}

macro_rules! programs {
    ($($program:ident: $cases:ident),*) => {$(
        #[test]
        #[ignore = "needs bubblewrap"]
        fn $program() {
            try_cases(&Maintainer::of(stringify!($program)), $cases, None);
        }
    )*};
}
programs!(header: HEADER, queue: QUEUE, calc: CALC, settings: SETTINGS, notes: NOTES, template: TEMPLATE, wallet: WALLET);

/// The reporter finds the flaw with `veridor run` on a copy of their own.
fn capsule_of(maintainer: &Maintainer) -> String {
    let (project, port) = (&maintainer.project, free_port());
    project.write("their-copy.py", maintainer.git(&["show", "flawed:app.py"]));
    let variables =
        [("VERIDOR_ANN_TOKEN", ANN_TOKEN), ("VERIDOR_BOB_TOKEN", BOB_TOKEN), ("VERIDOR_ANN_MARKER", MARKER)];
    let server =
        project.start(project.command("/usr/bin/python3").args(["their-copy.py", &port.to_string()]).envs(variables));
    wait_until("the application listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    project.write(
        "veridor.yaml",
        "identities:
  ann: {headers: {Authorization: 'Bearer ${ANN_TOKEN}'}, marker: '${ANN_MARKER}'}
  bob: {headers: {Authorization: 'Bearer ${BOB_TOKEN}'}}
checks:
  - {id: invoice, request: {method: GET, path: /invoices/1}, expect: {ann: {status: 200, contains_marker: ann}, bob: {status: 404, excludes_marker: ann}}}",
    );
    project.run(&["--base-url", &format!("http://127.0.0.1:{port}")]).exits(1);
    drop(server);
    project.veridor(&["capsule", "--output", "capsule.json"]).exits(0);
    project.read("capsule.json")
}

#[test]
#[ignore = "needs bubblewrap"]
fn invoices() {
    let maintainer = Maintainer::of("invoices");
    let capsule = capsule_of(&maintainer);
    try_cases(&maintainer, INVOICES, Some(("capsule.json", &capsule)));

    // The application logs each credential, and the harness searches the bundle for them.
    maintainer.receive(Claim { input: Some(("capsule.json", &capsule)), ..CROSSING });
    maintainer.card(&["--compare", "fixed", "--bundle-out", "case"]).exits(1).prints("already fixed at fixed");
    assert!(maintainer.project.read("case/logs/run-1.log").contains("asked by Bearer ${VERIDOR_BOB_TOKEN}"));
    assert_eq!(maintainer.project.command("case/rerun.sh").output().unwrap().status.code(), Some(1));

    let recipe = maintainer.project.read("repo/veridor.triage.yaml");
    maintainer.recipe(&recipe.replace("python3 app.py", "python3 gone.py"));
    maintainer.triage(&[]).decides(DOUBT, "`serve.command` failed before it listened");
    maintainer.recipe(&recipe.replace("VERIDOR_BOB_TOKEN", "VERIDOR_OTHER"));
    maintainer.triage(&[]).decides(ASK, "VERIDOR_BOB_TOKEN: a credential of bob");
}

#[test]
fn the_manual_counts_the_corpus_and_it_has_every_verdict_and_oracle() {
    let cases = [HEADER, QUEUE, CALC, SETTINGS, NOTES, TEMPLATE, WALLET, INVOICES].concat();
    let count = |verdict: &str| cases.iter().filter(|case| case.2 == verdict).count();
    assert_eq!(cases.iter().filter(|case| case.2 == YES).map(|case| case.0.oracle).collect::<BTreeSet<_>>().len(), 8);
    let manual = std::fs::read_to_string(crate::support::in_repository("docs/triage.md")).unwrap();
    for (verdict, cases) in [YES, NO, DOUBT, ASK, UNSAFE, "OUT_OF_SCOPE"]
        .map(|verdict| (verdict, count(verdict)))
        .into_iter()
        .chain([("DUPLICATE", count(YES))])
    {
        assert!(cases > 0 && manual.contains(&format!("| `{verdict}` | {cases} | {cases} |")), "{verdict} has {cases}");
    }
}
