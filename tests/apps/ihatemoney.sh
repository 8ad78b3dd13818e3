#!/usr/bin/env bash
# I Hate Money as a test target: basic auth, in which the account is a project, and no description.
# Alice's object is a member of her project.
# Needs micromamba, python3 (with venv), curl and ps.
APP=ihatemoney
VERSION=4.1.5
# shellcheck source=tests/apps/common.sh
. "$(dirname "$0")/common.sh"

do_install() {
  # The 4.1 releases run on no Python after 3.9.
  local python=$INSTALLATIONS/python-3.8
  [ -x "$python/bin/python" ] || conda_install "$python" python=3.8
  install_as_of "$python/bin/python" 2020-08-01 "ihatemoney==$VERSION" setuptools
}

do_start() {
  emit ALICE_USER alice ALICE_PASSWORD "$(secret)" BOB_USER bob BOB_PASSWORD "$(secret)"
  load_env
  cat >"$STATE/app.cfg" <<CFG
SQLALCHEMY_DATABASE_URI = "sqlite:///$STATE/app.db"
SECRET_KEY = "$(secret)"
ACTIVATE_DEMO_PROJECT = False
ALLOW_PUBLIC_PROJECT_CREATION = False
MAIL_SUPPRESS_SEND = True
CFG
  # The projects are made through the model, because the form would look up the mailbox's domain in DNS.
  cat >"$STATE/serve.py" <<PY
from ihatemoney.models import Project, db
from ihatemoney.run import create_app
from werkzeug.security import generate_password_hash

app = create_app()
with app.app_context():
    for name, password in {"alice": "$ALICE_PASSWORD", "bob": "$BOB_PASSWORD"}.items():
        hashed = generate_password_hash(password)
        db.session.add(Project(id=name, name=name, password=hashed, contact_email=name + "@example.invalid"))
    db.session.commit()
app.run("127.0.0.1", $PORT)
PY
  launch isolated IHATEMONEY_SETTINGS_FILE_PATH="$STATE/app.cfg" python serve.py
  wait_ready "$BASE/"
  http -o /dev/null -u "alice:$ALICE_PASSWORD" -d "name=$MARKER" "$BASE/api/projects/alice/members"
}

do_contents() {
  local project password part
  for project in alice bob; do
    password=${project^^}_PASSWORD
    for part in '' /members /bills; do
      http -u "$project:${!password}" "$BASE/api/projects/$project$part"
    done
  done
}

main "$@"
