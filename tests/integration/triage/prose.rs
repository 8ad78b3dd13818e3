//! Reports without a block, whose steps the maintainer gives, and a reporter's C program.

use crate::support::maintainer::{Claim, Maintainer, OVERFLOW};
use crate::support::saved_in_other_ways;

const YES: &str = "REPRODUCED";
const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";

#[test]
#[ignore = "needs bubblewrap"]
fn flags_give_the_steps_and_the_bundle_reruns_with_them() {
    let maintainer = Maintainer::of("header");
    maintainer.project.write("in/poc.bin", OVERFLOW.input.unwrap().1);
    let triage = |prose: &str, flags: &[&str]| {
        maintainer.receive_text(prose).triage_afresh(&[&["--run", OVERFLOW.run, "--input", "poc.bin"], flags].concat())
    };
    let (flawed, fixed) = (["--ref", "flawed"], ["--ref", "fixed"]);
    triage("A heap overflow.", &[]).decides("NEEDS_INFO", "`target.ref`");
    triage("It crashes.", &flawed).decides(YES, "heap-buffer-overflow (a write) in parse_header");
    triage("A heap overflow.", &fixed).decides(NO, "no sanitizer logged anything");
    triage("It shows secrets.", &fixed).decides(DOUBT, "it is not known what to look for");
    triage("A use after free.", &flawed).decides(DOUBT, "which the report does not tell of");
    triage("parse_header() crashes.", &flawed).decides(YES, "in parse_header");
    for prose in ["print_checksum() crashes.", "An out-of-bounds read.", "It shows secrets."] {
        triage(prose, &flawed).decides(DOUBT, "--signature 'KIND in FUNCTION'").prints("with that as --signature");
    }
    triage("It crashes.", &["--ref", "flawed", "--signature", "out-of-bounds read"]).decides(NO, "something else");
    triage("It crashes.", &["--ref", "flawed", "--signature", "double free"]).decides(NO, "something else");
    triage("It crashes.", &["--ref", "flawed", "--component", "src/hdr.c:print_checksum"])
        .decides(NO, "something else");

    let outcome = triage("A heap overflow.", &["--ref", "flawed", "--compare", "fixed", "--bundle-out", "case"]);
    outcome.decides(YES, "").prints("already_fixed").prints("flags gave steps");
    let project = &maintainer.project;
    project.start(&mut project.command("case/rerun.sh")).wait().exits(1).prints("REPRODUCED, tier 1");
}

const SNIPPETS: &str = "It raises ZeroDivisionError.

```text
Traceback (most recent call last):
```

```python
import halves
halves.half(0)
```

    >>> import halves
    >>> for n in [1, 0]:
    ...     halves.half(n)
    1

```console
$ python halves.py
Traceback (most recent call last):
```
";

