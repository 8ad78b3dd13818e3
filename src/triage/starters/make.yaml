# The flags are a part of the compiler's name, so that the Makefile keeps its own CFLAGS.
build:
  - |
    flags='SANITIZER_FLAGS'
    make -j"$(nproc)" CC="gcc $flags" CXX="g++ $flags"
