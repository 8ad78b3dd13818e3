//! A claim's component: `src/hdr.c:parse_header`, a file, a module, a function, or a route.

use std::path::Path;

use serde::Serialize;

use super::function;
use crate::text::{listed, shortened};
use crate::triage::commit_tree::CommitTree;
use crate::triage::report_block::Question;
use crate::triage::untrusted_dir::inner_path;

/// A route has neither a file nor a function, and is not checked.
#[derive(Clone, Default, Serialize)]
pub struct Component {
    pub file: Option<String>,
    /// The function's name, after the names of any classes and namespaces around it.
    pub function: Vec<String>,
}

/// The file of a Python module such as `pkg.core`, wherever its package lies.
pub fn module_file<'f>(dotted: &str, inner: &str, files: &'f [String]) -> Option<&'f String> {
    let path = dotted.replace('.', "/");
    let names = [format!("{path}.py"), format!("{path}/{inner}.py")];
    files.iter().filter(|file| names.iter().any(|name| Path::new(file).ends_with(name))).min_by_key(|file| file.len())
}

/// Splits `pkg.core:inner` or `pkg.core.inner` into a file and a function. The longest prefix that names a module is
/// taken for the module.
fn python_place<'w, 'f>(head: &'w str, rest: &'w str, files: &'f [String]) -> Option<(&'f String, &'w str)> {
    if head.ends_with(".py") {
        return None;
    }
    let at_each_dot = head.rmatch_indices('.').map(|(dot, _)| (&head[..dot], &head[dot + 1..]));
    [(head, rest)]
        .into_iter()
        .chain(at_each_dot)
        .filter(|(module, function)| module.contains('.') || !(function.is_empty() || *function == "py"))
        .find_map(|(module, function)| Some((module_file(module, "__init__", files)?, function)))
}

impl Component {
    /// `files` lists the files of the commit.
    pub fn parse(written: &str, files: &[String]) -> Self {
        let written = written.replace('\\', "/");
        let (head, rest) = written.split_once([':', '#']).unwrap_or((&written, ""));
        let in_file =
            |file: &str, function: &str| Self { file: Some(file.to_owned()), function: function::parts(function) };
        // The reporter may have written an absolute path from their own machine.
        if let Some(file) = files
            .iter()
            .filter(|file| head.starts_with('/') && Path::new(head).ends_with(file))
            .max_by_key(|file| file.len())
        {
            return in_file(file, rest);
        }
        let has_a_method =
            written.split_once(" /").is_some_and(|(method, _)| method.chars().all(|c| c.is_ascii_alphabetic()));
        if has_a_method || (written.starts_with('/') && Path::new(head).extension().is_none()) {
            return Self::default();
        }
        let head = inner_path(head.trim()).unwrap_or_else(|| head.to_owned());
        if files.iter().any(|file| Path::new(file).starts_with(&head)) {
            return in_file(&head, rest);
        }
        if let Some((file, function)) = python_place(&head, rest, files) {
            return in_file(file, function);
        }
        let shares_an_extension =
            |file: &String| Path::new(&head).extension().is_some_and(|own| Path::new(file).extension() == Some(own));
        let has_one_colon = !rest.is_empty() && !rest.starts_with(':') && written.contains(':');
        if has_one_colon || head.contains('/') || files.iter().any(shares_an_extension) {
            return in_file(&head, rest);
        }
        Self { file: None, function: function::parts(&written) }
    }

    pub fn names_no_place(&self) -> bool {
        self.file.is_none() && self.function.is_empty()
    }

    /// What to ask the reporter for, if the component does not exist in the `tree` of `reference`.
    pub fn question_if_missing(&self, tree: &CommitTree, reference: &str) -> Option<Question> {
        let ask = |what: String| Some(format!("a component that exists at {reference}: {what}"));
        let files = &tree.files;
        if self.file.as_ref().map_or(tree.lack().is_some(), |file| tree.is_in_a_missing_submodule(file)) {
            return None;
        }
        if let Some(file) = self.file.as_ref().filter(|own| !files.iter().any(|file| Path::new(file).starts_with(own)))
        {
            let namesakes =
                listed(files.iter().filter(|other| Path::new(other).file_name() == Path::new(file).file_name()));
            let hint = if namesakes.is_empty() { namesakes } else { format!(", though there is {namesakes}") };
            return ask(format!("it has no file `{}`{hint}", shortened(file, 120)));
        }
        let function = self.function.last().filter(|name| !name.starts_with('<') && *name != "constructor")?;
        if tree.mentions(function, self.file.as_deref().unwrap_or_default()) {
            return None;
        }
        ask(format!("`{}` is nowhere in {}", shortened(function, 120), self.file.as_deref().unwrap_or("the project")))
    }
}

impl std::fmt::Display for Component {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let function = Some(self.function.join(".")).filter(|function| !function.is_empty());
        f.write_str(&self.file.iter().cloned().chain(function).collect::<Vec<_>>().join(":"))
    }
}
