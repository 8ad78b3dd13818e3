//! Loads modules, and resolves their imports and exports, in both ES and CommonJS style.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Flow, Interpreter, MAX_STEPS};
use crate::scan::files::{FileId, Site};
use crate::scan::js::source::ImportTarget;
use crate::scan::js::source::syntax::{Function, Pattern};
use crate::scan::js::value::{Closure, Object, Opaque, Scope, Shape, Value};
use crate::scan::ownership::OwnershipChecks;
use crate::text::Name;

impl Interpreter<'_> {
    /// Runs a module once, isolated from the code that imported it. In an import cycle, the scope is still incomplete.
    pub fn load(&mut self, file: FileId) -> Rc<Scope> {
        if let Some(scope) = &self.modules[file] {
            return scope.clone();
        }
        let (scope, module) = (Scope::of_module(file), &self.sources.files[file].module);
        self.modules[file] = Some(scope.clone());
        let exports = Value::from(Shape::Object(Object::empty()));
        scope.declare(&"module".into(), Object::of([("exports", exports.clone())], None).into());
        scope.declare(&"exports".into(), exports);
        for (index, import) in module.imports.iter().enumerate() {
            scope.declare(&import.local, Shape::Import(file, index).into());
        }
        self.in_isolation(file, |this| {
            for statement in &module.body {
                // A module may throw when its environment is missing. Its later declarations are still needed.
                this.flow = Flow::Live;
                this.execute(statement, &scope);
            }
        });
        scope
    }

    fn in_isolation(&mut self, file: FileId, load: impl FnOnce(&mut Self)) {
        let outer = (self.checks, self.flow, self.site, self.steps_left, self.request_began.take());
        let stacks =
            (std::mem::take(&mut self.undo_log), std::mem::take(&mut self.frames), std::mem::take(&mut self.trace));
        (self.checks, self.flow, self.site, self.steps_left) =
            (OwnershipChecks::NONE, Flow::Live, Site { file, line: 1 }, MAX_STEPS);
        load(self);
        self.unfinished_files.extend((self.steps_left == 0).then_some(file));
        (self.checks, self.flow, self.site, self.steps_left, self.request_began) = outer;
        (self.undo_log, self.frames, self.trace) = stacks;
    }

    /// Calls a function that no module called, as a dynamic loader or a test would.
    pub fn call_unless_called(
        &mut self,
        file: FileId,
        function: &Rc<Function>,
        argument: impl Fn(&mut Self, &Pattern) -> Value,
    ) {
        if !self.called_while_loading.contains(&Rc::as_ptr(function)) {
            let closure = self.closure_in_module(file, function);
            self.in_isolation(file, |this| {
                let arguments: Vec<Value> =
                    function.parameters.iter().map(|parameter| argument(this, parameter)).collect();
                this.call(&closure, &arguments);
            });
        }
    }

    /// Variables of any function that encloses this one are left unknown.
    pub fn closure_in_module(&mut self, file: FileId, function: &Rc<Function>) -> Value {
        Shape::Function(Rc::new(Closure { function: function.clone(), scope: self.load(file), this: None })).into()
    }

    pub fn variable(&mut self, name: &str, scope: &Scope) -> Option<Value> {
        let cell = scope.find(name)?;
        let value = cell.get();
        let Some(&Shape::Import(file, index)) = value.only() else { return Some(value) };
        // An import that leads back to itself finds this value, which ends the recursion.
        cell.value.replace(Value::unknown());
        let import = &self.sources.files[file].module.imports[index];
        let whole = self.module_named(file, &import.specifier);
        let imported = match (import.name.as_ref(), whole.only()) {
            (None, _) => Some(whole),
            (Some(name), Some(Shape::Module(other))) => self.export(*other, name),
            (Some(name), _) if &**name == "default" => Some(whole),
            (Some(name), _) => Some(self.member(&whole, name)),
        };
        // In an import cycle the export may appear later, so a failed lookup is not cached.
        cell.value.replace(imported.clone().unwrap_or(value));
        Some(imported.unwrap_or_else(|| {
            Opaque { package: Some(import.specifier.clone()), is_unresolved: true, ..Opaque::named(name) }.into()
        }))
    }

    fn module_named(&mut self, from: FileId, specifier: &Name) -> Value {
        match self.sources.resolve(from, specifier) {
            ImportTarget::File(file) => Shape::Module(file).into(),
            target => {
                let name = specifier.rsplit(['/', ':']).next().unwrap_or(specifier);
                Opaque {
                    package: Some(specifier.clone()),
                    is_unresolved: matches!(target, ImportTarget::Missing),
                    ..Opaque::named(name)
                }
                .into()
            }
        }
    }

    pub fn require(&mut self, specifier: &Name) -> Value {
        let module = self.module_named(self.site.file, specifier);
        match module.only() {
            Some(&Shape::Module(file)) if !self.is_an_es_module(file) => self.common_exports(file),
            _ => module,
        }
    }

    fn is_an_es_module(&self, file: FileId) -> bool {
        let module = &self.sources.files[file].module;
        !module.exports.is_empty() || !module.reexported.is_empty()
    }

    fn common_exports(&mut self, file: FileId) -> Value {
        let module = self.load(file).own("module").map_or_else(Value::unknown, |cell| cell.get());
        self.member(&module, &"exports".into())
    }

    /// Returns the module and those that it re-exports with `export *`, nearest first. Also returns the first such
    /// specifier that is not a file of the project.
    fn barrel(&self, file: FileId) -> (Vec<FileId>, Option<(FileId, Name)>) {
        let (mut files, mut external, mut next) = (vec![file], None, 0);
        while let Some(&file) = files.get(next) {
            for specifier in &self.sources.files[file].module.reexported {
                match self.sources.resolve(file, specifier) {
                    ImportTarget::File(other) => files.extend((!files.contains(&other)).then_some(other)),
                    _ => external = external.or(Some((file, specifier.clone()))),
                }
            }
            next += 1;
        }
        (files, external)
    }

    pub fn export(&mut self, file: FileId, name: &Name) -> Option<Value> {
        if !self.is_an_es_module(file) {
            let exports = self.common_exports(file);
            let own = exports.own(name);
            return own.or_else(|| {
                if &**name == "default" {
                    Some(exports)
                } else {
                    exports.object().is_none().then(|| self.member(&exports, name))
                }
            });
        }
        let sources = self.sources;
        let local_in = |file: FileId| {
            sources.files[file]
                .module
                .exports
                .iter()
                .find(|export| export.name == *name)
                .map(|export| (file, &export.local))
        };
        let (files, external) = if local_in(file).is_some() { (vec![file], None) } else { self.barrel(file) };
        if let Some((file, local)) = files.into_iter().find_map(local_in) {
            let scope = self.load(file);
            return self.variable(local, &scope);
        }
        let whole = external.map(|(file, specifier)| self.module_named(file, &specifier))?;
        Some(self.member(&whole, name))
    }

    /// Each exported name with its line. The line is 1 where the module has no `export` statement for that name.
    pub fn exported_names(&mut self, file: FileId) -> IndexMap<Name, u32> {
        if !self.is_an_es_module(file) {
            return self.common_exports(file).entries().into_iter().map(|(name, _)| (name, 1)).collect();
        }
        let mut names = IndexMap::new();
        for other in self.barrel(file).0 {
            let exports = &self.sources.files[other].module.exports;
            for export in exports.iter().filter(|export| other == file || &*export.name != "default") {
                names.entry(export.name.clone()).or_insert(if other == file { export.line } else { 1 });
            }
        }
        names
    }
}
