//! What is built: submodules, the cache, the variables of `fetch`, and the recipes that `recipe init` writes.

use std::fs;

use crate::support::maintainer::{Claim, Maintainer, SAYS_BOOM};
use crate::support::{Outcome, Reply, Server, files_under, wait_until};

const YES: &str = "REPRODUCED";
const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";

/// Its `fetch` calls the server, which thereby counts the builds.
fn counting(server: &Server, script: &str, more: &str) -> Maintainer {
    let recipe = format!("fetch: curl --silent --output /dev/null {}\nbuild: pwd >built\n{more}", server.url);
    Maintainer::of_script(script, &recipe)
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_build_is_reused_until_something_that_decides_it_changes() {
    let (server, tools) =
        (Server::start(|_| Reply::status(200)), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    fs::create_dir(tools.path().join("bin")).unwrap();
    let script = "[ $(cat built) = $PWD -a ! -e $TMPDIR/left -a ! -e other.txt ] && echo bo''om; echo x >built; touch $TMPDIR/left";
    let maintainer =
        counting(&server, script, &format!("toolchains: {}\nfetch_variables: MIRROR", tools.path().display()));
    let project = &maintainer.project;
    let builds = |flags: &[&str]| {
        let outcome = maintainer.receive(SAYS_BOOM).triage(flags).decides(YES, "");
        let has_built = !server.take_requests().is_empty();
        assert_eq!(outcome.document["build_reused"], !has_built);
        has_built
    };
    maintainer.receive(Claim { input: Some(("other.txt", "")), ..SAYS_BOOM }).triage(&[]).decides(NO, "");
    assert_eq!((server.take_requests().len(), builds(&[]), builds(&["--rebuild"])), (1, false, true));

    let cached = || files_under(&project.path("cache")).into_iter().filter(|file| file.ends_with("built"));
    let changes: [&dyn Fn(); 4] = [
        &|| maintainer.recipe(&project.read("repo/veridor.triage.yaml").replace("pwd", "pwd -P")),
        &|| fs::write(tools.path().join("bin/compiler"), "new").unwrap(),
        &|| project.set("MIRROR", "http://localhost"),
        &|| cached().for_each(|file| fs::remove_file(file).unwrap()),
    ];
    for change in changes {
        change();
        assert_eq!([builds(&[]), builds(&[])], [true, false]);
    }
    maintainer.commit("later");
    assert_eq!(
        [builds(&["--ref", "later"]), builds(&["--sandbox", "local"]), builds(&["--sandbox", "local"])],
        [true; 3]
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_report_can_neither_reach_the_cache_nor_learn_or_use_the_name_of_its_directory() {
    let maintainer = Maintainer::of_script("echo $PWD; if [ -e \"$1\" ]; then echo bo''om; fi", "build: pwd >built");
    let project = &maintainer.project;
    let run = format!("./tool {}", project.path("cache/veridor").display());
    maintainer.receive(Claim { run: &run, ..SAYS_BOOM }).triage(&["--bundle-out", "case"]).decides(NO, "");
    maintainer.triage(&["--sandbox", "local"]).decides(YES, "");

    let built = files_under(&project.path("cache")).into_iter().find(|file| file.ends_with("built")).unwrap();
    let root = fs::read_to_string(built).unwrap();
    let name = root.split('/').nth(1).unwrap();
    assert!(files_under(&project.path("case")).iter().all(|file| !fs::read_to_string(file).unwrap().contains(name)));
    for (text, is_reused) in [("harmless", true), (&*root, false)] {
        let outcome = maintainer.receive(Claim { input: Some(("poc.txt", text)), ..SAYS_BOOM }).triage(&[]);
        assert_eq!(outcome.decides(NO, "").document["build_reused"], is_reused);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn triages_at_one_time_share_the_cache_and_an_unfinished_build_is_not_kept() {
    let server = Server::start(|_| Reply::status(200));
    let maintainer = counting(&server, "[ $(cat built) = $PWD ] && echo bo''om", "");
    let project = &maintainer.receive(SAYS_BOOM).project;
    // The harness searches the project's directory after each command, while the others still change their files.
    let outside = tempfile::tempdir().unwrap();
    let start = |flags: &[&str]| {
        let mut command = project.command(env!("CARGO_BIN_EXE_veridor"));
        command.env("TMPDIR", outside.path()).env("XDG_CACHE_HOME", outside.path()).args([
            "triage",
            "in/report.md",
            "--repo",
            "repo",
        ]);
        command.args(flags).arg("--output-dir").arg(tempfile::tempdir_in(&outside).unwrap().keep());
        project.start(&mut command)
    };
    let flags: [&[&str]; 6] = [&[], &["--rebuild"], &[], &["--rebuild"], &[], &[]];
    flags.map(start).into_iter().for_each(|running| _ = running.wait().exits(1));
    start(&[]).wait().exits(1).warns("reusing the build");

    maintainer.recipe(&format!("fetch: curl --silent --output /dev/null {}; sleep 30\nbuild: []", server.url));
    for _ in 0..2 {
        server.take_requests();
        let mut running = start(&[]);
        wait_until("it builds", || !server.take_requests().is_empty());
        running.signal("INT");
        running.wait().exits(130);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn only_fetch_gets_the_named_variables_and_never_a_credential() {
    let recipe = "fetch: echo $MIRROR$OTHER >fetched\nbuild: echo $MIRROR >built\nfetch_variables: [MIRROR, UNSET]";
    let maintainer =
        Maintainer::of_script("[ \"$(cat fetched built)$MIRROR\" = http://mirror ] && echo bo''om", recipe);
    let project = &maintainer.project;
    [("MIRROR", "http://mirror"), ("OTHER", "x")].iter().for_each(|(name, value)| project.set(name, value));
    maintainer.receive(SAYS_BOOM).triage(&[]).decides(YES, "");
    project.set("MIRROR", "http://ann:a-password-of-ann@mirror");
    project.never_shows("a-password-of-ann");
    maintainer.card(&[]).rejects("MIRROR holds a credential");
}

#[test]
#[ignore = "needs bubblewrap"]
fn submodules_are_exported_at_their_recorded_commits_or_named_as_missing() {
    let [inner, library] =
        ["echo bo''om", "function greet { :; }; nested/tool"].map(|script| Maintainer::of_script(script, "build: []"));
    let maintainer = Maintainer::of_script("cd vendor/lib; [ ! -e tool ] || ./tool; exit $1", "build: 'true'");
    let git = |maintainer: &Maintainer, line: &str| {
        maintainer.git(&[&["-c", "protocol.file.allow=always"], &line.split(' ').collect::<Vec<_>>()[..]].concat())
    };
    for (outer, added, path) in [(&library, &inner, "nested"), (&maintainer, &library, "vendor/lib")] {
        git(outer, &format!("submodule add {} {path}", added.project.path("repo").display()));
        outer.commit("with");
    }
    git(&maintainer, "submodule update --init --recursive");
    git(&maintainer, "clone . ../shallow");
    maintainer.project.write("repo/vendor/lib/nested/tool", "");
    let claim = Claim { component: "vendor/lib/tool:greet", ..SAYS_BOOM };
    let triage = |claim, repository: &str| -> Outcome {
        let arguments = ["triage", "in/report.md", "--ref", "with", "--output", "json", "--repo", repository];
        let outcome = maintainer.receive(claim).project.veridor(&arguments);
        Outcome { document: outcome.stdout.parse().unwrap(), ..outcome }
    };
    triage(claim, "shallow").decides(DOUBT, "the clone lacks 1 submodule (vendor/lib)").prints("git submodule update");
    let without = triage(SAYS_BOOM, "shallow").decides(NO, "").prints("what was not exported");
    assert_eq!(without.document["missing_submodules"], serde_json::json!(["vendor/lib"]));
    triage(Claim { run: "./tool 1", ..SAYS_BOOM }, "shallow").decides(DOUBT, "a submodule is missing");
    triage(claim, "repo").decides(YES, "");
    triage(Claim { component: "vendor/lib/tool:absent", ..claim }, "repo").decides("NEEDS_INFO", "is nowhere in");

    // Git keeps the clone of a submodule that a later commit removed.
    git(&maintainer, "rm --force vendor/lib");
    maintainer.commit("without");
    triage(claim, "repo").decides(YES, "");
}

fn reproduces_from_the_starter(files: &[(&str, &str)], kind: &str, report: &str, place: &str) {
    let maintainer = Maintainer::of_files(files, "");
    maintainer.project.veridor(&["recipe", "init", "--repo", "repo", "--force"]).exits(0).prints(kind);
    for is_reused in [false, true] {
        let outcome =
            maintainer.receive_text(report).triage(&["--ref", "flawed", "--code-block", "1"]).decides(YES, place);
        assert_eq!(outcome.document["build_reused"], is_reused);
    }
}

#[test]
#[ignore = "needs bubblewrap, autotools and CMake"]
fn the_starter_recipes_build_a_c_library() {
    let source = ("src/peek.c", "int peek(int *at) { return *at; }");
    let report = "It crashes.\n```c\nint peek(int *);\nint main(void) { return peek(0); }\n```";
    let configure = "AC_INIT([peek], m4_esyscmd_s([git describe --always]))\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let automake = "lib_LTLIBRARIES = libpeek.la\nlibpeek_la_SOURCES = src/peek.c\n";
    let tools = ("pyproject.toml", "[tool.ruff]\n");
    reproduces_from_the_starter(
        &[source, ("configure.ac", configure), ("Makefile.am", automake)],
        "autotools",
        report,
        "src/peek.c:1",
    );
    reproduces_from_the_starter(
        &[source, ("CMakeLists.txt", "project(peek C)\nadd_library(peek src/peek.c)")],
        "CMake",
        report,
        "src/peek.c:1",
    );
    let shared = ("CMakeLists.txt", "project(peek C)\nadd_library(peek SHARED src/peek.c)");
    reproduces_from_the_starter(&[source, shared], "CMake", report, "src/peek.c:1");
    reproduces_from_the_starter(
        &[source, tools, ("Makefile", "libpeek.a: src/peek.o\n\tar rcs $@ $^")],
        "Make",
        report,
        "src/peek.c:1",
    );
}

/// The project is its own build backend, so that nothing is downloaded.
const BACKEND: &str = "import zipfile
def build_wheel(directory, *_, **__):
    with zipfile.ZipFile(directory + '/halves-1-py3-none-any.whl', 'w') as wheel:
        wheel.write('src/halves.py', 'halves.py')
        for name, text in dict(METADATA='Metadata-Version: 2.1\\nName: halves\\nVersion: 1', WHEEL='Wheel-Version: 1.0', RECORD='').items():
            wheel.writestr('halves-1.dist-info/' + name, text)
    return 'halves-1-py3-none-any.whl'
";

#[test]
#[ignore = "needs bubblewrap, Python's venv and npm"]
fn the_starter_recipes_install_a_python_and_a_node_package_under_their_names() {
    let settings = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
    let python =
        [("pyproject.toml", settings), ("backend.py", BACKEND), ("src/halves.py", "def half(n): return 1 // n")];
    reproduces_from_the_starter(
        &python,
        "Python",
        "ZeroDivisionError\n```py\nimport halves\nhalves.half(0)\n```",
        "src/halves.py:1",
    );

    let package = r#"{"name": "@org/rows", "main": "all.js", "scripts": {"build": "cat src/*.js >all.js"}}"#;
    let node = [("package.json", package), ("src/first.js", "exports.first = rows => rows[0].trim();")];
    reproduces_from_the_starter(
        &node,
        "Node",
        "TypeError\n```js\nrequire('@org/rows').first([]);\n```",
        "src/first.js:1",
    );
}
