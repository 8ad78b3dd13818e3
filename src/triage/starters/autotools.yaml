build:
  # Many projects ask git for their version, and an export has no history.
  - git init --quiet && git -c user.name=triage -c user.email=triage@localhost commit --quiet --allow-empty --message export
  - autoreconf --force --install
  # Libtool drops the flags that it does not know, unless they are a part of the compiler's name.
  - |
    flags='SANITIZER_FLAGS'
    ./configure --disable-shared --enable-static CC="gcc $flags" CXX="g++ $flags" CFLAGS= CXXFLAGS=
  - make -j"$(nproc)"
