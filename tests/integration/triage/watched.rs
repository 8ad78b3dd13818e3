//! The watched run: steps in which nothing shows count against a report only if they tried its claim.

use crate::support::maintainer::Maintainer;

const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";
const CAUGHT: &str = "but something caught it";
const NO_CALL: &str = "not seen to call any function of the project";

/// Each case is a script, its verdict, and words that the reason must contain.
fn try_scripts(maintainer: &Maintainer, prose: &str, language: &str, cases: &[(&str, &str, &str)]) {
    for (script, verdict, why) in cases {
        println!("{script}");
        maintainer.receive_text(format!("{prose}\n```{language}\n{script}\n```\n"));
        maintainer.triage(&["--ref", "flawed", "--code-block", "1"]).decides(verdict, why);
    }
}

const HALVES: &str = "def divide(n): return 1 // n
def half(n, mode=None):
    if mode == 'default':
        try: return divide(n)
        except ZeroDivisionError: return 0
    if mode == 'returned':
        try: return divide(n)
        except ZeroDivisionError as error: return error
    return divide(n)
async def later(n): return half(n)
def deep(): deep()
def other(): pass
half(1)
";

#[test]
#[ignore = "needs bubblewrap"]
fn a_python_script_must_call_the_claimed_function_and_hide_no_exception() {
    let maintainer = Maintainer::of_files(&[("h.py", HALVES)], "build: []\ninterpreters: python3");
    let gathers = "import h, asyncio\nasync def run(): await asyncio.gather(h.later(0), return_exceptions=True)\nasyncio.run(run())";
    let cases = [
        ("import h, contextlib\nwith contextlib.suppress(Exception): h.half(0)", DOUBT, CAUGHT),
        ("import h, concurrent.futures as f\nf.ThreadPoolExecutor().submit(h.half, 0).exception()", DOUBT, CAUGHT),
        (gathers, DOUBT, CAUGHT),
        ("import h\nh.half(0, 'returned')", DOUBT, CAUGHT),
        ("import h\ndef test_it(): h.half(0)", DOUBT, NO_CALL),
        ("import h\nh.other()", DOUBT, "not seen to call `half`"),
        ("import h\nh.half(0, 'default')", NO, "no exception went uncaught"),
        ("import h\ntry: h.half(1)\nexcept Exception: pass", NO, "no exception went uncaught"),
    ];
    try_scripts(&maintainer, "half(0) raises ZeroDivisionError", "python", &cases);
    let overflows = ("import h\ntry: h.deep()\nexcept Exception: pass", DOUBT, "could not be watched");
    try_scripts(&maintainer, "A RecursionError", "python", &[overflows]);
    maintainer.receive_text("It fails.\n```py\nimport h\nh.half(1)\n```");
    maintainer.triage(&["--ref", "flawed", "--code-block", "1", "--oracle", "exception"]).decides(DOUBT, "no type");
}

const ROWS: &str = "function first(rows) { return rows[0].trim(); }
exports.first = first;
exports.later = async rows => { await 0; return first(rows); };
exports.back = (rows, done) => { try { done(null, first(rows)); } catch (error) { done(error); } };
exports.deep = function deep() { deep(); };
exports.other = () => {};
first(['loading']);
";

#[test]
#[ignore = "needs bubblewrap"]
fn a_node_script_must_call_the_claimed_function_and_hide_no_exception() {
    let maintainer = Maintainer::of_files(&[("r.js", ROWS)], "build: []\ninterpreters: node");
    let cases = [
        ("require('./r').back([], () => {})", DOUBT, CAUGHT),
        ("require('assert').throws(() => require('./r').first([]))", DOUBT, CAUGHT),
        ("import r from './r.js';\nawait Promise.allSettled([r.later([])])", DOUBT, CAUGHT),
        ("process.on('uncaughtException', () => {}); require('./r').first([])", DOUBT, CAUGHT),
        ("const r = require('./r');\nfunction test() { r.first([]); }", DOUBT, NO_CALL),
        ("import r from './r.js';\nif (process.argv[2]) r.first([]);", DOUBT, NO_CALL),
        ("require('./r').other()", DOUBT, "not seen to call `first`"),
        ("try { require('./r').first(['a']); null.x; } catch {}", NO, "no exception went uncaught"),
        ("import r from './r.js';\nawait r.later(['a']);", NO, "no exception went uncaught"),
    ];
    try_scripts(&maintainer, "A TypeError in first", "js", &cases);
    let overflows = ("try { require('./r').deep(); } catch {}", DOUBT, "could not be watched");
    try_scripts(&maintainer, "A RangeError", "js", &[overflows]);
    let quiet = ("require('./r').other()", DOUBT, "not known what to look for");
    try_scripts(&maintainer, "It prints true. I expected a TypeError.", "js", &[quiet]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_c_program_must_call_the_claimed_function() {
    let library = "int peek(int *at) { return *at; }\nint other(void) { return 0; }\n";
    let makefile = "libpeek.so: peek.c\n\t$(CC) -shared -fPIC -o $@ $^\n";
    let maintainer = Maintainer::of_files(&[("peek.c", library), ("Makefile", makefile)], "");
    maintainer.project.veridor(&["recipe", "init", "--repo", "repo", "--force"]).exits(0);
    let calls = "int peek(int *);\nint main(void) { int zero = 0; return peek(&zero); }";
    let cases = [
        ("int peek(int *);\nint main(int count, char **_) { return count < 2 ? 0 : peek(0); }", DOUBT, NO_CALL),
        ("int other(void);\nint main(void) { return other(); }", DOUBT, "not seen to call `peek`"),
        (calls, NO, "no step died of a signal"),
    ];
    try_scripts(&maintainer, "A segfault in peek", "c", &cases);
    maintainer.recipe(&maintainer.project.read("repo/veridor.triage.yaml").replace(" -finstrument-functions", ""));
    try_scripts(&maintainer, "A segfault in peek", "c", &[(calls, DOUBT, "-finstrument-functions")]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_program_that_catches_or_prints_the_claimed_exception_has_not_refused_the_input() {
    let program =
        "import sys, h\ntry: h.half(int(open(sys.argv[1]).read()))\nexcept Exception as error: sys.exit(str(error))";
    let script = "read -r line <$1; echo 'error: modulo by zero' >&2; exit 1";
    let files = [("h.py", HALVES), ("cli.py", program), ("cli.sh", script)];
    let maintainer = Maintainer::of_files(&files, "build: []\ninterpreters: [python3, sh]");
    maintainer.project.write("in/in.txt", "0\n");
    for (prose, run, why) in [
        ("A ZeroDivisionError", "python3 cli.py in.txt", CAUGHT),
        ("ZeroDivisionError: modulo by zero in half", "sh cli.sh in.txt", "printed the message that the report quotes"),
    ] {
        maintainer
            .receive_text(prose)
            .triage(&["--ref", "flawed", "--run", run, "--input", "in.txt"])
            .decides(DOUBT, why);
    }
}
