//! Lowers a module's imports and exports.

use oxc_ast::ast::{self, Declaration, ExportDefaultDeclarationKind, ImportDeclarationSpecifier, Statement as Js};
use oxc_span::Span;

use super::Lowering;
use crate::scan::js::source::syntax::{Export, Expression, Import, Pattern, Statement};

impl Lowering<'_> {
    pub fn import(&mut self, local: &str, source: &ast::StringLiteral<'_>, name: Option<&str>) {
        self.module.imports.push(Import {
            local: local.into(),
            specifier: source.value.as_str().into(),
            name: name.map(Into::into),
        });
    }

    fn export(&mut self, name: &str, local: &str, span: Span) {
        let line = self.line(span);
        self.module.exports.push(Export { name: name.into(), local: local.into(), line });
    }

    fn reexport(&mut self, name: &str, source: &ast::StringLiteral<'_>, there: Option<&str>, span: Span) {
        let local = format!(" {name}");
        self.import(&local, source, there);
        self.export(name, &local, span);
    }

    pub fn import_or_export(&mut self, js: &Js<'_>, out: &mut Vec<Statement>) {
        match js {
            Js::ImportDeclaration(import) if import.import_kind.is_value() => {
                for specifier in import.specifiers.iter().flatten() {
                    let name = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(named) if named.import_kind.is_type() => continue,
                        ImportDeclarationSpecifier::ImportSpecifier(named) => Some(named.imported.name().as_str()),
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    self.import(specifier.local().name.as_str(), &import.source, name);
                }
            }
            Js::ExportAllDeclaration(all) if all.export_kind.is_value() => match &all.exported {
                Some(name) => self.reexport(name.name().as_str(), &all.source, None, all.span),
                None => self.module.reexported.push(all.source.value.as_str().into()),
            },
            Js::ExportFromDeclaration(export) if export.export_kind.is_value() => {
                for named in export.specifiers.iter().filter(|named| named.export_kind.is_value()) {
                    self.reexport(
                        named.exported.name().as_str(),
                        &export.source,
                        Some(named.local.name().as_str()),
                        named.span,
                    );
                }
            }
            Js::ExportNamedDeclaration(export) if export.export_kind.is_value() => {
                for named in export.specifiers.iter().filter(|named| named.export_kind.is_value()) {
                    self.export(named.exported.name().as_str(), named.local.name().as_str(), named.span);
                }
            }
            Js::ExportDeclaration(export) => {
                let before = out.len();
                self.declaration(&export.declaration, out);
                let declared = match &export.declaration {
                    Declaration::VariableDeclaration(variables) => variables
                        .declarations
                        .iter()
                        .flat_map(|variable| variable.id.get_binding_identifiers())
                        .collect(),
                    other => Vec::from_iter(other.id()),
                };
                declared
                    .iter()
                    .filter(|_| out.len() > before)
                    .for_each(|id| self.export(id.name.as_str(), id.name.as_str(), id.span));
            }
            Js::ExportDefaultDeclaration(export) => {
                let (id, value) = match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                        (function.id.as_ref(), Expression::Function(self.function(function)))
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(class) => (class.id.as_ref(), self.class(class)),
                    other => (None, self.optional(other.as_expression())),
                };
                let local = id.map_or("default", |id| id.name.as_str());
                out.push(Statement::constant(local, value));
                self.export("default", local, export.span);
            }
            Js::TSExportAssignment(export) => {
                let exports = Pattern::field("module", "exports");
                out.push(Statement::Expression(Expression::assignment(exports, self.expression(&export.expression))));
            }
            _ => {}
        }
    }
}
