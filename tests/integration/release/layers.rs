//! Imports run one way: between modules in the order of the table in docs/architecture.md, and never in a circle.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::support::{files_under, in_repository};

/// A path below `crate`, such as `judge`, `gate`, `decide`.
type Path = Vec<String>;

/// Each file of `src/` by its module's path, without comments and without its own tests.
fn sources() -> BTreeMap<Path, String> {
    let root = in_repository("src");
    let files = files_under(&root).into_iter().filter(|file| file.extension().is_some_and(|end| end == "rs"));
    let source = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let path = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.filter(|part| part != "mod" && part != "main").collect(), code.join("\n"))
    };
    files.map(source).collect()
}

fn is_in_a_path(character: char) -> bool {
    character.is_alphanumeric() || "_:".contains(character)
}

/// Every path in the code, with the braces of `use` multiplied out.
fn paths_in(code: &str) -> Vec<Path> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in code.split_inclusive(|character| !is_in_a_path(character)) {
        let path = [prefixes.last().unwrap(), piece.trim_end_matches(|character| !is_in_a_path(character))].concat();
        if piece.ends_with("::{") {
            prefixes.push(path);
            continue;
        }
        if path.contains("::") && piece.starts_with(is_in_a_path) {
            paths.push(path.split("::").filter(|part| !["", "self"].contains(part)).map(str::to_owned).collect());
        }
        if piece.ends_with('}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }
    paths
}

/// For each file, the files that define what it names. A `pub use` only passes a name on, and is followed.
fn imports(sources: &BTreeMap<Path, String>) -> BTreeMap<Path, BTreeSet<Path>> {
    let absolute = |module: &Path, path: &Path| match &**path.first()? {
        "crate" => Some(path[1..].to_vec()),
        "super" => {
            let up = path.iter().take_while(|part| *part == "super").count();
            Some([&module[..module.len().checked_sub(up)?], &path[up..]].concat())
        }
        _ => sources.contains_key(&[module, &path[..1]].concat()).then(|| [&module[..], path].concat()),
    };
    let (mut passed_on, mut named) = (HashMap::new(), Vec::new());
    for (module, code) in sources {
        let (exports, own): (Vec<_>, Vec<_>) = code.split(';').partition(|it| it.trim_start().starts_with("pub use "));
        let own = own.join(";");
        let words: BTreeSet<&str> =
            own.split(|character: char| !character.is_alphanumeric() && character != '_').collect();
        for target in paths_in(&exports.join(";")).iter().filter_map(|path| absolute(module, path)) {
            let name = &target[target.len() - 1..];
            let is_used_here = words.contains(&*name[0]) && !own.contains(&format!("mod {};", name[0]));
            named.extend(is_used_here.then(|| (module, target.clone())));
            passed_on.insert([module, name].concat(), target);
        }
        named.extend(paths_in(&own).iter().filter_map(|path| Some((module, absolute(module, path)?))));
    }
    let mut imports: BTreeMap<Path, BTreeSet<Path>> = BTreeMap::new();
    for (module, mut path) in named {
        let file = loop {
            let length = (0..=path.len()).rfind(|length| sources.contains_key(&path[..*length])).unwrap();
            let name = path.get(..length + 1).unwrap_or(&path);
            match passed_on.get(name).filter(|target| **target != path) {
                Some(target) => path = target.clone(),
                None => break path[..length].to_vec(),
            }
        };
        imports.entry(module.clone()).or_default().extend((file != *module).then_some(file));
    }
    imports
}

/// The files that lie on a circle of imports, or between two circles.
fn in_circles(mut imports: BTreeMap<Path, BTreeSet<Path>>) -> Vec<String> {
    loop {
        let left = imports.clone();
        let imported: BTreeSet<&Path> = left.values().flatten().collect();
        imports.retain(|file, its| imported.contains(file) && its.iter().any(|other| left.contains_key(other)));
        if imports.len() == left.len() {
            return imports.keys().map(|file| file.join("/")).collect();
        }
    }
}

#[test]
fn each_module_imports_only_those_before_it() {
    let manual = std::fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let table = manual.split("\n## ").find(|section| section.starts_with("Layout")).unwrap();
    let places =
        table.lines().filter_map(|row| row.split('|').nth(1)).flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let rank: HashMap<&str, usize> = places.map(|place| place.trim_end_matches('/')).zip(0..).collect();
    let rank = |file: &Path| {
        let module = file.first().map_or("main", |module| module);
        *rank.get(module).unwrap_or_else(|| panic!("{module} is not in the table"))
    };
    let sources = sources();
    sources.keys().for_each(|file| _ = rank(file));
    for (file, imported) in imports(&sources) {
        imported.iter().for_each(|other| assert!(rank(other) <= rank(&file), "{file:?} imports {other:?}"));
    }
}

#[test]
fn no_file_imports_another_in_a_circle() {
    assert_eq!(in_circles(imports(&sources())), [""; 0]);
}

#[test]
fn a_circle_is_found_through_a_name_that_is_passed_on() {
    let circles = |last: &str| {
        let files = [("", "mod a;"), ("a", "pub use b::B;"), ("a/b", "use super::{c::{self, C}, d};"), ("a/c", last)];
        let path = |name: &str| name.split_terminator('/').map(str::to_owned).collect();
        let files = files.into_iter().chain([("a/d", "")]);
        in_circles(imports(&files.map(|(name, code)| (path(name), code.to_owned())).collect()))
    };
    assert_eq!(circles("fn f(_: crate::a::B) {}"), ["a/b", "a/c"]);
    assert_eq!(circles("use super::d::D;"), [""; 0]);
}
