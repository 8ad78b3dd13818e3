build:
  - npm run build --if-present
  # A reporter's script loads the package by its name, and must get this version of it.
  - |
    link=node_modules/$(node -p "require('./package.json').name || 'unnamed'")
    rm -rf "$link" && mkdir -p "$(dirname "$link")" && ln -s "$PWD" "$link"
fetch:
  - |
    flags='--ignore-scripts --no-audit --no-fund --no-update-notifier --cache /tmp/npm'
    npm ci $flags || npm install $flags --legacy-peer-deps
    rm -rf /tmp/npm
interpreters: [node]
