//! The commented recipe that `veridor recipe init` writes.

use std::path::Path;

const SANITIZER_FLAGS: &str =
    "-g -O1 -fno-omit-frame-pointer -fsanitize=address,undefined -static-libasan -static-libubsan";

/// Returns the recipe's text, and the kind of project for which its `build` was guessed, if any.
pub fn recipe(repository: &Path) -> (String, Option<&'static str>) {
    let make =
        format!("build:\n  - make CFLAGS='{SANITIZER_FLAGS}' CXXFLAGS='{SANITIZER_FLAGS}' LDFLAGS='{SANITIZER_FLAGS}'");
    let cmake = format!(
        "build:\n  - cmake -S . -B build -DCMAKE_C_FLAGS='{SANITIZER_FLAGS}' -DCMAKE_CXX_FLAGS='{SANITIZER_FLAGS}'\n  - cmake --build build"
    );
    let node = "fetch:\n  - npm ci --ignore-scripts\nbuild:\n  - npm run build --if-present\ninterpreters: [node]";
    let guesses = [
        ("CMakeLists.txt", "CMake", &*cmake),
        ("package-lock.json", "npm", node),
        ("package.json", "Node", "build:\n  - npm run build --if-present\ninterpreters: [node]"),
        ("Cargo.toml", "Cargo", "fetch:\n  - cargo fetch --locked\nbuild:\n  - cargo build --offline"),
        ("pyproject.toml", "Python", "build: []\ninterpreters: [python3]"),
        ("setup.py", "Python", "build: []\ninterpreters: [python3]"),
        ("Makefile", "Make", &make),
    ];
    let guess = guesses.iter().find(|(file, ..)| repository.join(file).exists());
    let build = guess.map_or(&*make, |(.., build)| build);
    (include_str!("starter_recipe.yaml").replace("build: GUESSED", build), guess.map(|(_, kind, _)| *kind))
}
