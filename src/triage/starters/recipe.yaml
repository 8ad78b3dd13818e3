# How `veridor triage` builds this project, and what a report may do with it. Try it with `veridor doctor`.

# `build` has shell commands, which run in an export of the claimed version, with no network and no home. It is the only
# required key. The commands of `fetch` run first, and have the network, to download dependencies without running their
# scripts. HOME is an empty directory that both share with the runs. No input of a report is present yet.
# For the oracle `sanitizer`, build with -g and -fsanitize. gcc's UBSan ignores its log file unless it is linked
# statically, and only a sanitizer's own log is evidence: keep -static-libasan -static-libubsan.
# -finstrument-functions shows whether a reporter's C program called the project at all.
# `interpreters` may run a script of the project or of a reporter. A reporter's script can forge evidence.
GUESSED

# Your own variables that `fetch` gets, for a registry's mirror or a proxy. Their values must hold no secret, because a
# report's steps can read what `fetch` stores.
#fetch_variables: [HTTPS_PROXY, NO_PROXY, PIP_INDEX_URL, npm_config_registry]

# Tools outside /usr: real install prefixes, bound read-only, whose `bin` comes first on PATH. Shims do not work,
# so name what `pyenv prefix` or `rustc --print sysroot` prints.
#toolchains: [/opt/node-22]

# For a report that is a capsule. The command starts the application, with the accounts and data that a capsule needs.
# It and the capsule get these variables exactly as written, so use throwaway values.
#serve:
#  command: python3 app.py --port 8000
#  port: 8000
#  variables: {VERIDOR_ANN_TOKEN: throwaway-token-of-ann, VERIDOR_BOB_TOKEN: throwaway-token-of-bob}

# For the oracle `property`: a script beside this file, or a shell command. It must exit 0 before a report's steps,
# and exit 1 after them if they broke it. What they printed is in the file $VERIDOR_STDOUT.
#property: test "$(cat data/total)" = 100

#limits: {build_seconds: 1800, run_seconds: 60, memory_mib: 4096, processes: 1024, disk_mib: 8192, output_mib: 16, input_mib: 32}

# Each entry may cite its clause of SECURITY.md, which a verdict then quotes.
#policy:
#  supported_versions: {refs: [main, "v2.*"], clause: Only the latest major version gets security fixes.}
#  required_evidence: {fields: [claim.impact, inputs.sha256], clause: Say what an attacker gains.}
#  exclusions:
#    - {component: examples, clause: The examples are not for production.}
#    - {class: [CWE-400, CWE-674], clause: Exhausting resources is no vulnerability.}
#    - {non_default_config: true}
