# Makes a program of a reporter's C or C++ file, for a step such as `run: poc.c`. Name your library and its headers.
compile: |
  case $VERIDOR_SOURCE in *.c) compiler=gcc ;; *) compiler=g++ ;; esac
  $compiler SANITIZER_FLAGS -O0 \
    -I. -Iinclude -Isrc -Ilib -Ibuild -Ibuild/include "$VERIDOR_SOURCE" -o "$VERIDOR_PROGRAM" \
    -Wl,--start-group $(find . -name '*.a') -Wl,--end-group \
    -Wl,--as-needed $(find "$PWD" -name '*.so' -printf '%p -Wl,-rpath,%h\n') -lm
