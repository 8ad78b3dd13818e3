build:
  - cargo build --offline
fetch:
  - cargo fetch --locked
