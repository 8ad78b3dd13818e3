#!/usr/bin/env bash
# Runs one verb. Its exit code is an output, so that the steps after this one can still store and upload.
set -euo pipefail

veridor=${INPUT_BINARY:-$RUNNER_TEMP/veridor/bin/veridor}
history=$RUNNER_TEMP/veridor/history.jsonl
mkdir -p "$RUNNER_TEMP/veridor"
out=$(mktemp -d "$RUNNER_TEMP/veridor/step-XXXXXXXX")
export VERIDOR_LEDGER=${VERIDOR_LEDGER:-$RUNNER_TEMP/veridor/ledger.db}

# A check's name in the log must not be taken for a workflow command.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
trap 'echo "::$token::"' EXIT

arguments=()
flag() { [ -z "$2" ] || arguments+=("$1=$2"); }
flag --config "${INPUT_CONFIG:-}"
flag --base-url "${INPUT_BASE_URL:-}"
flag --env "${INPUT_ENVIRONMENT:-}"
flag --openapi "${INPUT_OPENAPI:-}"
flag --baseline "${INPUT_BASELINE:-}"
flag --since "${INPUT_SINCE:-}"
while read -r line; do
  line=${line%$'\r'}
  if [[ $line =~ ^--ledger(=|$) ]]; then
    echo "error: with --ledger, this run would be left out of the history; set VERIDOR_LEDGER in env instead" >&2
    INPUT_VERB=refused
  fi
  [ -z "$line" ] || arguments+=("$line")
done <<<"${INPUT_ARGS:-}"

if [ -n "${INPUT_HISTORY:-}" ] && [ -f "$history" ]; then
  "$veridor" ledger import "$history"
fi

code=0
case $INPUT_VERB in
  run)
    "$veridor" run "${arguments[@]}" --json "$out/result.json" --sarif "$out/veridor.sarif" \
      --report "markdown=$out/summary.md" | tee "$out/printed" || code=$?
    ;;
  map)
    "$veridor" map "${arguments[@]}" --json "$out/result.json" | tee "$out/printed" || code=$?
    run_id=$(sed -n 's/^  "run_id": "\(.*\)",$/\1/p' "$out/result.json" 2>/dev/null || true)
    [ -z "$run_id" ] || "$veridor" report "$run_id" --output "$out/summary.md"
    ;;
  drift)
    "$veridor" drift "${arguments[@]}" --format json >"$out/result.json" || code=$?
    [ ! -s "$out/result.json" ] || "$veridor" report --from-drift "$out/result.json" | tee "$out/summary.md"
    ;;
  coverage)
    "$veridor" coverage "${arguments[@]}" --coverage "$out/result.json" | tee "$out/printed" || code=$?
    ;;
  verify)
    "$veridor" verify "${arguments[@]}" --json "$out/result.json" | tee "$out/printed" || code=$?
    ;;
  mutate)
    "$veridor" mutate "${arguments[@]}" --json "$out/result.json" | tee "$out/printed" || code=$?
    ;;
  triage)
    "$veridor" triage "${arguments[@]}" --bundle-out "$out/bundle" -- "${INPUT_REPORT:-}" || code=$?
    if [ -f "$out/bundle/verdict.json" ]; then
      cp "$out/bundle/verdict.json" "$out/result.json"
      cp "$out/bundle/verdict.md" "$out/summary.md"
      echo "bundle=$out/bundle" >>"$GITHUB_OUTPUT"
    fi
    ;;
  refused)
    code=2
    ;;
  *)
    echo "error: verb is one of run, map, drift, coverage, mutate, verify and triage" >&2
    code=2
    ;;
esac

if [ -f "$out/summary.md" ]; then
  cat "$out/summary.md"
elif [ -s "$out/printed" ]; then
  printf '## Veridor %s: exit %s\n\n' "$INPUT_VERB" "$code"
  head -c 500000 "$out/printed" | sed 's/^/    /'
else
  printf '## Veridor: REFUSED (exit %s)\n\nNothing was measured. The log says why.\n' "$code"
fi >>"$GITHUB_STEP_SUMMARY"

{
  echo "exit-code=$code"
  [ ! -s "$out/result.json" ] || echo "json=$out/result.json"
  # An upload closes the alerts that it lacks, so a run that left a boundary unmeasured must not be uploaded.
  if [ "$code" -le 1 ] && grep -qs '^ *"executionSuccessful": true' "$out/veridor.sarif"; then
    echo "sarif=$out/veridor.sarif"
  fi
} >>"$GITHUB_OUTPUT"

if [ -n "${INPUT_HISTORY:-}" ] && [[ $INPUT_VERB =~ ^(run|map|triage)$ ]] && [ -s "$out/result.json" ]; then
  "$veridor" ledger export --since 90d --output "$history"
  echo "history=${out##*-}" >>"$GITHUB_OUTPUT"
fi