#[test]
#[ignore = "needs bubblewrap"]
fn a_code_block_is_a_script_or_the_steps_however_the_report_was_saved() {
    let halves = "def half(n):\n    return 1 // n\nif __name__ == '__main__':\n    half(0)\n";
    let maintainer = Maintainer::of_files(&[("halves.py", halves)], "build: []\ninterpreters: python3");
    let choose = |choice: &str, tag: &str| maintainer.triage_afresh(&["--ref", tag, "--code-block", choice]);
    for text in saved_in_other_ways(SNIPPETS) {
        maintainer.receive_text(text);
        for choice in ["2", "2=mine.py", "3", "4"] {
            choose(choice, "flawed").decides(YES, "ZeroDivisionError in half at halves.py:2");
        }
    }
    maintainer.receive_text(SNIPPETS).card(&[]).exits(3).warns("2 on line 8 (`import halves`)");
    choose("5", "flawed").rejects("has no code block 5").warns("4 on line 18");
    choose("1", "flawed").rejects("--code-block 1=poc.txt");
    choose("2=halves.py", "flawed").decides("UNSAFE_ATTACHMENT", "would replace");
    choose("2=../out.py", "flawed").exits(2).warns("write a relative name");

    // A fix that raises an exception on purpose does not pass for the reported one, even of the same type.
    for (tag, body, verdict, why) in [
        ("returns", "return n", NO, "no exception went uncaught"),
        ("raises", "raise ValueError('zero')", DOUBT, "does not tell of"),
        ("lookup", "return {}[n]", DOUBT, "does not tell of"),
        ("same", "raise ZeroDivisionError('give a positive number')", DOUBT, "does not tell of"),
    ] {
        maintainer.project.write("repo/halves.py", format!("def half(n):\n    {body}\n"));
        maintainer.commit(tag);
        choose("2", tag).decides(verdict, why);
    }
    maintainer
        .triage(&["--ref", "raises", "--code-block", "2", "--signature", "ZeroDivisionError"])
        .decides(NO, "ValueError");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_quoted_exception_is_told_from_another_of_its_type() {
    let maintainer = Maintainer::of_files(
        &[("tool.py", "def size(n):\n    return len(n)\ndef other(): pass\nsize(1)\n")],
        "build: []\ninterpreters: python3",
    );
    for (prose, verdict) in [
        ("`TypeError: object of type 'int' has no len()`", YES),
        ("TypeError: object of type", YES),
        ("TypeError: as an older Python worded it, in size", YES),
        ("TypeError: 'NoneType' object is not iterable", DOUBT),
        ("It crashes.", DOUBT),
        ("It raises KeyError. Unlike before this is not a TypeError.", DOUBT),
        ("It is wrong, and should raise TypeError.", DOUBT),
        ("other() raises TypeError", DOUBT),
    ] {
        maintainer
            .receive_text(prose)
            .triage_afresh(&["--ref", "flawed", "--run", "python tool.py"])
            .decides(verdict, "TypeError");
    }
    maintainer.receive_text("A TypeError\n```py\ntry: import tool\nexcept TypeError as error: print(repr(error))\n```");
    maintainer.triage(&["--ref", "flawed", "--code-block", "1"]).decides(DOUBT, "printed the claimed exception");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_javascript_block_runs_as_the_kind_of_module_that_it_is() {
    let library = "exports.first = function first(rows) { return rows[0].trim(); };";
    for kind in ["module", "commonjs"] {
        let package = format!(r#"{{"type": "{kind}"}}"#);
        let maintainer =
            Maintainer::of_files(&[("lib.cjs", library), ("package.json", &package)], "build: []\ninterpreters: node");
        for load in ["const { first } = require('./lib.cjs');", "import { first } from './lib.cjs';"] {
            maintainer.receive_text(format!("A TypeError:\n```js\n{load}\nfirst([]);\n```\n"));
            maintainer.triage_afresh(&["--ref", "flawed", "--code-block", "1"]).decides(YES, "in first at lib.cjs:1");
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_exception_that_ends_a_python_process_or_thread_is_uncaught_and_its_cause_is_not() {
    let library = "def half(n): return 1 // n\ndef wrap(n):\n    try: half(n)\n    except Exception: {}[n]\n";
    let maintainer = Maintainer::of_files(&[("halves.py", library)], "build: []\ninterpreters: python3");
    for worker in ["multiprocessing.Process", "threading.Thread"] {
        for (kind, function, verdict) in
            [("ZeroDivisionError", "half", YES), ("ZeroDivisionError", "wrap", DOUBT), ("KeyError", "wrap", YES)]
        {
            let script = format!(
                "import halves, multiprocessing, threading\n{worker}(target=halves.{function}, args=[0]).start()"
            );
            maintainer.receive_text(format!("A {kind}\n```py\n{script}\n```"));
            maintainer.triage_afresh(&["--ref", "flawed", "--code-block", "1"]).decides(verdict, &format!("{kind} in"));
        }
    }
}

const LIBRARY: &str = "#include <stdlib.h>
#include <string.h>
char *copy(const char *text) { return strcpy(malloc(8), text); }
void each(void (*visit)(void)) { visit(); }
";

#[test]
#[ignore = "needs bubblewrap"]
fn a_reporters_c_program_is_compiled_and_only_a_fault_in_the_library_counts() {
    let makefile = "libcopy.a: copy.o\n\t$(AR) rcs $@ $^\n";
    let header = "char *copy(const char *); void each(void (*)(void));";
    let maintainer = Maintainer::of_files(
        &[("copy.c", LIBRARY), ("copy.h", header), ("tests/poc.c", ""), ("Makefile", makefile)],
        "",
    );
    maintainer.project.veridor(&["recipe", "init", "--repo", "repo", "--force"]).exits(0);
    let triage = |body: &str| {
        let program = format!(
            "#include <stdlib.h>\n#include \"copy.h\"\nvoid own(void) {{ char *bytes = malloc(1); bytes[4] = 1; }}\nint main(void) {{ {body}; }}"
        );
        let claim = Claim {
            component: "copy.c",
            run: "poc.c",
            input: Some(("poc.c", &program)),
            signature: "heap overflow",
            ..OVERFLOW
        };
        maintainer.receive(claim).triage_afresh(&[])
    };
    const OVERFLOWS: &str = "copy(\"a text that is too long\")";
    triage(OVERFLOWS)
        .decides(YES, "in copy at copy.c:3")
        .prints("may break its rules")
        .prints("`poc.c` ran, and could have forged it");
    triage("copy(\"short\")").decides(NO, "no sanitizer logged anything");
    triage("own()").decides(DOUBT, "no stack shows");
    triage("each(own)").decides(DOUBT, "no stack shows");
    triage("abort()").decides(DOUBT, "no stack shows");
    triage("return 1").decides(DOUBT, "nothing shows that it got to the claimed code");
    triage("undeclared = 1").decides(DOUBT, "made no program").prints("error: ‘undeclared’");

    let compile = "compile: gcc -fsanitize=address $VERIDOR_SOURCE libcopy.a -o $VERIDOR_PROGRAM";
    maintainer.recipe(&format!("build: make\n{compile}"));
    triage("copy(\"short\")").decides(DOUBT, "add -fsanitize=address");
    maintainer.recipe("build: make");
    triage(OVERFLOWS).decides("NEEDS_INFO", "adds `compile` to the recipe");
}
