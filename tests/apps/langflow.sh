#!/usr/bin/env bash
# Langflow as a test target: bearer tokens from a form login, and two users who own nothing yet.
# The version is that of langflow-base, the server without its bundles of components.
# Needs python3 (3.10 to 3.13, with venv), curl, jq and ps.
APP=langflow
VERSION=0.9.0
READY_SECONDS=420
# shellcheck source=tests/apps/common.sh
. "$(dirname "$0")/common.sh"

do_install() {
  local day
  case $VERSION in
    0.5.*) day=2025-09-01 ;;
    0.8.* | 0.9.0) day=2026-04-20 ;;
    *) day=$(date +%F) ;;
  esac
  # It imports the last two packages without declaring them.
  install_as_of python3 "$day" "langflow-base==$VERSION" openai webrtcvad-wheels
}

login() { http -d "username=$1&password=$2" "$BASE/api/v1/login" | jq -er .access_token; }

do_start() {
  local admin_password admin_token name password token
  admin_password=$(secret)
  local settings=(
    HOST=127.0.0.1 PORT="$PORT" CONFIG_DIR="$STATE/data" DATABASE_URL="sqlite:///$STATE/app.db"
    AUTO_LOGIN=false SUPERUSER=root SUPERUSER_PASSWORD="$admin_password" NEW_USER_IS_ACTIVE=true
    ACCESS_TOKEN_EXPIRE_SECONDS=86400 CREATE_STARTER_PROJECTS=false UPDATE_STARTER_PROJECTS=false
    MCP_SERVER_ENABLED=false MCP_COMPOSER_ENABLED=false ADD_PROJECTS_TO_MCP_SERVERS=false
    DO_NOT_TRACK=true TELEMETRY_BASE_URL="$BASE/no-telemetry" STORE=false STORE_URL="$BASE/no-store"
    DOWNLOAD_WEBHOOK_URL="$BASE/no-store" LIKE_WEBHOOK_URL="$BASE/no-store"
  )
  launch isolated "${settings[@]/#/LANGFLOW_}" \
    python -m uvicorn --factory langflow.main:create_app --host 127.0.0.1 --port "$PORT" --loop asyncio
  wait_ready "$BASE/health"
  admin_token=$(login root "$admin_password")
  for name in alice bob; do
    password=$(secret)
    json -o /dev/null -H "Authorization: Bearer $admin_token" "$BASE/api/v1/users/" \
      -d "{\"username\":\"$name\",\"password\":\"$password\"}"
    token=$(login $name "$password")
    emit "${name^^}_USER" $name "${name^^}_PASSWORD" "$password" "${name^^}_TOKEN" "$token"
  done
  load_env
  describe /openapi.json
}

main "$@"
