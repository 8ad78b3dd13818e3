//! Steps that fail. Only one that is known to have reached the project may count against a report.

use crate::support::maintainer::{Claim, Maintainer, SAYS_BOOM};

const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";

const HALVES: &str = "def half(n):
    if n == 'text':
        raise ValueError('that is not a number')
    return 1 // n\n";
const FIRST: &str = "exports.first = function first(a) { return a[0].trim(); };\n";
const DIVIDES: Claim<'static> = Claim {
    class: "CWE-248",
    component: "halves.py:half",
    run: "python3 poc.py",
    input: None,
    oracle: "exception",
    signature: "ZeroDivisionError in half",
};

fn scripted() -> Maintainer {
    let files = [
        ("halves.py", HALVES),
        ("outdated.py", "def prepare():\n    return None + 1\nprepare()\n"),
        ("lib.cjs", FIRST),
        ("outdated.cjs", "function prepare() { null.x; }\nprepare();\n"),
        ("package.json", r#"{"type": "module"}"#),
    ];
    Maintainer::of_files(&files, "build: []\ninterpreters: [python3, node]\nproperty: 'true'")
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_script_that_does_not_get_to_the_project_is_inconclusive_for_every_oracle() {
    let maintainer = scripted();
    for (file, script, quoted) in [
        ("poc.py", "print 'old'", "SyntaxError: Missing parentheses"),
        ("poc.py", "import absent", "ModuleNotFoundError: No module named 'absent'"),
        ("poc.py", "import halves; halves.third(0)", "has no attribute 'third'"),
        ("poc.py", "import halves, sys; halves.half(sys.argv[1])", "IndexError: list index out of range"),
        ("poc.py", "import halves, sys; sys.exit('give me a number')", "give me a number"),
        ("poc.py", "import outdated", "TypeError: unsupported operand"),
        ("poc.py", "try: import absent\nexcept ImportError as error: print(error)", "No module named 'absent'"),
        ("poc.py", "import json", "loaded none of the project's files"),
        ("poc.js", "require('./lib.cjs').first([])", "ReferenceError: require is not defined"),
        ("poc.cjs", "import { first } from './lib.cjs'", "SyntaxError: Cannot use import statement"),
        ("poc.js", "import { second } from './lib.cjs'", "SyntaxError: Named export 'second' not found"),
        ("poc.js", "import 'absent'", "Cannot find package 'absent' imported from ./poc.js"),
        ("poc.js", "import './outdated.cjs'", "TypeError: Cannot read properties of null"),
        ("poc.js", "import('./lib.cjs').then(lib => lib.second()).catch(console.error)", "second is not a function"),
        ("poc.js", "throw 'text'", "exited with 1"),
    ] {
        let run = format!("{} {file}", if file == "poc.py" { "python3" } else { "node" });
        for oracle in ["exception", "crash", "canary", "output", "property", "differential"] {
            let signature = if ["exception", "output"].contains(&oracle) { DIVIDES.signature } else { "" };
            let compare: &[&str] = if oracle == "differential" { &["--compare", "flawed"] } else { &[] };
            println!("{oracle}: {script}");
            let claim = Claim { run: &run, input: Some((file, script)), oracle, signature, ..DIVIDES };
            maintainer.receive(claim).triage(compare).decides(DOUBT, quoted);
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_exception_that_was_caught_is_no_absence_and_the_projects_own_refusal_is() {
    let maintainer = scripted();
    let catching = |argument, handler| {
        format!("import halves, sys, traceback\ntry: halves.half({argument})\nexcept Exception as error: {handler}")
    };
    for (script, verdict, why) in [
        (catching("0", "traceback.print_exc()"), DOUBT, "printed the claimed exception"),
        (catching("0", "sys.exit(repr(error))"), DOUBT, "ZeroDivisionError("),
        (catching("'text'", "sys.exit(1)"), DOUBT, "nothing shows that it got to the claimed code"),
        (catching("'text'", "sys.exit(error)"), NO, "the project's own refusal: `that is not a number`"),
        (catching("'text'", "raise"), NO, "ValueError in half"),
        (catching("0", "print('it failed')"), DOUBT, "but something caught it"),
        ("import halves; halves.half(2)".to_owned(), NO, "exited with 0"),
    ] {
        maintainer.receive(Claim { input: Some(("poc.py", &script)), ..DIVIDES }).triage(&[]).decides(verdict, why);
    }
    let wraps =
        "exports.first = function first(a) { try { a[0].trim(); } catch (cause) { throw new Error('no', {cause}); } };";
    maintainer.project.write("repo/lib.cjs", wraps);
    maintainer.commit("wraps");
    let input = Some(("poc.cjs", "require('./lib.cjs').first([]);"));
    maintainer.receive(Claim {
        component: "lib.cjs:first",
        run: "node poc.cjs",
        input,
        signature: "TypeError",
        ..DIVIDES
    });
    maintainer.triage(&["--ref", "wraps"]).decides(DOUBT, "[cause]: TypeError");
}

const TOOL: &str = r#"check() {
  echo "that value is too large" >&2; exit 1
}
case $1 in
  check) check ;;
  read) read -r line <poc.txt; exit 3 ;;
  configure) read -r line <poc.txt; cat settings.ini; exit 1 ;;
  child) read -r line <poc.txt; bash -c 'kill -SEGV $$'; exit 1 ;;
  silent) exit 1 ;;
  killed) kill -KILL $$ ;;
  help) echo "Usage: tool COMMAND" ;;
  *) echo "nothing can be done" >&2; exit 2 ;;
