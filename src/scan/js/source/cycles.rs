//! Finds import cycles. The interpreter follows them, but may read an export before it has been set.

use super::syntax::{Expression, Statement};
use super::{ImportTarget, Sources};
use crate::scan::files::FileId;

impl Sources {
    /// For each cycle, the import that closes it.
    pub fn import_cycles(&self) -> Vec<[&str; 2]> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            NotYet,
            Open,
            Done,
        }
        let (mut visits, mut closing) = (vec![Visit::NotYet; self.files.len()], Vec::new());
        // The search starts from a virtual file that imports every file.
        let mut open: Vec<(Option<FileId>, Vec<FileId>)> = vec![(None, (0..self.files.len()).rev().collect())];
        while let Some((file, unvisited)) = open.last_mut() {
            match (*file, unvisited.pop()) {
                (_, Some(next)) if visits[next] == Visit::NotYet => {
                    visits[next] = Visit::Open;
                    open.push((Some(next), self.imported_by(next)));
                }
                (Some(file), Some(next)) if visits[next] == Visit::Open => {
                    closing.push([file, next].map(|id| self.files[id].path.as_str()))
                }
                (_, Some(_)) => {}
                (file, None) => {
                    file.into_iter().for_each(|file| visits[file] = Visit::Done);
                    open.pop();
                }
            }
        }
        closing
    }

    fn imported_by(&self, file: FileId) -> Vec<FileId> {
        let module = &self.files[file].module;
        let required = module.body.iter().filter_map(|statement| match statement {
            Statement::Declare { value: Expression::Call(call), .. } => match (&call.callee, &call.arguments[..]) {
                (Expression::Name(name), [Expression::Text(specifier)]) if &**name == "require" => Some(specifier),
                _ => None,
            },
            _ => None,
        });
        let mut specifiers: Vec<_> =
            module.imports.iter().map(|import| &import.specifier).chain(&module.reexported).chain(required).collect();
        specifiers.sort();
        specifiers.dedup();
        specifiers
            .iter()
            .filter_map(
                |specifier| if let ImportTarget::File(id) = self.resolve(file, specifier) { Some(id) } else { None },
            )
            .collect()
    }
}
