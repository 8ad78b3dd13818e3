# shellcheck shell=bash
# What the scripts that run a real application on loopback have in common.
# Each sets APP, sources this file, defines do_install and do_start, and calls main. It also sets either VERSION, the
# release that is used unless another is named, or PINS, the packages whose change makes it install anew.
#
#   install [VERSION]          installs it under $VERIDOR_APPS, by default ~/.cache/veridor-apps
#   start PORT DIR [VERSION]   starts it, and writes the users' credentials (DIR/env) and any API description into DIR
#   open PORT DIR              gives bob access to alice's object, which carries her marker
#   close PORT DIR             takes that access away
#   contents PORT DIR          prints the objects that the users have, so that a test can see what was left behind
#   stop DIR                   stops it
#
# A script has open, close and contents only if it defines do_open, do_close and do_contents.
set -euo pipefail
MARKER=vdr-Pq8Zt3Lm6Xc1Vb7Nw4Ks9Hd2
INSTALLATIONS=${VERIDOR_APPS:-$HOME/.cache/veridor-apps}

die() { echo "$APP: $*" >&2; exit 1; }
secret() { od -An -N20 -tx1 /dev/urandom | tr -d ' \n'; }
http() { curl -q -fsS --noproxy '*' --max-time 60 "$@"; }
json() { http -H 'Content-Type: application/json' "$@"; }
emit() { printf 'export %s=%s\n' "$@" >>"$STATE/env"; } # NAME VALUE ...
load_env() {
  # shellcheck source=/dev/null
  . "$STATE/env"
}
# These two send alice's token after the word in SCHEME, and ID is where an answer has its id.
seed() { # NAME PATH JSON: alice creates an object, and its id becomes ALICE_NAME.
  local id
  id=$(json -H "Authorization: ${SCHEME:-Bearer} $ALICE_TOKEN" "$BASE$2" -d "$3" | jq -er "${ID:-.id}") || die "could not create $1"
  emit "ALICE_$1" "$id"
  load_env
}
describe() { # PATH of the API's description
  http --max-time 180 -H "Authorization: ${SCHEME:-Bearer} $ALICE_TOKEN" -o "$STATE/openapi.json" "$BASE$1"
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
  local deadline=$((SECONDS + ${READY_SECONDS:-60}))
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
do_stop() { halt; }
conda_install() { micromamba create -q -y -p "$1" -c conda-forge --override-channels "$2"; } # DIRECTORY PACKAGE
# An old release starts only with the dependencies of its own day, so uv resolves them as of a date.
install_as_of() { # PYTHON DATE REQUIREMENT ...
  local uv_version=0.13.15
  local uv=$INSTALLATIONS/uv-$uv_version
  [ -x "$uv/bin/uv" ] || { python3 -m venv "$uv"; "$uv/bin/pip" install -q --disable-pip-version-check "uv==$uv_version"; }
  "$1" -m venv --clear --without-pip "$PREFIX"
  UV_PYTHON_DOWNLOADS=never "$uv/bin/uv" pip install -q --python "$PREFIX/bin/python" --exclude-newer "${@:2}"
}
# The server gets none of the caller's keys or files. Its proxy is its own port, so a stray outbound call stays here.
isolated() { # [NAME=VALUE ...] COMMAND ...
  exec env -i -C "$STATE" HOME="$STATE" TMPDIR="$STATE" PATH="$PREFIX/bin:/usr/bin:/bin" LANG=C.UTF-8 DO_NOT_TRACK=true \
    HTTP_PROXY="$BASE" HTTPS_PROXY="$BASE" NO_PROXY=127.0.0.1,localhost "$@"
}
choose_release() { # VERSION, or nothing for the script's own
  if [ -n "$1" ]; then
    [ -n "${VERSION:-}" ] || die "has only its pinned release"
    [[ $1 =~ ^[0-9][0-9a-z.]*$ ]] || die "not a version: $1"
    VERSION=$1
  fi
  PREFIX=$INSTALLATIONS/$APP${VERSION:+-$VERSION}
}
is_installed() { [ -f "$PREFIX/.installed" ] && [ "$(cat "$PREFIX/.installed")" = "${PINS:-}" ]; }
fresh_state() { # Wipes only a directory that this script made.
  is_installed || die "run '$0 install${VERSION:+ $VERSION}' first"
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
    install:[12])
      choose_release "${2:-}"
      is_installed || { do_install; echo "${PINS:-}" >"$PREFIX/.installed"; } ;;
    start:[34])
      choose_release "${4:-}"
      PORT=$2 STATE=$(realpath -m "$3") BASE=http://127.0.0.1:$2
      fresh_state
      trap do_stop EXIT # A failed start leaves nothing running.
      do_start
      trap - EXIT ;;
    open:3 | close:3 | contents:3)
      declare -F "do_$1" >/dev/null || die "has no command $1"
      choose_release ''
      PORT=$2 STATE=$(realpath -m "$3") BASE=http://127.0.0.1:$2
      alive || die "not running from $STATE"
      load_env
      [ "$BASE_URL" = "$BASE" ] || die "$STATE belongs to $BASE_URL"
      "do_$1" ;;
    stop:2)
      STATE=$(realpath -m "$2")
      do_stop ;;
    *) echo "usage: $0 install [VERSION] | start PORT DIR [VERSION] | open|close|contents PORT DIR | stop DIR" >&2; exit 2 ;;
  esac
}
