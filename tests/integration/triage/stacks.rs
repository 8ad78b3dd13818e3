//! Stacks as real builds and runtimes write them, against places as people name them.

use crate::support::maintainer::{Claim, Maintainer};

const YES: &str = "REPRODUCED";
const NO: &str = "NOT_REPRODUCED";
const DOUBT: &str = "INCONCLUSIVE";

/// Each case is a class, a component, a step, an oracle, a signature and a verdict.
fn try_cases(files: &[(&str, &str)], recipe: &str, cases: &[[&str; 6]]) -> Maintainer {
    let maintainer = Maintainer::of_files(files, recipe);
    for [class, component, run, oracle, signature, verdict] in cases.iter().copied() {
        println!("{component}, {run}, {signature}");
        maintainer
            .receive(Claim { class, component, run, input: None, oracle, signature })
            .triage_afresh(&[])
            .decides(verdict, "");
    }
    maintainer
}

const C: &str = "#include <assert.h>
#include <stdlib.h>
#include <string.h>
char *make(void) { return malloc(4); }
void copy(char *to, char *from) { memcpy(to, from, strlen(from)); }
void middle(char *from) { copy(make(), from); }
void outer(char *from) { middle(from); }
void outermost(char *from) { outer(from); }
void innocent(void) {}
void check(int value) { assert(value); }
void one(void); void four(void) { one(); } void three(void) { four(); } void two(void) { three(); } void one(void) { two(); }
int main(int count, char **words) { if (*words[1] == 'a') check(0); else if (*words[1] == 'r') one(); else outermost(words[1]); }
";

#[test]
#[ignore = "needs bubblewrap"]
fn a_runtime_that_is_linked_in_is_not_the_project() {
    const HEAP: &str = "heap-buffer-overflow";
    let run = "./app too-long";
    let maintainer = try_cases(
        &[("src/a.c", C), ("src/other.c", "")],
        "build: gcc -g -fsanitize=address -static-libasan -o app src/a.c",
        &[
            [
                "CWE-122",
                "/home/me/project/src/a.c:outer",
                run,
                "sanitizer",
                "heap overflow in __interceptor_memcpy",
                YES,
            ],
            ["CWE-122", "src/other.c", run, "sanitizer", HEAP, NO],
            ["CWE-122", "/src/a.c:innocent", run, "sanitizer", HEAP, NO],
            ["CWE-122", "src/a.c:8-9", run, "sanitizer", "heap-buffer-overflow in function innocent", NO],
            ["CWE-122", "src/a.c:outermost", run, "sanitizer", HEAP, DOUBT],
            ["CWE-190", "src/a.c:make", run, "sanitizer", HEAP, DOUBT],
            ["CWE-122", "src/a.c:copy", run, "crash", "SIGSEGV", DOUBT],
            ["CWE-617", "src/a.c:check", "./app assert", "crash", "SIGABRT in check", YES],
            ["CWE-617", "src/a.c:innocent", "./app assert", "crash", "SIGABRT", NO],
            ["CWE-674", "src/a.c:one", "./app recurse", "sanitizer", "stack-overflow in three", YES],
        ],
    );
    let preflight =
        || maintainer.project.veridor(&["preflight", "--repo", "repo", "--class", "CWE-122", "--run", run]).exits(0);
    preflight().prints("src/a.c:copy").prints("overflow in copy");
    maintainer.recipe("build: gcc -fsanitize=address -static-libasan -o app src/a.c");
    preflight().prints("component: copy");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_path_that_fits_two_files_is_doubt() {
    let case = |component| ["CWE-122", component, "./server/app too-long", "sanitizer", "heap-buffer-overflow", DOUBT];
    let recipe = "build: cd server && gcc -g -fsanitize=address -o app src/a.c";
    try_cases(
        &[("client/src/a.c", C), ("server/src/a.c", C)],
        recipe,
        &[case("client/src/a.c:copy"), case("server/src/a.c:copy")],
    );
}

#[test]
#[ignore = "needs bubblewrap and g++"]
fn a_method_is_told_from_its_class_and_from_its_namesake() {
    let source = "namespace lib {
template <class T> struct Buf { T *data = new T[1]; T at(int) { return 0; } T get(int index) { return data[index]; } };
struct Safe { int get(int) { return 0; } };
}
int main(int count, char **) { if (count > 1) throw 1; return lib::Buf<char>().get(3); }";
    let case = |component, verdict| ["CWE-125", component, "./app", "sanitizer", "heap-buffer-overflow", verdict];
    let thrown = ["CWE-248", "v.cpp", "./app throw", "exception", "int", DOUBT];
    let cases = [
        case("v.cpp:get", YES),
        case("lib::Buf::get", YES),
        case("v.cpp:Buf<T>::at", NO),
        case("v.cpp:Safe::get", NO),
        thrown,
    ];
    try_cases(&[("v.cpp", source)], "build: g++ -g -fsanitize=address -o app v.cpp", &cases);
}

