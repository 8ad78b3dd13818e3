//! Parses a file with oxc, and lowers oxc's tree to the simpler one in `syntax`.

mod expressions;
mod functions;
mod modules;
mod statements;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Comment, Directive};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

use super::syntax::Module;
use crate::scan::files::SkippedFile;
use crate::text::{Name, shortened};

const MAX_NESTING: usize = 500;
const IGNORE_COMMENT: &str = "veridor-ignore";
const GUARD_COMMENT: &str = "veridor-guard";

struct Lowering<'t> {
    text: &'t str,
    line_starts: Vec<u32>,
    module: Module,
    /// The name of the nearest declaration around the node that is being lowered.
    name: Name,
    depth: usize,
    was_too_deep: bool,
    /// Whether the innermost function has created a router or added a route so far.
    makes_routes: bool,
}

pub fn lower(file: &str, text: &str, allocator: &Allocator) -> Result<Module, SkippedFile> {
    let too_deep = || SkippedFile::whole(file, format!("it is nested deeper than the limit of {MAX_NESTING}"));
    if bracket_depth(text) > 4 * MAX_NESTING {
        return Err(too_deep());
    }
    let line_starts =
        [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32 + 1)).collect();
    let mut lowering = Lowering {
        text,
        line_starts,
        module: Module::default(),
        name: "".into(),
        depth: 0,
        was_too_deep: false,
        makes_routes: false,
    };
    let kind = SourceType::from_path(file).unwrap_or_default();
    let options =
        ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, text, kind.with_jsx(kind.is_jsx() || kind.is_javascript()))
        .with_options(options)
        .parse();
    if let Some(error) = parsed.diagnostics.iter().next() {
        let line = error.labels.first().map(|label| lowering.line(Span::empty(label.offset())));
        let reason = format!("it does not parse: {}", shortened(&error.message, 120));
        return Err(SkippedFile { line, ..SkippedFile::whole(file, reason) });
    }

    let program = &parsed.program;
    lowering.module.holds_actions = says_use_server(&program.directives);
    program.comments.iter().for_each(|comment| lowering.comment(comment));
    lowering.module.body = lowering.block(&program.body);
    if lowering.was_too_deep { Err(too_deep()) } else { Ok(lowering.module) }
}

fn says_use_server(directives: &[Directive<'_>]) -> bool {
    directives.iter().any(|directive| directive.directive == "use server")
}

/// Lets `lower` reject extreme nesting before the parser recurses into it. Brackets in strings are counted too, so the
/// limit on this depth has a margin.
fn bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(&byte))).saturating_sub(usize::from(b")]}".contains(&byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

impl Lowering<'_> {
    fn line(&self, span: Span) -> u32 {
        self.line_starts.partition_point(|start| *start <= span.start) as u32
    }

    fn comment(&mut self, comment: &Comment) {
        let text = comment.content_span().source_text(self.text);
        let after =
            |word| text.lines().find_map(|line| line.trim_start_matches([' ', '*', '/', '\t']).strip_prefix(word));
        let last_line = self.line(Span::empty(comment.span.end));
        if let Some(rest) = after(IGNORE_COMMENT) {
            self.module.ignores.push((last_line, rest.trim_start_matches([':', ' ']).trim().to_owned()));
        }
        if after(GUARD_COMMENT).is_some() {
            let line = if comment.is_leading() { self.line(Span::empty(comment.attached_to)) } else { last_line };
            self.module.stray_guards.push(line);
        }
    }

    /// Claims the `veridor-guard` comment above a function, which may start on the next line as a wrapper's argument.
    fn take_guard_comment(&mut self, function: Span) -> bool {
        let (line, unclaimed) = (self.line(function), self.module.stray_guards.len());
        let follows_a_call = {
            let before = self.text[..function.start as usize].trim_end();
            before.ends_with(['(', '=']) && self.line(Span::empty(before.len() as u32 - 1)) < line
        };
        self.module.stray_guards.retain(|declared| *declared != line && !(follows_a_call && declared + 1 == line));
        self.module.stray_guards.len() < unclaimed
    }

    fn descend<T>(&mut self, past_the_limit: T, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.was_too_deep |= self.depth == MAX_NESTING;
        if self.was_too_deep {
            return past_the_limit;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }

    fn named<T>(&mut self, name: Option<&str>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.name.clone();
        self.name = name.map_or(outer.clone(), Name::from);
        let lowered = lower(self);
        self.name = outer;
        lowered
    }
}
