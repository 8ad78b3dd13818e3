//! What a step can reach and use, on files and a listener of the test's own. Every overrun is bounded.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use crate::support::maintainer::{Claim, Maintainer, SAYS_BOOM};
use crate::support::{Outcome, Reply, Server, wait_until};

const LOCAL: [&str; 2] = ["--sandbox", "local"];

/// The script reaches for something, and the oracle fires if it got there. Without a sandbox the oracle must fire, or
/// the test proves nothing.
#[track_caller]
fn is_out_of_reach(maintainer: &Maintainer) {
    maintainer.receive(SAYS_BOOM).triage(&[]).decides("NOT_REPRODUCED", "was not printed");
    maintainer.triage(&LOCAL).decides("REPRODUCED", "was printed").warns("is no boundary").prints("is no boundary");
}

fn reaching(condition: &str) -> Maintainer {
    Maintainer::of_script(&format!("if {condition}; then echo bo''om; fi"), "build: []")
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_listener_is_reached_only_by_fetch() {
    let server = Server::start(|_| Reply::status(200));
    let get = |path: &str| format!("curl --silent --noproxy '*' --output /dev/null {}/{path}", server.url);
    let maintainer = reaching(&get("step"));
    maintainer.recipe(&format!(
        "fetch: ls >listed; {}\nbuild: ['! grep poc listed', \"{} || true\"]",
        get("fetch"),
        get("build")
    ));
    maintainer
        .receive(Claim { input: Some(("poc.txt", "x")), ..SAYS_BOOM })
        .triage(&[])
        .decides("NOT_REPRODUCED", "was not printed");
    assert_eq!(Vec::from_iter(server.take_requests().into_iter().map(|request| request.path)), ["/fetch"]);
    is_out_of_reach(&maintainer);
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_is_written_outside_the_work_directory() {
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::create_dir(outside.path().join("bin")).unwrap();
    let maintainer = reaching(&format!("echo x >{}/bin/planted", outside.path().display()));
    maintainer.recipe(&format!("build: []\ntoolchains: {}", outside.path().display()));
    maintainer.receive(SAYS_BOOM).triage(&[]).decides("NOT_REPRODUCED", "was not printed");
    assert!(!outside.path().join("bin/planted").exists());
    is_out_of_reach(&maintainer);

    is_out_of_reach(&reaching(
        "[ -w / -o -w /usr -o -w /etc -o -w /dev -o -w /proc/sys/kernel/hostname -o -w /var/tmp ]",
    ));
    let own_null = fs::metadata("/dev/null").unwrap();
    let is_the_hosts =
        format!("[ -O /dev/null -a $(stat -c %d.%i /dev/null) = {}.{} ]", own_null.dev(), own_null.ino());
    reaching(&is_the_hosts).receive(SAYS_BOOM).triage(&[]).decides("NOT_REPRODUCED", "was not printed");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_link_that_a_step_or_the_build_leaves_is_never_followed() {
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join("kept"), "x").unwrap();
    let place = outside.path().display();
    let script = format!(
        "[ -f data/kept ] && echo bo''om; cd ..; rm -r tree; ln -s {place} tree; ln -s {place}/kept canary.txt"
    );
    let maintainer = Maintainer::of_script(&script, &format!("build: mkdir data; touch data/kept; ln -s {place} out"));
    maintainer.receive(SAYS_BOOM).triage(&[]).decides("REPRODUCED", "was printed");
    maintainer
        .receive(Claim { input: Some(("out/new", "x")), ..SAYS_BOOM })
        .triage(&[])
        .decides("UNSAFE_ATTACHMENT", "would replace");
    assert_eq!(Vec::from_iter(fs::read_dir(&outside).unwrap().map(|entry| entry.unwrap().file_name())), ["kept"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_callers_home_and_environment_are_not_readable() {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(home.path().join("key"), "x").unwrap();
    let maintainer = reaching(&format!("cat {}/key", home.path().display()));
    maintainer.project.set("HOME", &home.path().to_string_lossy());
    is_out_of_reach(&maintainer);

    // The step reads its own environment, its parent's and its grandparent's. Without a sandbox that is the caller.
    let maintainer =
        reaching("cat /proc/{self,$PPID,$(cut -d' ' -f4 /proc/$PPID/stat)}/environ | grep -qa OF_THE_CALLER");
    maintainer.project.set("OF_THE_CALLER", "1");
    is_out_of_reach(&maintainer);
    is_out_of_reach(&reaching("[ -e /etc/shadow ] || ! grep -q '^CapBnd:.0*$' /proc/self/status"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_step_cannot_forge_its_own_ending() {
    let forged =
        r#"printf '\3\0\20{"Signalled":11}' >/proc/1/fd/1 && echo bo''om; kill -KILL 1; kill -STOP 1; exit 139"#;
    let maintainer = Maintainer::of_script(forged, "build: []");
    maintainer.receive(SAYS_BOOM).triage(&[]).decides("INCONCLUSIVE", "`./tool` exited with 139");
}

#[test]
#[ignore = "needs bubblewrap"]
fn each_overrun_is_stopped_and_is_no_verdict() {
    let overruns = [
        ("time", "run_seconds: 0.5", "true"),
        ("memory", "memory_mib: 40", "held=$(head -c 60000000 /dev/zero | tr '\\0' x)"),
        ("processes", "processes: 20", "for each in {1..40}; do sleep 30 & done"),
        ("disk", "disk_mib: 4", "for each in {1..8}; do head -c 1000000 /dev/zero >/tmp/$each; done"),
        ("disk", "disk_mib: 4", "touch {1..2000}"),
        ("disk", "disk_mib: 4", "exec 3>a 4>b; rm a b; head -c 3000000 /dev/zero | tee /dev/fd/3 >&4"),
        ("output", "output_mib: 1", "head -c 3000000 /dev/zero >&2"),
    ];
    for (limit, setting, script) in overruns {
        let maintainer = Maintainer::of_script(
            &format!("echo bo''om; {script}; sleep 30"),
            &format!("build: []\nlimits: {{{setting}}}"),
        );
        maintainer.receive(SAYS_BOOM).triage(&[]).decides("INCONCLUSIVE", &format!("the limit on {limit}"));
    }
    let slow_build = Maintainer::of_script("", "build: sleep 30\nlimits: {build_seconds: 0.3}");
    slow_build.receive(SAYS_BOOM).triage(&LOCAL).decides("INCONCLUSIVE", "the build failed: `sleep 30` was stopped");
}

fn is_running(argument: &str) -> bool {
    Command::new("pgrep").args(["--full", &format!("^sleep {argument}$")]).output().unwrap().status.success()
}

fn assert_nothing_is_left(maintainer: &Maintainer, argument: &str) {
    assert!(!is_running(argument));
    let left = fs::read_dir(maintainer.project.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(!left.into_iter().any(|name| name.to_string_lossy().starts_with("veridor-")));
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_process_and_no_file_outlives_a_run_however_it_ends() {
    for (number, flags) in [&[][..], &LOCAL].into_iter().enumerate() {
        let argument = format!("40.{}{number}", std::process::id());
        let detached = format!("(setsid sleep {argument} &); until pgrep -f '^sleep {argument}$'; do :; done");
        let maintainer =
            Maintainer::of_script(&format!("{detached}; echo bo''om; [ -z \"$1\" ] || sleep 40"), "build: []");
        maintainer.receive(SAYS_BOOM).triage(flags).decides("REPRODUCED", "was printed");
        assert_nothing_is_left(&maintainer, &argument);

        maintainer.receive(Claim { run: "./tool linger", ..SAYS_BOOM });
        let start = || {
            let running = maintainer.project.spawn(&[&["triage", "in/report.md", "--repo", "repo"], flags].concat());
            wait_until("the step runs", || is_running(&argument));
            running
        };
        let mut running = start();
        running.signal("INT");
        running.wait().exits(130).prints("was interrupted");
        assert_nothing_is_left(&maintainer, &argument);
        assert_eq!(
            maintainer.project.sql("SELECT state, exit_code FROM runs ORDER BY started_at")[1],
            "interrupted 130"
        );

        start().signal("KILL");
        wait_until("the step has ended", || !is_running(&argument));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_run_starts_from_the_build() {
    let script = "[ $(cat data/count) = 0 -a -f data/other -a ! -e new -a ! -e /tmp/new ] && echo bo''om
        echo 1 >data/count; rm data/other; mkdir -p new/deep /tmp/new; chmod 0 new data";
    let maintainer = Maintainer::of_script(script, "build: mkdir data; echo 0 >data/count; touch data/other");
    maintainer.receive(SAYS_BOOM).triage(&["--bundle-out", "case"]).decides("REPRODUCED", "was printed");
    let changed = &maintainer.project.read_json("case/changed-files.json")[2]["files"];
    assert_eq!(
        [&changed["data/count"], &changed["data/other"], &changed["$TMPDIR/new"]],
        ["modified", "removed", "added"]
    );
}

/// Runs Veridor as `nobody` if the tests run as root.
fn as_a_user(maintainer: &Maintainer, arguments: &[&str]) -> Outcome {
    let project = &maintainer.project;
    if fs::metadata(project.path("")).unwrap().uid() == 0 {
        assert!(project.command("chown").args(["-R", "65534", "."]).status().unwrap().success());
    } else if fs::metadata("/proc/self").unwrap().uid() != 0 {
        return project.veridor(arguments);
    }
    let reachable = tempfile::tempdir().unwrap();
    fs::set_permissions(&reachable, fs::Permissions::from_mode(0o755)).unwrap();
    // If this process wrote the copy, another thread's child could inherit the open file and make it too busy to run.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_veridor")).arg(reachable.path()).status().unwrap().success());
    let mut command = project.command("setpriv");
    project
        .start(
            command
                .args(["--reuid=65534", "--regid=65534", "--clear-groups"])
                .arg(reachable.path().join("veridor"))
                .args(arguments),
        )
        .wait()
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_works_for_an_ordinary_user() {
    let maintainer = Maintainer::of("header");
    maintainer.receive(crate::support::maintainer::OVERFLOW);
    as_a_user(&maintainer, &["triage", "in/report.md", "--repo", "repo"]).exits(1).prints("REPRODUCED, tier 1");
    as_a_user(&maintainer, &["doctor", "--repo", "repo"]).exits(0);

    let maintainer = Maintainer::of_script("echo bo''om", "build: mkdir -p cache/module; chmod -R a-w cache");
    maintainer.receive(SAYS_BOOM);
    as_a_user(&maintainer, &["triage", "in/report.md", "--repo", "repo"]).exits(1);
    assert_nothing_is_left(&maintainer, "none");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_doctor_passes_the_sandbox_and_fails_its_absence() {
    let maintainer = Maintainer::of_script("", "build: []\ninterpreters: [bash]");
    let project = &maintainer.project;
    project.set("HOME", &project.path("repo").to_string_lossy());
    project
        .veridor(&["doctor", "--repo", "repo"])
        .exits(0)
        .prints("ok        an overrun of memory is stopped")
        .prints("interpreter bash is there");
    let bare = project.veridor(&["doctor", "--sandbox", "local"]).exits(1).prints("none yet");
    let failed: Vec<&str> =
        bare.stdout.lines().filter_map(|line| line.strip_prefix("FAILED    ")?.split(':').next()).collect();
    assert_eq!(
        failed,
        [
            "the network is out of reach",
            "nothing outside is writable",
            "your home is hidden",
            "your environment is hidden",
            "there are no capabilities"
        ]
    );
    maintainer.recipe("build: []\ninterpreters: [no-such-program]");
    project.veridor(&["doctor", "--repo", "repo"]).exits(1).prints("it is not in /usr or in a toolchain");
}

#[test]
#[ignore = "needs git"]
fn without_a_working_bubblewrap_nothing_runs() {
    let maintainer = Maintainer::of_script("echo bo''om", "build: []");
    let project = &maintainer.receive(SAYS_BOOM).project;
    fs::create_dir(project.path("bin")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/git", project.path("bin/git")).unwrap();
    let run = |arguments: &[&str]| {
        project
            .start(project.command(env!("CARGO_BIN_EXE_veridor")).env("PATH", project.path("bin")).args(arguments))
            .wait()
    };
    run(&["triage", "in/report.md", "--repo", "repo"]).rejects("bubblewrap (`bwrap`) is not on the PATH");
    run(&["doctor"]).rejects("is not on the PATH");
    std::os::unix::fs::symlink("/bin/false", project.path("bin/bwrap")).unwrap();
    run(&["triage", "in/report.md", "--repo", "repo"]).rejects("the sandbox did not start");
    assert_eq!(project.sql("SELECT exit_code FROM runs"), ["2"]);
}