esac"#;

#[test]
#[ignore = "needs bubblewrap"]
fn a_programs_error_counts_if_it_read_the_input_or_printed_the_claimed_functions_message() {
    let maintainer = Maintainer::of_script(TOOL, "build: []");
    for (run, verdict, why) in [
        ("./tool check", NO, "own refusal: `that value is too large`"),
        ("./tool read", NO, "exited with 3, which is the project's own refusal"),
        ("./tool configure", DOUBT, "settings.ini: No such file"),
        ("./tool child", DOUBT, "Segmentation fault"),
        ("./tool silent", DOUBT, "nothing shows that it got to the claimed code"),
        ("./tool killed", DOUBT, "SIGKILL"),
        ("./tool help", DOUBT, "`Usage: tool COMMAND`"),
        ("./tool other", DOUBT, "`nothing can be done`"),
    ] {
        let claim = Claim { run, component: "tool:check", input: Some(("poc.txt", "text\n")), ..SAYS_BOOM };
        maintainer.receive(claim).triage(&[]).decides(verdict, why);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_error_counts_where_the_same_steps_reproduce_in_the_other_version_unless_it_is_about_usage() {
    let maintainer = Maintainer::of_script("echo bo''om", "build: []");
    for (tag, script) in [("fixed", "exit 1"), ("renamed", "echo 'unknown option -x' >&2; exit 1")] {
        maintainer.project.write("repo/tool", format!("#!/bin/sh\n{script}\n"));
        maintainer.commit(tag);
    }
    maintainer.receive(SAYS_BOOM).triage(&["--ref", "fixed"]).decides(DOUBT, "nothing shows");
    maintainer.triage(&["--ref", "fixed", "--compare", "flawed"]).decides(NO, "own refusal");
    for (other, state) in [("fixed", "already_fixed"), ("renamed", "unknown")] {
        assert_eq!(maintainer.triage(&["--compare", other]).document["compare"]["state"], state);
    }
    maintainer.receive(Claim { oracle: "differential", signature: "", ..SAYS_BOOM });
    maintainer.triage(&["--compare", "renamed"]).decides(DOUBT, "in one version `./tool` exited with 1");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_quoted_line_is_short_masked_text_that_the_ledger_never_holds() {
    const SECRET: &str = "a-credential-of-the-recipe";
    let script =
        r"printf 'error: <b>\e[2J\a %s %0160d %s %0900d\n' $PWD/file 0 a-credential-of-the-''recipe 0 >&2; exit 1";
    let maintainer = Maintainer::of_script(
        script,
        &format!("build: []\nserve: {{command: x, port: 1, variables: {{KEY: {SECRET}}}}}"),
    );
    let why =
        maintainer.receive(SAYS_BOOM).triage(&[]).decides(DOUBT, "`error: <b> ./file 000").document["why"].to_string();
    assert!(why.len() < 320 && why.contains("${KEY}") && !why.contains("a-cred"), "{why}");
    maintainer.card(&[]).prints("error: <b>");
    maintainer.card(&["--output", "markdown"]).prints("error: &lt;b&gt;");
    assert!(!maintainer.project.veridor(&["ledger", "export"]).exits(0).stdout.contains("<b>"));
}
