//! The commented recipe that `veridor recipe init` writes. Its parts are in `starters/`.

use std::path::Path;

const SANITIZER_FLAGS: &str = "-g -O1 -fno-omit-frame-pointer -finstrument-functions -fsanitize=address,undefined -static-libasan -static-libubsan";
const COMPILE: &str = include_str!("starters/compile.yaml");
const MAKE: [&str; 2] = [include_str!("starters/make.yaml"), COMPILE];

/// Each row has a kind of project, the files of which any shows that kind, and the parts of its recipe. The first row
/// that fits applies.
const GUESSES: [(&str, &[&str], &[&str]); 6] = [
    ("CMake", &["CMakeLists.txt"], &[include_str!("starters/cmake.yaml"), COMPILE]),
    ("autotools", &["configure.ac", "configure.in"], &[include_str!("starters/autotools.yaml"), COMPILE]),
    ("Python", &["pyproject.toml", "setup.py"], &[include_str!("starters/python.yaml")]),
    ("Node", &["package.json"], &[include_str!("starters/node.yaml")]),
    ("Cargo", &["Cargo.toml"], &[include_str!("starters/cargo.yaml")]),
    ("Make", &["Makefile", "GNUmakefile", "makefile"], &MAKE),
];

/// Returns the recipe's text, and the kind of project for which its `build` was guessed, if any.
pub fn recipe(repository: &Path) -> (String, Option<&'static str>) {
    let guess = GUESSES.iter().find(|(_, files, _)| files.iter().any(|file| shows_its_kind(&repository.join(file))));
    let parts = guess.map_or(&MAKE[..], |(.., parts)| parts).join("\n").replace("SANITIZER_FLAGS", SANITIZER_FLAGS);
    (include_str!("starters/recipe.yaml").replace("GUESSED\n", &parts), guess.map(|(kind, ..)| *kind))
}

/// Projects in any language keep the settings of Python's tools in a pyproject.toml, which then describes no package.
fn shows_its_kind(file: &Path) -> bool {
    let describes_a_package = |text: String| ["[project]", "[build-system]"].iter().any(|table| text.contains(table));
    file.exists()
        && (!file.ends_with("pyproject.toml")
            || crate::fs::read_file(file, crate::fs::MIB).is_ok_and(describes_a_package))
}
