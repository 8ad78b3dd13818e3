build:
  - |
    flags='SANITIZER_FLAGS'
    cmake -S . -B build -DBUILD_SHARED_LIBS=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags"
  - cmake --build build --parallel "$(nproc)"
