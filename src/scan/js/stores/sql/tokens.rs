//! Splits SQL into tokens, and replaces each interpolation and placeholder with its value.

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Opaque, Shape, Value};
use crate::scan::name_heuristics::is_one_of;
use crate::text::Name;

const HOLE: char = '\u{1}';
const MAX_SQL_DEPTH: usize = 32;

pub enum Token {
    Word(Name),
    Symbol(char),
    Value(Value),
    Group(Vec<Token>),
}

impl Token {
    pub fn is(&self, vocabulary: &str) -> bool {
        matches!(self, Self::Word(word) if is_one_of(word, vocabulary))
    }

    pub fn word(&self) -> Option<&Name> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    pub fn is_among(&self, symbols: &str) -> bool {
        matches!(self, Self::Symbol(symbol) if symbols.contains(*symbol))
    }

    pub fn group(&self) -> Option<&[Self]> {
        if let Self::Group(inner) = self { Some(inner) } else { None }
    }

    pub fn subquery(&self) -> Option<&[Self]> {
        self.group().filter(|inner| inner.first().is_some_and(|first| first.is("select with")))
    }
}

/// Appends the shape's text, with a `HOLE` for each interpolated value. An optional fragment is taken to be present.
pub fn render(shape: &Shape, text: &mut String, holes: &mut Vec<Value>, depth: usize) {
    let Shape::Template(parts) = shape else {
        return text.push_str(if let Shape::Text(own) = shape { own } else { "" });
    };
    for part in parts.iter() {
        let length = |shape: &&Shape| if let Shape::Text(own) = shape { own.len() } else { usize::MAX };
        let fragment =
            part.shapes().filter(|shape| matches!(shape, Shape::Text(_) | Shape::Template(_))).max_by_key(length);
        let is_from_the_caller = part.opaques().any(|opaque| opaque.keys != 0);
        let is_a_column = |opaque: &&Opaque| opaque.package_name().starts_with("drizzle") && opaque.keys == 0;
        if let Some(fragment) = fragment.filter(|_| depth < MAX_SQL_DEPTH && !is_from_the_caller) {
            render(fragment, text, holes, depth + 1);
        } else if let Some(column) = part.opaques().next().filter(is_a_column) {
            *text += &column.name;
        } else {
            text.push(HOLE);
            holes.push(part.clone());
        }
    }
}

fn is_of_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

struct Lexer<'l> {
    rest: &'l str,
    holes: std::vec::IntoIter<Value>,
    positional: Vec<Value>,
    named: Value,
    next_position: usize,
}

impl<'l> Lexer<'l> {
    fn take(&mut self, continues: impl Fn(char) -> bool) -> &str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !continues(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn parameter(&self, index: usize) -> Value {
        self.positional.get(index).or(self.positional.last()).cloned().unwrap_or_else(Value::unknown)
    }

    /// Reads the rest of `$1`, `:id`, `@id` or `{{id::uuid}}`.
    fn placeholder(&mut self, sigil: char, interpreter: &mut Interpreter<'_>) -> Value {
        self.take(|c| c == '{');
        let name = self.take(is_of_a_word).to_owned();
        self.take(|c| sigil == '{' && c != '}');
        match name.parse::<usize>() {
            Ok(number) => self.parameter(number.saturating_sub(1)),
            Err(_) => self
                .named
                .own(&format!("{sigil}{name}"))
                .unwrap_or_else(|| interpreter.member(&self.named, &name.into())),
        }
    }

    /// Consumes the text up to and including `end`. Returns the text before `end`, and the values of its holes.
    fn until(&mut self, end: &str) -> (&'l str, Vec<Value>) {
        let (text, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        (text, self.holes.by_ref().take(text.matches(HOLE).count()).collect())
    }

    fn quoted(&mut self) -> Value {
        let (quoted, holes) = self.until("'");
        if holes.is_empty() { Value::of_text(quoted) } else { Value::any_of(holes) }
    }

    fn tokens(&mut self, interpreter: &mut Interpreter<'_>, depth: usize) -> Vec<Token> {
        let mut tokens = Vec::new();
        while let Some(first) = self.rest.chars().next() {
            if is_of_a_word(first) {
                tokens.push(Token::Word(self.take(is_of_a_word).into()));
                continue;
            }
            self.rest = &self.rest[first.len_utf8()..];
            tokens.push(match first {
                ')' if depth > 0 => break,
                '(' if depth < MAX_SQL_DEPTH => Token::Group(self.tokens(interpreter, depth + 1)),
                HOLE => Token::Value(self.holes.next().unwrap_or_else(Value::unknown)),
                '-' if self.rest.starts_with('-') => {
                    self.until("\n");
                    continue;
                }
                '/' if self.rest.starts_with('*') => {
                    self.until("*/");
                    continue;
                }
                '?' => {
                    self.next_position += 1;
                    Token::Value(self.parameter(self.next_position - 1))
                }
                ':' if self.rest.starts_with(':') => {
                    self.take(|c| c == ':' || is_of_a_word(c));
                    continue;
                }
                '$' | ':' | '@' | '{' if self.rest.trim_start_matches('{').starts_with(is_of_a_word) => {
                    Token::Value(self.placeholder(first, interpreter))
                }
                '\'' => Token::Value(self.quoted()),
                '"' | '`' | '}' => continue,
                space if space.is_whitespace() => continue,
                symbol => Token::Symbol(symbol),
            });
        }
        tokens
    }
}

impl Interpreter<'_> {
    pub(super) fn tokens(&mut self, text: &Shape, parameters: &[Value]) -> Vec<Token> {
        let (mut rendered, mut holes) = (String::new(), Vec::new());
        render(text, &mut rendered, &mut holes, 0);
        let given = parameters.first().cloned().unwrap_or_else(Value::unknown);
        let given = given.own("replacements").or_else(|| given.own("bind")).unwrap_or(given);
        let positional = if matches!(given.only(), Some(Shape::List(_))) {
            self.items_of(&given)
        } else {
            parameters.iter().filter(|given| !given.is_a_function()).cloned().collect()
        };
        Lexer { rest: &rendered, holes: holes.into_iter(), positional, named: given, next_position: 0 }.tokens(self, 0)
    }
}
