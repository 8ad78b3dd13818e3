#!/usr/bin/env bash
# Kinto as a test target: Pyramid, Swagger 2.0, basic auth (each TOKEN is the base64 of user:password).
# Alice has a private bucket with a group, a collection and two records. Kinto has no SQLite: all is in memory.
# Needs python3 (with venv), curl, jq and ps.
APP=kinto
VERSION=26.5.0
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

do_install() { install_as_of python3 2027-01-01 "kinto==$VERSION" bcrypt; }

do_start() {
  local name password
  cat >"$STATE/kinto.ini" <<INI
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = $PORT

[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.includes = kinto.plugins.accounts kinto.plugins.history
kinto.userid_hmac_secret = $(secret)
kinto.experimental_permissions_endpoint = true
kinto.account_create_principals = system.Everyone
kinto.bucket_create_principals = system.Authenticated
multiauth.policies = account
multiauth.policy.account.use = kinto.plugins.accounts.AccountsPolicy
INI
  launch isolated pserve "$STATE/kinto.ini"
  wait_ready "$BASE/v1/"
  for name in alice bob; do
    password=$(secret)
    json -o /dev/null -X PUT "$BASE/v1/accounts/$name" -d "{\"data\":{\"password\":\"$password\"}}"
    emit "${name^^}_USER" $name "${name^^}_PASSWORD" "$password" \
      "${name^^}_TOKEN" "$(printf %s "$name:$password" | base64 -w0)"
  done
  load_env
  local SCHEME=Basic ID=.data.id body="{\"data\":{\"note\":\"$MARKER\"}}"
  seed BUCKET /v1/buckets "$body"
  seed GROUP "/v1/buckets/$ALICE_BUCKET/groups" '{"data":{"members":[]}}'
  seed COLLECTION "/v1/buckets/$ALICE_BUCKET/collections" "$body"
  seed RECORD "/v1/buckets/$ALICE_BUCKET/collections/$ALICE_COLLECTION/records" "$body"
  seed RECORD2 "/v1/buckets/$ALICE_BUCKET/collections/$ALICE_COLLECTION/records" "$body"
  describe /v1/__api__
}

main "$@"
