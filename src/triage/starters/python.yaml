build: []
# Pip runs the project's own build backend here, but no dependency's, since it takes only wheels. An export has no
# history, so the version is made up for backends that would ask git.
fetch:
  - python3 -m venv .venv
  - "SETUPTOOLS_SCM_PRETEND_VERSION=9999 .venv/bin/pip install --only-binary :all: ."
interpreters: [.venv/bin/python]
