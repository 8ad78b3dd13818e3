//! A machine that is unwell, while the target leaks: no command may hang, panic or pass.

use std::process::Output;

use crate::support::invoices::*;
use crate::support::past::{past, refused};
use crate::support::{Project, Reply, Server, free_port};

/// In the script, `$0` is the binary.
fn shell(project: &Project, script: &str) -> (Option<i32>, String) {
    let Output { status, stdout, stderr } =
        project.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_veridor")]).output().unwrap();
    project.assert_no_secret_on_disk();
    (status.code(), String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned())
}

#[test]
fn too_few_file_descriptors() {
    let leaks_one = |request: &crate::support::Request| match &*request.path {
        "/invoices/30" => bob_gets(invoice())(request),
        _ => correct(request),
    };
    let (_server, project) = scene(leaks_one, |suite| suite["checks"] = many_checks(30));
    let mut codes = Vec::new();
    // Under the lowest limit, an inherited descriptor would take the one that the loader needs to start the binary.
    let close_inherited = "exec 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9<&-";
    let run = "exec \"$0\" run --jobs 30 --require-complete --retries 1";
    for limit in 4..=28 {
        let (code, printed) = shell(&project, &format!("{close_inherited}; ulimit -n {limit}; {run}"));
        assert!(
            matches!(code, Some(1 | 3)) || (code == Some(2) && printed.contains("help: ")),
            "{limit}: {code:?} {printed}"
        );
        codes.push(code);
    }
    assert!(codes.contains(&Some(2)) && codes.contains(&Some(1)), "{codes:?}");
    project.veridor(&["ledger", "verify"]).exits(0);
}

#[test]
fn an_output_that_is_closed_or_full() {
    let (_server, project) = scene(bob_gets(invoice()), unedited);
    for redirection in [">&-", "2>&-", ">&- 2>&- <&-", "2>/dev/full"] {
        assert_eq!(shell(&project, &format!("exec \"$0\" run {redirection}")).0, Some(1), "{redirection}");
    }
    let (code, printed) = shell(&project, "exec \"$0\" run --sarif out.sarif >/dev/full");
    assert!(code == Some(2) && printed.contains("cannot write the output") && project.path("out.sarif").exists());
    project.veridor(&["ledger", "verify"]).exits(0).prints("in 5 runs");
}

#[test]
fn a_proxy_that_is_down_refuses_everyone_or_is_misspelt() {
    let (_server, project) = scene(correct, unedited);
    let gateway = Server::start(|_| Reply::status(407));
    let blocker = Server::start(|_| Reply::status(403));
    for proxy in [format!("http://127.0.0.1:{}", free_port()), gateway.url.clone(), blocker.url.clone()] {
        project.set("HTTP_PROXY", &proxy);
        // The name is never looked up: the request goes to the proxy.
        assert_ne!(
            project.run(&["--base-url", "http://api.invalid", "--retries", "0"]).warns("through the proxy").code,
            Some(0)
        );
    }
    project.set("HTTP_PROXY", "not a url at all");
    project.run(&[]).exits(0);
}

#[test]
fn any_page_of_the_ledger_overwritten() {
    const PAGE: usize = 4_096;
    let project = past([(2, refused()), (1, invoice())]);
    let whole = std::fs::read(project.path(".veridor/ledger.db")).unwrap();
    for start in (0..whole.len()).step_by(PAGE) {
        let mut damaged = whole.clone();
        damaged[start..start + PAGE].fill(0xa5);
        project.write("damaged.db", damaged);
        let code = |command: &[&str]| project.veridor(&[command, &["--ledger", "damaged.db"]].concat()).code.unwrap();
        assert!(matches!(code(&["drift", "--since", "1d", "--fail-on-drift", "opened"]), 1 | 2), "at {start}");
        assert!(matches!(code(&["ledger", "verify"]), 1 | 2), "at {start}");
        assert!(matches!(code(&["run", "--retries", "0"]), 2 | 3), "at {start}");
        ["damaged.db-wal", "damaged.db-shm"].iter().for_each(|name| _ = std::fs::remove_file(project.path(name)));
    }
}

#[test]
#[ignore = "needs root and setpriv"]
fn a_read_only_ledger_refuses_a_run_unsent_and_can_be_read() {
    let (server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    server.deploy(bob_gets(invoice()));
    project.run(&[]).exits(1);
    server.take_requests();
    // Root without its capabilities is bound by a file's mode.
    let unprivileged = "exec setpriv --bounding-set=-all --inh-caps=-all \"$0\"";
    for read_only in [".veridor/ledger.db", ".veridor"] {
        let (code, printed) = shell(&project, &format!("chmod a-w {read_only}; {unprivileged} run"));
        assert!(code == Some(2) && printed.contains("help: "), "{printed}");
        assert_eq!(shell(&project, &format!("{unprivileged} drift --since 1h --fail-on-drift opened")).0, Some(1));
    }
    assert_eq!(server.requests(), []);
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_that_steps_back_between_runs_or_during_one() {
    let (server, project) = scene(correct, unedited);
    let closed = project.run(&[]).exits(0).run_id();
    server.deploy(bob_gets(invoice()));
    let (code, printed) = shell(&project, "exec faketime -f -2d \"$0\" run");
    assert!(code == Some(1) && printed.contains("the clock is behind"), "{printed}");
    let drift = project.drift(&["--since", "latest~1", "--fail-on-drift", "opened"]).exits(1);
    assert_eq!(drift.list("/changes", &["kind", "before_run"])[0], format!("reach_opened {closed}"));

    let offset = project.path("offset");
    project.write("offset", "+1d");
    server.deploy(move |request| {
        std::fs::write(&offset, "-9d").unwrap();
        bob_gets(invoice())(request)
    });
    let stepping = "FAKETIME_TIMESTAMP_FILE=offset FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1";
    let library = "LD_PRELOAD=$(faketime -m now printenv LD_PRELOAD)";
    assert_eq!(shell(&project, &format!("{library} {stepping} \"$0\" run")).0, Some(1));
    let newest = "SELECT started_at > datetime('now', '+20 hours'), finished_at >= started_at FROM runs ORDER BY started_at DESC LIMIT 1";
    assert_eq!(project.sql(newest), ["1 1"]);
    project.veridor(&["ledger", "verify"]).exits(0);
}
