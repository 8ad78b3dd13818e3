//! The named functions and classes of a JavaScript or TypeScript file, and whether two of them are the same code.

use std::collections::HashSet;
use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, TSType};
use oxc_ast_visit::Visit;
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType};

pub fn is_javascript(path: &str) -> bool {
    SourceType::from_path(path).is_ok_and(|kind| !kind.is_typescript_definition())
}

pub struct Functions {
    pub text: String,
    /// Each comes before those inside it.
    definitions: Vec<Definition>,
    /// Each identifier, after its offset.
    words: Vec<(usize, String)>,
}

pub struct Definition {
    pub name: String,
    bytes: Range<usize>,
}

impl Functions {
    /// A file that cannot be parsed has no functions.
    pub fn parse(path: &str, text: String) -> Self {
        let (allocator, kind) = (Allocator::default(), SourceType::from_path(path).unwrap_or_default());
        let mut functions = Self { text: String::new(), definitions: Vec::new(), words: Vec::new() };
        functions.visit_program(&Parser::new(&allocator, &text, kind).parse().program);
        Self { text, ..functions }
    }

    /// The definitions around a position, innermost first. The line and the column count from 1, and the column counts
    /// UTF-16 code units.
    pub fn around(&self, line: u32, column: u32) -> Vec<&Definition> {
        let start: usize = self.text.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum();
        let mut units = 0;
        let before = self.text[start..].chars().take_while(|character| {
            units += character.len_utf16();
            units < column as usize
        });
        let offset = start + before.map(char::len_utf8).sum::<usize>();
        self.definitions.iter().rev().filter(|definition| definition.bytes.contains(&offset)).collect()
    }

    /// The definitions of this file that `built`, a definition of `bundle`, could have been made from. They must have
    /// its name and two thirds of all the identifiers in common, since a bundled dependency may use the same name.
    pub fn sources_of(&self, bundle: &Self, built: &Definition) -> Vec<&Definition> {
        let built_words = bundle.words_in(built);
        let is_alike = |own: &&Definition| {
            let words = self.words_in(own);
            3 * words.intersection(&built_words).count() >= 2 * words.union(&built_words).count()
        };
        self.definitions
            .iter()
            .filter(|own| own.name == unnumbered(&built.name) || own.name == built.name)
            .filter(is_alike)
            .collect()
    }

    /// The number of the one line of `definition` that holds `code`, whatever its white space.
    pub fn line_with(&self, definition: &Definition, code: &str) -> Option<u32> {
        let compact = |text: &str| text.split_whitespace().collect::<String>();
        let lines_before = |offset: usize| self.text[..offset].matches('\n').count();
        let (first, last, code) =
            (lines_before(definition.bytes.start), lines_before(definition.bytes.end), compact(code));
        let lines = self.text.lines().zip(1..).take(last + 1).skip(first);
        let mut fitting = lines.filter(|(line, _)| compact(line).contains(&code)).map(|(_, number)| number);
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// Compilers start the names of their own variables and helpers with an underscore.
    fn words_in(&self, definition: &Definition) -> HashSet<&str> {
        let inside = self.words.iter().filter(|(offset, _)| definition.bytes.contains(offset));
        inside.map(|(_, word)| unnumbered(word)).filter(|word| !word.starts_with('_')).collect()
    }
}

/// Bundlers tell two declarations of a name apart as `parse$1` or `parse2`.
pub fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('$')
}

impl<'a> Visit<'a> for Functions {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let is_code = |value: &Expression<'_>| {
            let value = value.get_inner_expression();
            value.is_function() || matches!(value, Expression::ClassExpression(_))
        };
        let name = match node {
            AstKind::Function(function) => function.id.as_ref().map(|id| id.name.to_string()),
            AstKind::Class(class) => class.id.as_ref().map(|id| id.name.to_string()),
            AstKind::MethodDefinition(method) => method.key.static_name().map(String::from),
            AstKind::ObjectProperty(property) if is_code(&property.value) => {
                property.key.static_name().map(String::from)
            }
            AstKind::PropertyDefinition(field) if field.value.as_ref().is_some_and(is_code) => {
                field.key.static_name().map(String::from)
            }
            AstKind::VariableDeclarator(variable) if variable.init.as_ref().is_some_and(is_code) => {
                variable.id.get_identifier_name().map(|name| name.to_string())
            }
            AstKind::AssignmentExpression(assignment) if is_code(&assignment.right) => {
                assignment.left.get_identifier_name().map(str::to_owned)
            }
            AstKind::IdentifierReference(word) => {
                return self.words.push((word.span.start as usize, word.name.to_string()));
            }
            AstKind::IdentifierName(word) => return self.words.push((word.span.start as usize, word.name.to_string())),
            _ => None,
        };
        // An assignment's target and a method's key are not a part of the code, and a compiler may rewrite them.
        let span = match node {
            AstKind::AssignmentExpression(assignment) => assignment.right.span(),
            AstKind::MethodDefinition(method) => method.value.span,
            AstKind::ObjectProperty(property) => property.value.span(),
            _ => node.span(),
        };
        let bytes = span.start as usize..span.end as usize;
        let is_known = |name: &String| {
            self.definitions.last().is_some_and(|last| last.name == *name && last.bytes.end == bytes.end)
        };
        if let Some(name) = name.filter(|name| !is_known(name)) {
            self.definitions.push(Definition { name, bytes });
        }
    }

    /// No type is left in a bundle.
    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_named_however_it_is_defined() {
        for (source, names) in [
            ("function a() { HERE }", "a"),
            ("exports.a = function a() { HERE }", "a"),
            ("const a = () => rows.map(row => { HERE })", "a"),
            ("A.prototype.b = function () { HERE }", "b"),
            ("class A { b(): void { HERE } }", "b A"),
            ("class A { b = () => { HERE } }", "b A"),
            ("x = { a() { '😀😀😀😀😀😀😀😀' }, b() { HERE } }", "b"),
            ("function a() {} HERE", ""),
        ] {
            let functions = Functions::parse("a.ts", format!("// A comment.\n{source}"));
            let column = source.split("HERE").next().unwrap().encode_utf16().count() as u32 + 1;
            let found: Vec<&str> = functions.around(2, column).iter().map(|definition| &*definition.name).collect();
            assert_eq!(found.join(" "), names, "{source}");
        }
    }

    #[test]
    fn a_compiled_function_has_its_source_and_a_namesake_does_not() {
        let source =
            Functions::parse("a.ts", "export const cut = (row: Row): Cell[] => row.split(BAR).map(trim)".into());
        for (built, count) in [
            ("function cut$1(row) { var _a = row.split(BAR); return _a.map(trim$2); }", 1),
            ("function cut(row) { return row.slice(0, width); }", 0),
            ("function cat(row) { return row.split(BAR).map(trim); }", 0),
        ] {
            let bundle = Functions::parse("b.js", built.into());
            assert_eq!(source.sources_of(&bundle, bundle.around(1, 25)[0]).len(), count, "{built}");
        }
    }
}