#[test]
#[ignore = "needs bubblewrap"]
fn pythons_exceptions_are_found_in_classes_groups_pools_threads_and_copies() {
    let core = "def inner(key):\n    return {}[key]\n
class Bad:\n    def parse(self):\n        return {}[1]\n
class Safe:\n    def parse(self):\n        return 1\n";
    let main = "import asyncio, multiprocessing, sys, threading
from pkg import core
async def task(): core.inner(1)
async def group():
    async with asyncio.TaskGroup() as tasks: tasks.create_task(task())
def wrapped():
    try: core.inner(1)
    except KeyError: raise ValueError
def newer(): import pkg.newer
def read(): print(open(sys.argv[2]).read())
dict(plain=lambda: core.inner(1), bad=core.Bad().parse, group=lambda: asyncio.run(group()), wrapped=wrapped, newer=newer, read=read,
    pool=lambda: multiprocessing.Pool(1).map(core.inner, [1]), thread=threading.Thread(target=core.inner, args=[1]).start)[sys.argv[1]]()";
    let case = |component, run, verdict| ["CWE-248", component, run, "exception", "KeyError", verdict];
    try_cases(
        &[("pkg/core.py", core), ("pkg/__main__.py", main), ("pkg/newer.py", "def (:"), ("cli.py", main)],
        "build: mkdir site; cp -r pkg cli.py site\ninterpreters: python3",
        &[
            case("pkg.core", "python3 -m pkg plain", YES),
            case("pkg.core.inner", "python3 site/cli.py plain", YES),
            case("pkg/core.py:Bad", "python3 cli.py bad", YES),
            case("pkg/core.py:Safe.parse", "python3 cli.py bad", NO),
            case("pkg.core:inner", "python3 cli.py group", YES),
            case("pkg.core:inner", "python3 cli.py pool", YES),
            case("pkg.core:inner", "python3 cli.py thread", YES),
            case("pkg.core:inner", "python3 cli.py wrapped", DOUBT),
            case("pkg.core:inner", "python3 cli.py newer", DOUBT),
            ["CWE-22", "cli.py:read", "python3 cli.py read pkg/../..//canary.txt", "canary", "", DOUBT],
        ],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn nodes_exceptions_are_found_in_json_constructors_and_callbacks() {
    let source = "function json() {\n  JSON.parse('[1,');\n}
class Parser {\n  constructor() {\n    Buffer.alloc(1).readInt32BE(0);\n  }\n}
function later() {\n  setTimeout(() => {\n    null.x;\n  });\n}
({json, later, make: () => new Parser()})[process.argv[2]]();";
    try_cases(
        &[("p.js", source)],
        "build: []\ninterpreters: node",
        &[
            ["CWE-248", "p.js:json", "node p.js json", "exception", "SyntaxError in json", YES],
            [
                "CWE-248",
                "p.js:Parser.constructor",
                "node p.js make",
                "exception",
                "RangeError [ERR_BUFFER_OUT_OF_BOUNDS] in new Parser",
                YES,
            ],
            ["CWE-248", "p.js:later", "node p.js later", "exception", "TypeError", YES],
            ["CWE-248", "p.js:json", "node p.js later", "exception", "TypeError", NO],
        ],
    );
}
