#!/usr/bin/env bash
# Label Studio as a test target: Django REST framework, OpenAPI 3.0, `Authorization: Token` (no expiry).
# Members of an organization share everything, so alice and bob each have their own. Neither is staff.
# Alice has a project with a task, an annotation, a prediction and a view.
# Needs python3 (3.10 or later, with venv), curl, jq and ps.
APP=labelstudio
VERSION=1.23.2
READY_SECONDS=300
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

do_install() { install_as_of python3 2027-01-01 "label-studio==$VERSION" waitress; }

do_start() {
  mkdir "$STATE/data" "$STATE/files"
  cat >"$STATE/serve.py" <<'PY'
import os, secrets, sys
import django, label_studio, waitress

sys.path.insert(0, os.path.dirname(label_studio.__file__))
django.setup()
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from organizations.functions import create_organization
from rest_framework.authtoken.models import Token
from users.models import User

call_command("migrate", verbosity=0)
with open("env", "a") as env:
    for name in ("alice", "bob"):
        password = secrets.token_hex(20)
        user = User.objects.create_user(email=f"{name}@example.com", password=password, username=name)
        user.active_organization = create_organization(name, user, legacy_api_tokens_enabled=True)
        user.save()
        token = Token.objects.get_or_create(user=user)[0].key
        for key, value in (("USER", user.email), ("PASSWORD", password), ("TOKEN", token)):
            print(f"export {name.upper()}_{key}={value}", file=env)
waitress.serve(get_wsgi_application(), host="127.0.0.1", port=int(sys.argv[1]))
PY
  launch isolated DJANGO_SETTINGS_MODULE=core.settings.label_studio BASE_DATA_DIR="$STATE/data" SECRET_KEY="$(secret)" \
    DEBUG=false SENTRY_DSN= FRONTEND_SENTRY_DSN= COLLECT_ANALYTICS=false LATEST_VERSION_CHECK=false \
    FEATURE_FLAGS_OFFLINE=true SSRF_PROTECTION_ENABLED=true AWS_EC2_METADATA_DISABLED=true NO_GCE_CHECK=true \
    LOCAL_FILES_SERVING_ENABLED=false LOCAL_FILES_DOCUMENT_ROOT="$STATE/files" \
    python serve.py "$PORT"
  wait_ready "$BASE/health"
  load_env
  local SCHEME=Token
  local config="<View><Text name='t' value='\$text'/><TextArea name='a' toName='t'/></View>"
  local result="[{\"from_name\":\"a\",\"to_name\":\"t\",\"type\":\"textarea\",\"value\":{\"text\":[\"$MARKER\"]}}]"
  seed PROJECT /api/projects/ "{\"title\":\"$MARKER\",\"label_config\":\"$config\"}"
  seed TASK /api/tasks/ "{\"project\":$ALICE_PROJECT,\"data\":{\"text\":\"$MARKER\"}}"
  seed ANNOTATION "/api/tasks/$ALICE_TASK/annotations/" "{\"result\":$result}"
  seed PREDICTION /api/predictions/ "{\"task\":$ALICE_TASK,\"result\":$result}"
  seed VIEW /api/dm/views/ "{\"project\":$ALICE_PROJECT,\"data\":{\"title\":\"$MARKER\"}}"
  describe /docs/api/schema/json/
}

main "$@"
