#!/usr/bin/env bash
# Gitea as a test target: API tokens, basic auth, form login, Swagger 2.0.
# Alice's object is a private repository; `open` makes bob a read collaborator.
# Needs micromamba, curl, jq, git and ps; setpriv too when run as root.
APP=gitea
VERSION=1.25.5
# shellcheck source=tests/apps/common.sh
. "$(dirname "$0")/common.sh"

do_install() {
  rm -rf "$PREFIX"
  conda_install "$PREFIX" "gitea=$VERSION"
}

do_start() {
  # Gitea will not run as root, so under root it runs as `nobody`. That user may
  # reach neither $HOME nor STATE_DIR, so binary and data go in a temporary directory.
  local run as=() user name pw
  run=$(mktemp -d "${TMPDIR:-/tmp}/veridor-gitea.XXXXXX")
  echo "$run" >"$STATE/rundir"
  cp "$PREFIX/bin/gitea" "$run/gitea"
  user=$(id -un)
  if [ "$(id -u)" = 0 ]; then
    user=nobody
    as=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  fi
  cat >"$run/app.ini" <<INI
RUN_USER = $user
RUN_MODE = prod
WORK_PATH = $run
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $PORT
ROOT_URL = $BASE/
LOCAL_ROOT_URL = $BASE/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = $run/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
SECRET_KEY = $(secret)
DISABLE_WEBHOOKS = true
[service]
DISABLE_REGISTRATION = true
[openid]
ENABLE_OPENID_SIGNIN = false
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[mirror]
ENABLED = false
[repository]
DISABLE_MIGRATIONS = true
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
INI
  [ "$user" != nobody ] || chown -R nobody: "$run"
  cd "$run"
  local gitea=("${as[@]}" env -i HOME="$run" USER="$user" TMPDIR="$run" PATH=/usr/bin:/bin:/usr/local/bin
    "$run/gitea" -w "$run" -c "$run/app.ini")
  "${gitea[@]}" migrate >"$STATE/setup.log" 2>&1 || die "migrate failed: $(tail -n 5 "$STATE/setup.log")"
  for name in root alice bob; do
    pw=$(secret)
    local key=${name^^} flags=()
    if [ $name = root ]; then key=ADMIN flags=(--admin); fi
    "${gitea[@]}" admin user create --username $name --password "$pw" --email $name@example.invalid \
      --must-change-password=false "${flags[@]}" >>"$STATE/setup.log" 2>&1
    emit "${key}_USER" $name "${key}_PASSWORD" "$pw"
  done
  launch "${gitea[@]}" web
  wait_ready "$BASE/api/v1/version"
  load_env
  local u p token
  for key in ADMIN ALICE BOB; do
    u=${key}_USER p=${key}_PASSWORD
    token=$(json -u "${!u}:${!p}" -d '{"name":"veridor","scopes":["all"]}' "$BASE/api/v1/users/${!u}/tokens" | jq -er .sha1)
    emit "${key}_TOKEN" "$token"
  done
  load_env
  local alice=(-o /dev/null -H "Authorization: token $ALICE_TOKEN")
  json "${alice[@]}" "$BASE/api/v1/user/repos" \
    -d "{\"name\":\"secret\",\"private\":true,\"auto_init\":true,\"default_branch\":\"main\",\"description\":\"$MARKER\"}"
  json "${alice[@]}" "$BASE/api/v1/repos/alice/secret/issues" -d "{\"title\":\"note\",\"body\":\"$MARKER\"}"
  json "${alice[@]}" "$BASE/api/v1/repos/alice/secret/contents/note.txt" \
    -d "{\"content\":\"$(printf 'note: %s\n' "$MARKER" | base64)\"}"
  emit OBJECT_PATH /api/v1/repos/alice/secret PAGE_PATH /alice/secret REPO_OWNER alice REPO_NAME secret ISSUE_INDEX 1
  http -o "$STATE/openapi.json" "$BASE/swagger.v1.json"
}

collaborator() { json -o /dev/null -H "Authorization: token $ALICE_TOKEN" "$@" "$BASE$OBJECT_PATH/collaborators/bob"; }
do_open() { collaborator -X PUT -d '{"permission":"read"}'; }
do_close() { collaborator -X DELETE; }
as_admin() { http -H "Authorization: token $ADMIN_TOKEN" "$BASE/api/v1$1"; }
do_contents() {
  local repository
  as_admin /admin/users | jq -c '.[] | {login, full_name, description}'
  as_admin /admin/orgs | jq -c '.[] | {name, description, visibility}'
  as_admin /repos/search | jq -c '.data[] | {full_name, description, private}' | tee "$STATE/repositories"
  jq -r .full_name "$STATE/repositories" | while read -r repository; do
    as_admin "/repos/$repository/issues?state=all" | jq -c '.[] | {number, title, body, state}'
    as_admin "/repos/$repository/milestones?state=all" | jq -c '.[] | {title}'
    as_admin "/repos/$repository/releases" | jq -c '.[] | {tag_name}'
  done
}
do_stop() {
  halt
  local run
  run=$(cat "$STATE/rundir" 2>/dev/null) || return 0
  case $run in */veridor-gitea.??????) rm -rf "$run" ;; esac
  rm -f "$STATE/rundir"
}

main "$@"
