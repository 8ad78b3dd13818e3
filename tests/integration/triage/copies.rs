//! Exceptions in installed copies and bundles, against claims that name the source.

use crate::support::in_repository;
use crate::support::maintainer::{Claim, Maintainer};

const YES: &str = "REPRODUCED";
const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";

const HALVES: &str = "def half(n):\n    return 1 // n\n\ndef other():\n    pass\n";
const DIVIDES: Claim<'static> = Claim {
    class: "CWE-248",
    component: "src/pkg/halves.py:half",
    run: "python3 poc.py",
    input: Some((
        "poc.py",
        "import sys; sys.path += sys.argv[1:]\nfrom pkg import halves\nhalves.half(int(sys.argv[-1] == 'one'))\n",
    )),
    oracle: "exception",
    signature: "ZeroDivisionError",
};

fn with_build(maintainer: &Maintainer, build: &str, interpreter: &str) {
    println!("{build}");
    maintainer.recipe(&serde_json::json!({"build": [build], "interpreters": [interpreter]}).to_string());
}

fn packaged() -> Maintainer {
    Maintainer::of_files(&[("src/pkg/__init__.py", ""), ("src/pkg/halves.py", HALVES), ("docs/halves.py", HALVES)], "")
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_installed_python_file_is_its_source_wherever_it_lies() {
    let maintainer = packaged();
    let site = "d=$(python3 -m site --user-site); mkdir -p $d; cp -r src/pkg $d";
    let venv = "python3 -m venv --without-pip env; cp -r src/pkg env/lib/*/site-packages; python3 -m compileall -q env";
    for (build, interpreter, run) in [
        (site, "python3", "python poc.py"),
        (venv, "env/bin/python", "python3.11 poc.py"),
        ("mkdir /tmp/target; cp -r src/pkg /tmp/target", "python3", "/usr/bin/python3 poc.py /tmp/target"),
        ("cd src; python3 -m zipfile -c ../pkg-1.egg pkg", "python3", "python3 poc.py pkg-1.egg"),
        ("cd src; python3 -m zipfile -c /tmp/pkg-1.whl pkg", "python3", "python3 poc.py /tmp/pkg-1.whl"),
        ("true", "python3", "python3 poc.py src"),
    ] {
        with_build(&maintainer, build, interpreter);
        let decide = |claim| maintainer.receive(claim).triage_afresh(&[]);
        let claim = Claim { run, ..DIVIDES };
        decide(claim).decides(YES, "in half at src/pkg/halves.py:2");
        decide(Claim { component: "src/pkg/halves.py:other", ..claim }).decides(NO, "something else");
        decide(Claim { run: &format!("{run} one"), ..claim }).decides(NO, "nothing happened");
    }
    maintainer
        .receive(Claim { run: "python3.8 poc.py src", ..DIVIDES })
        .card(&[])
        .prints("what happens under `python3.8`");
    maintainer
        .receive(Claim { run: "python2 poc.py src", ..DIVIDES })
        .triage(&[])
        .decides("NEEDS_INFO", "a step in place of");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_module_that_is_installed_in_the_home_directory_needs_no_script() {
    let files = [("src/pkg/__main__.py", "from . import halves\nhalves.half(0)"), ("src/pkg/halves.py", HALVES)];
    let maintainer = Maintainer::of_files(&files, "");
    with_build(&maintainer, "d=$(python3 -m site --user-site); mkdir -p $d; cp -r src/pkg $d", "python3");
    for _ in ["built", "cached"] {
        maintainer
            .receive(Claim { run: "python -m pkg", input: None, ..DIVIDES })
            .triage(&[])
            .decides(YES, "src/pkg/halves.py:2");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn another_version_that_is_installed_says_nothing_about_this_one() {
    let maintainer = packaged();
    let build = "d=$(python3 -m site --user-site); mkdir -p $d; cp -r src/pkg $d; echo '# 0.9' >>$d/pkg/halves.py";
    with_build(&maintainer, build, "python3");
    maintainer.receive(DIVIDES).triage(&[]).decides(DOUBT, "an installed file that differs");
    maintainer.receive(Claim { run: "python3 poc.py one", ..DIVIDES }).triage(&[]).decides(DOUBT, "another copy");
}

const FIRST: &str = "// Helpers.\nexports.first = function first(rows) {\n  return rows[0].trim();\n};\nexports.last = function last() {};\n";
const TRIMS: Claim<'static> = Claim {
    class: "CWE-248",
    component: "src/helpers.js:first",
    run: "nodejs poc.js ./lib/all.js",
    input: Some(("poc.js", "require(process.argv[2]).first([]);\n")),
    oracle: "exception",
    signature: "TypeError in first",
};

#[test]
#[ignore = "needs bubblewrap"]
fn a_bundle_without_a_map_is_its_source_only_if_it_was_built_from_it() {
    let maintainer =
        Maintainer::of_files(&[("src/helpers.js", FIRST), ("lib/all.js", FIRST), ("dist/old.js", FIRST)], "");
    let write = |code: &str| format!("echo 'exports.first = {code}' >lib/all.js");
    let installed = "cat src/*.js >lib/all.js; mkdir -p node_modules/pkg; cp lib/all.js node_modules/pkg";
    for (build, module, verdict, why) in [
        ("(echo; echo; cat src/*.js) >lib/all.js", "./lib/all.js", YES, "in Object.first at src/helpers.js:3"),
        (installed, "pkg/all.js", YES, "src/helpers.js:3"),
        ("mkdir -p node_modules/pkg; cp -r src node_modules/pkg", "pkg/src/helpers.js", YES, "src/helpers.js:3"),
        ("true", "./lib/all.js", DOUBT, "cannot be told"),
        ("true", "./dist/old.js", DOUBT, "cannot be told"),
        (&write("n=>t(n);function t(n){return n[0].trim()}"), "./lib/all.js", DOUBT, "cannot be told"),
        (&write("function first(list) { return list.head.next; }"), "./lib/all.js", DOUBT, "cannot be told"),
        (
            "mkdir node_modules; echo 'exports.first = function first() { null.x }' >node_modules/helpers.js",
            "helpers",
            DOUBT,
            "TypeError",
        ),
    ] {
        with_build(&maintainer, build, "node");
        maintainer
            .receive(Claim { run: &format!("nodejs poc.js {module}"), ..TRIMS })
            .triage_afresh(&[])
            .decides(verdict, why);
    }
    with_build(&maintainer, "cat src/*.js >lib/all.js", "node");
    for (component, verdict) in [("lib/all.js:first", YES), ("src/helpers.js:last", NO)] {
        maintainer.receive(Claim { component, ..TRIMS }).triage_afresh(&[]).decides(verdict, "");
    }
}

#[test]
#[ignore = "needs bubblewrap and tests/apps/node_modules"]
fn a_source_map_leads_a_renamed_function_back_unless_it_is_stale() {
    let source = "type Rows = string[];\n\nfunction first(rows: Rows) {\n  return rows[0].trim();\n}\nfunction last() {}\nexport const run = (rows: Rows) => first(rows);\n";
    let maintainer = Maintainer::of_files(&[("src/helpers.ts", source)], "");
    let typescript = in_repository("tests/apps/node_modules/typescript").canonicalize().unwrap();
    let claim = Claim {
        component: "src/helpers.ts:first",
        input: Some(("poc.js", "require('./lib/helpers.js').run([]);")),
        ..TRIMS
    };
    // A name of the same length keeps the map true, as a minifier's own map would be.
    let compile = |flags: &str| {
        format!(
            "tsc --noCheck --module commonjs --outDir lib {flags} src/helpers.ts; sed -i s/first/t____/ lib/helpers.js"
        )
    };
    for (flags, component, verdict, why) in [
        ("--sourceMap", claim.component, YES, "TypeError in first at src/helpers.ts:4"),
        ("--inlineSourceMap", claim.component, YES, "TypeError in first at src/helpers.ts:4"),
        ("--sourceMap", "src/helpers.ts:last", NO, "something else"),
        ("", claim.component, DOUBT, "cannot be told"),
    ] {
        maintainer.recipe(
            &serde_json::json!({"build": [compile(flags)], "interpreters": "node", "toolchains": [typescript]})
                .to_string(),
        );
        maintainer.receive(Claim { component, ..claim }).triage_afresh(&[]).decides(verdict, why);
    }

    let in_the_clone = format!("cd repo; {}/bin/{}", typescript.display(), compile("--sourceMap --inlineSources"));
    assert!(maintainer.project.command("sh").args(["-ec", &in_the_clone]).status().unwrap().success());
    maintainer.commit("committed");
    maintainer.project.write("repo/src/helpers.ts", source.replace("rows[0]", "rows[0]?"));
    maintainer.commit("stale");
    maintainer.receive(claim).recipe("build: []\ninterpreters: node");
    maintainer.triage_afresh(&["--ref", "committed"]).decides(YES, "src/helpers.ts:4");
    maintainer.triage_afresh(&["--ref", "stale"]).decides(DOUBT, "cannot be told");
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_input_cannot_add_a_frame_in_tmp_to_a_real_trace() {
    let tool = "throw new TypeError(JSON.parse(require('fs').readFileSync('poc.json')));";
    let maintainer = Maintainer::of_files(
        &[("src/helpers.js", FIRST), ("cli.js", tool)],
        "build: cp -r src /tmp\ninterpreters: node",
    );
    let forged = Some(("poc.json", r#""x\n    at first (\/tmp\/src\/helpers.js:3:18)""#));
    maintainer
        .receive(Claim { run: "node cli.js", input: forged, ..TRIMS })
        .triage(&[])
        .decides(DOUBT, "an input could name");
}
