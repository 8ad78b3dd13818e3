//! Recognizes SQL by its text, wherever that is passed to a package. The text has interpolated values, fragments and
//! any dialect's placeholders, so an SQL parser would reject it. Little more than its conditions is read.

mod tokens;

use std::rc::Rc;

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Filter, Query, Shape, StoreStatement, Value};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::Operation;
use crate::text::Name;
use tokens::{Token, render};

const ENDS_A_CONDITION: &str =
    "group order limit offset returning having union join left right inner cross where set for";

fn is_sql(shape: &Shape) -> bool {
    let start = match shape {
        Shape::Text(text) => Some(text),
        Shape::Template(parts) => parts.first().and_then(Value::text),
        _ => None,
    };
    let mut words = start.map_or("", |text| text).split_whitespace();
    let (verb, has_holes) = (words.next().unwrap_or_default(), matches!(shape, Shape::Template(_)));
    is_one_of(verb, "select insert update delete with")
        && (has_holes || words.any(|word| is_one_of(word, "from into set")))
}

impl Interpreter<'_> {
    pub(super) fn sql_call(&mut self, method: &Name, arguments: &[Value]) -> Option<Value> {
        let (first, rest) = arguments.split_first()?;
        let option = |names: [&str; 2]| names.iter().find_map(|name| first.own(name));
        let (text, parameters) = match option(["text", "sql"]) {
            Some(text) => (text, Vec::from_iter(option(["values", "args"]))),
            None => (first.clone(), rest.to_vec()),
        };
        if !text.shapes().any(is_sql) || is_one_of(method, "log error warn info debug Error") {
            return (&**method == "sql").then(|| first.clone());
        }
        Some(if &**method == "prepare" {
            Shape::Query(Rc::new(Query::Prepared(text, Vec::new()))).into()
        } else {
            self.run_sql(&text, &parameters, method)
        })
    }

    /// A project's wrapper with its own placeholders rewrites the SQL beyond recognition, so the SQL is read first.
    pub fn query_through_a_wrapper(&mut self, arguments: &[Value]) -> Option<Value> {
        let (text, parameters) =
            arguments.split_first().filter(|(text, rest)| text.shapes().any(is_sql) && !rest.is_empty())?;
        let mut rendered = String::new();
        text.shapes().for_each(|shape| render(shape, &mut rendered, &mut Vec::new(), 0));
        rendered.contains('{').then(|| self.run_sql(text, &parameters[..1], &"all".into()))
    }

    pub(super) fn run_sql(&mut self, text: &Value, parameters: &[Value], method: &Name) -> Value {
        let texts = text.cases().iter().filter(|case| is_sql(&case.shape)).map(|case| (&case.shape, case.checks));
        let rows = self.fork(texts, |this, text| {
            let tokens = this.tokens(text, parameters);
            let operation = operation(&tokens);
            let statement = StoreStatement {
                filter: this.sql_filter(&tokens),
                data: if operation == Operation::Insert { inserted(&tokens) } else { Vec::new() },
                fields: if operation == Operation::Read { selected(&tokens) } else { Vec::new() },
                gives_many: is_one_of(method, "all $queryRaw $queryRawUnsafe sql"),
                ..StoreStatement::new(operation, &table(&tokens).unwrap_or_else(|| "?".into()))
            };
            this.access(&statement)
        });
        for callback in parameters.iter().filter(|callback| callback.is_a_function()) {
            self.call(callback, &[Shape::Null.into(), rows.clone()]);
        }
        rows
    }

    pub(super) fn sql_condition(&mut self, fragment: &Shape) -> Filter {
        let tokens = self.tokens(fragment, &[]);
        self.disjunction(&tokens)
    }

    /// Combines the conditions of a statement and of its subqueries.
    fn sql_filter(&mut self, tokens: &[Token]) -> Filter {
        let mut parts = Vec::new();
        let mut is_an_outer_join = false;
        for clause in tokens.chunk_by(|_, next| !next.is(ENDS_A_CONDITION) && !next.is("on")) {
            is_an_outer_join |= clause[0].is("left");
            // A left join keeps the rows that its condition does not match.
            if clause[0].is("on") && std::mem::take(&mut is_an_outer_join) {
                continue;
            }
            if clause[0].is("where on") {
                parts.push(self.disjunction(&clause[1..]));
            } else {
                parts.extend(clause.iter().filter_map(Token::subquery).map(|inner| self.sql_filter(inner)));
            }
        }
        Filter::all(parts)
    }

    fn disjunction(&mut self, tokens: &[Token]) -> Filter {
        let conjunction =
            |terms: &[Token]| Filter::all(terms.split(|token| token.is("and")).map(|term| self.term(term)));
        Filter::any(tokens.split(|token| token.is("or")).map(conjunction))
    }

    fn term(&mut self, tokens: &[Token]) -> Filter {
        if tokens.iter().any(|token| token.is("not like ilike between") || token.is_among("<>!")) {
            return Filter::default();
        }
        if let Some(inner) = tokens.iter().find_map(Token::subquery) {
            return self.sql_filter(inner);
        }
        if let [Token::Group(inner)] = tokens {
            return self.disjunction(inner);
        }
        let operator = tokens.iter().position(|token| token.is_among("=") || token.is("in")).unwrap_or(tokens.len());
        let column = tokens[..operator]
            .iter()
            .rev()
            .chain(tokens.iter().rev())
            .find_map(Token::word)
            .cloned()
            .unwrap_or_default();
        let is_true = tokens.last().is_some_and(|last| last.is("true 1")) || operator == tokens.len();
        let mut values = values_in(tokens);
        values.extend((values.is_empty() && is_true).then(|| Shape::Bool(true).into()));
        self.condition(&column, &Value::any_of(values))
    }
}

