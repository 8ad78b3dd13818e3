# shellcheck shell=bash
# What the scripts that run a real application on loopback have in common.
# Each sets APP and PINS, sources this file, defines do_install, do_start, do_open, do_close and do_stop, and calls main.
#
#   install          installs the pinned version under $VERIDOR_APPS, by default ~/.cache/veridor-apps
#   start PORT DIR   starts it, and writes its API description and the users' credentials (DIR/env) into DIR
#   open PORT DIR    gives bob access to alice's object, which carries her marker
#   close PORT DIR   takes that access away
#   stop DIR         stops it
set -euo pipefail
MARKER=vdr-Pq8Zt3Lm6Xc1Vb7Nw4Ks9Hd2
PREFIX=${VERIDOR_APPS:-$HOME/.cache/veridor-apps}/$APP

die() { echo "$APP: $*" >&2; exit 1; }
secret() { od -An -N20 -tx1 /dev/urandom | tr -d ' \n'; }
http() { curl -q -fsS --noproxy '*' --max-time 10 -H 'Content-Type: application/json' "$@"; }
emit() { printf 'export %s=%s\n' "$@" >>"$STATE/env"; } # NAME VALUE ...
load_env() {
  # shellcheck source=/dev/null
  . "$STATE/env"
}
start_time() { ps -o stat=,lstart= -p "$1" 2>/dev/null | awk '$1 !~ /^Z/ { $1 = ""; print }' || true; }
alive() { # The start time is compared too, because another process may have been given the pid.
  [ -f "$STATE/pid" ] && [ -s "$STATE/start_time" ] && [ "$(start_time "$(cat "$STATE/pid")")" = "$(cat "$STATE/start_time")" ]
}
launch() {
  "$@" </dev/null >"$STATE/log" 2>&1 &
  echo $! >"$STATE/pid"
  start_time $! >"$STATE/start_time"
}
wait_ready() {
  local deadline=$((SECONDS + 60))
  while [ $SECONDS -lt $deadline ]; do
    alive || break
    http --max-time 2 -o /dev/null "$1" 2>/dev/null && return 0
    sleep 0.2
  done
  tail -n 20 "$STATE/log" >&2
  die "did not become ready"
}
halt() {
  if alive; then
    kill "$(cat "$STATE/pid")"
    for _ in $(seq 100); do alive || break; sleep 0.1; done
    if alive; then kill -9 "$(cat "$STATE/pid")"; fi
  fi
  rm -f "$STATE/pid" "$STATE/start_time"
}
is_installed() { [ "$(cat "$PREFIX/.installed" 2>/dev/null)" = "$PINS" ]; }
fresh_state() { # Wipes only a directory that this script made.
  is_installed || die "run '$0 install' first"
  if alive; then die "already running from $STATE"; fi
  if (: <"/dev/tcp/127.0.0.1/$PORT") 2>/dev/null; then die "port $PORT is in use"; fi
  if [ -f "$STATE/.veridor-$APP" ]; then do_stop; find "$STATE" -mindepth 1 -delete
  elif [ -n "$(ls -A "$STATE" 2>/dev/null)" ]; then die "$STATE is not empty"; fi
  mkdir -p "$STATE"
  touch "$STATE/.veridor-$APP"
  (umask 077; : >"$STATE/env")
  emit BASE_URL "$BASE" ALICE_MARKER "$MARKER"
}

main() {
  case "${1:-}:$#" in
    install:1)
      is_installed || { do_install; echo "$PINS" >"$PREFIX/.installed"; } ;;
    start:3)
      PORT=$2 STATE=$(realpath -m "$3") BASE=http://127.0.0.1:$2
      fresh_state
      trap do_stop EXIT # A failed start leaves nothing running.
      do_start
      trap - EXIT ;;
    open:3 | close:3)
      PORT=$2 STATE=$(realpath -m "$3") BASE=http://127.0.0.1:$2
      alive || die "not running from $STATE"
      load_env
      [ "$BASE_URL" = "$BASE" ] || die "$STATE belongs to $BASE_URL"
      "do_$1" ;;
    stop:2)
      STATE=$(realpath -m "$2")
      do_stop ;;
    *) echo "usage: $0 install | start|open|close PORT STATE_DIR | stop STATE_DIR" >&2; exit 2 ;;
  esac
}
