#!/usr/bin/env bash
# Open WebUI as a test target: FastAPI, OpenAPI 3.1, bearer tokens (JWT, 30 days).
# Alice has a private chat, note, folder, prompt, knowledge base and file. Users may use the workspace, except for
# tools, which are Python that the server runs. There is no model, so the routes that need one fail.
# Needs python3 (3.11 or 3.12, with venv), curl, jq and ps.
APP=openwebui
VERSION=0.12.4
READY_SECONDS=300
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

do_install() { # It starts without the packages that run models.
  install_as_of python3 2027-01-01 "open-webui==$VERSION" --excludes <(printf '%s\n' torch accelerate \
    sentence-transformers transformers sentencepiece faster-whisper onnxruntime rapidocr opencv-python-headless)
}

do_start() {
  local admin_token name password user
  mkdir "$STATE/data" "$STATE/static"
  launch isolated ENV=dev FROM_INIT_PY=true DATA_DIR="$STATE/data" STATIC_DIR="$STATE/static" \
    WEBUI_SECRET_KEY="$(secret)" JWT_EXPIRES_IN=30d OFFLINE_MODE=true ENABLE_VERSION_UPDATE_CHECK=false \
    ANONYMIZED_TELEMETRY=false SCARF_NO_ANALYTICS=true ENABLE_COMMUNITY_SHARING=false \
    ENABLE_PIP_INSTALL_FRONTMATTER_REQUIREMENTS=false ENABLE_OLLAMA_API=false ENABLE_OPENAI_API=false \
    OLLAMA_BASE_URL="$BASE/no-model" OPENAI_API_BASE_URL="$BASE/no-model" \
    RAG_EMBEDDING_ENGINE=openai RAG_OPENAI_API_BASE_URL="$BASE/no-model" BYPASS_EMBEDDING_AND_RETRIEVAL=true \
    AUDIO_STT_ENGINE=openai AUDIO_STT_OPENAI_API_BASE_URL="$BASE/no-model" AUDIO_TTS_OPENAI_API_BASE_URL="$BASE/no-model" \
    WEB_FETCH_FILTER_LIST=nothing.invalid ENABLE_CODE_EXECUTION=false \
    USER_PERMISSIONS_WORKSPACE_{MODELS,KNOWLEDGE,PROMPTS,SKILLS}_ACCESS=true \
    python -m uvicorn open_webui.main:app --host 127.0.0.1 --port "$PORT" --loop asyncio
  wait_ready "$BASE/health"
  # The first account is the administrator.
  admin_token=$(json "$BASE/api/v1/auths/signup" \
    -d "{\"name\":\"root\",\"email\":\"root@example.com\",\"password\":\"$(secret)\"}" | jq -er .token)
  for name in alice bob; do
    password=$(secret)
    user=$(json -H "Authorization: Bearer $admin_token" "$BASE/api/v1/auths/add" \
      -d "{\"name\":\"$name\",\"email\":\"$name@example.com\",\"password\":\"$password\",\"role\":\"user\"}")
    emit "${name^^}_USER" $name@example.com "${name^^}_PASSWORD" "$password" "${name^^}_TOKEN" "$(jq -er .token <<<"$user")"
  done
  load_env
  seed CHAT /api/v1/chats/new "{\"chat\":{\"title\":\"$MARKER\",\"messages\":[]}}"
  seed NOTE /api/v1/notes/create "{\"title\":\"$MARKER\",\"data\":{\"content\":{\"md\":\"$MARKER\"}},\"access_grants\":[]}"
  seed FOLDER /api/v1/folders/ "{\"name\":\"$MARKER\"}"
  seed PROMPT /api/v1/prompts/create "{\"command\":\"alices\",\"name\":\"alices\",\"content\":\"$MARKER\",\"access_grants\":[]}"
  seed KNOWLEDGE /api/v1/knowledge/create "{\"name\":\"alices\",\"description\":\"$MARKER\",\"access_grants\":[]}"
  local file
  file=$(http -H "Authorization: Bearer $ALICE_TOKEN" -F 'file=@-;filename=alices.txt;type=text/plain' \
    "$BASE/api/v1/files/?process=false" <<<"$MARKER" | jq -er .id)
  emit ALICE_FILE "$file"
  describe /openapi.json
}

main "$@"