fn values_in(tokens: &[Token]) -> Vec<Value> {
    let of = |token: &Token| match token {
        Token::Value(value) => vec![value.clone()],
        Token::Group(inner) => values_in(inner),
        _ => Vec::new(),
    };
    tokens.iter().flat_map(of).collect()
}

fn operation(tokens: &[Token]) -> Operation {
    match tokens.iter().find(|token| token.is("insert update delete select")) {
        Some(verb) if verb.is("insert") => Operation::Insert,
        Some(verb) if verb.is("update") => Operation::Update,
        Some(verb) if verb.is("delete") => Operation::Delete,
        _ => Operation::Read,
    }
}

/// The selected columns. Empty unless every one has a name.
fn selected(tokens: &[Token]) -> Vec<Name> {
    let list = Vec::from_iter(tokens.iter().skip(1).take_while(|token| !token.is("from")));
    let names = list.split(|token| token.is_among(",")).map(|column| column.last()?.word().cloned());
    names.collect::<Option<_>>().unwrap_or_default()
}

/// The table's name, without its schema.
fn table(tokens: &[Token]) -> Option<Name> {
    let after = tokens.iter().position(|token| token.is("from into update")).map_or(&[][..], |at| &tokens[at + 1..]);
    let qualified = after.chunk_by(|a, b| a.is_among(".") || b.is_among(".")).next();
    let named = qualified.and_then(|parts| parts.last()?.word().cloned());
    tokens
        .iter()
        .filter_map(Token::subquery)
        .find_map(table)
        .filter(|_| named.is_none() || tokens[0].is("with"))
        .or(named)
}

/// Pairs the columns and values of `(a, b) VALUES (?, ?)`.
fn inserted(tokens: &[Token]) -> Vec<(Name, Value)> {
    let mut groups = tokens.iter().filter_map(Token::group).map(|inner| inner.split(|token| token.is_among(",")));
    let Some((columns, values)) = groups.next().zip(groups.next()) else { return Vec::new() };
    columns
        .zip(values)
        .filter_map(|(column, value)| Some((column.first()?.word()?.clone(), Value::any_of(values_in(value)))))
        .collect()
}
