//! The subset of JavaScript that the interpreter needs. Types, JSX and arithmetic are left out.

use std::rc::Rc;

use crate::text::Name;

#[derive(Default)]
pub struct Module {
    pub body: Vec<Statement>,
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    /// The specifiers of `export * from`.
    pub reexported: Vec<Name>,
    /// Whether the module starts with `"use server"`.
    pub holds_actions: bool,
    /// The functions that start with `"use server"`.
    pub inline_actions: Vec<Rc<Function>>,
    /// The functions that create a router or add routes to one.
    pub router_factories: Vec<Rc<Function>>,
    pub brands: Vec<(Name, u32)>,
    /// The lines of `veridor-ignore` comments, with their reasons.
    pub ignores: Vec<(u32, String)>,
    /// The lines of the `veridor-guard` comments that stand above no function.
    pub stray_guards: Vec<u32>,
}

pub struct Import {
    pub local: Name,
    pub specifier: Name,
    /// `None` imports the whole module.
    pub name: Option<Name>,
}

/// A re-export is first imported, under a local name that no program can spell.
pub struct Export {
    pub name: Name,
    pub local: Name,
    pub line: u32,
}

pub struct Function {
    /// The function's own name, or that of the nearest declaration around it.
    pub name: Name,
    pub line: u32,
    pub parameters: Vec<Pattern>,
    pub body: Vec<Statement>,
    pub is_async: bool,
    pub is_arrow: bool,
    /// Whether a `veridor-guard` comment stands above it.
    pub is_a_guard: bool,
}

pub struct Class {
    pub parent: Option<Expression>,
    pub constructor: Option<Rc<Function>>,
    /// Methods come first, then fields.
    pub members: Vec<(Name, Expression)>,
    pub statics: Vec<(Name, Expression)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Same,
    Equal,
    Less,
    AtMost,
    In,
    InstanceOf,
}

pub enum Expression {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Name),
    Regex(Name),
    Name(Name),
    /// A template literal, or `+`.
    Concatenation(Vec<Self>),
    List(Vec<Self>),
    /// A spread has no key.
    Object(Vec<(Option<Self>, Self)>),
    Spread(Box<Self>),
    Function(Rc<Function>),
    Class(Rc<Class>),
    /// The object and the key. They are shared because `a[b] += c` both reads and writes the member.
    Member(Rc<[Self; 2]>),
    /// The object of a member in a chain with `?.`, which may be nullish without an error.
    Optional(Box<Self>),
    Call(Box<Call>),
    Not(Box<Self>),
    TypeOf(Box<Self>),
    Await(Box<Self>),
    Compare(Comparison, Box<[Self; 2]>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
    Coalesce(Box<[Self; 2]>),
    Conditional(Box<[Self; 3]>),
    Assign(Box<(Pattern, Self)>),
    Sequence(Vec<Self>),
    /// A cast to the named type.
    Cast(Box<Self>, Name),
    /// A value that is computed from these in a way that is not modelled.
    Derived(Vec<Self>),
}

pub struct Call {
    pub callee: Expression,
    pub arguments: Vec<Expression>,
    pub is_new: bool,
    pub line: u32,
}

pub enum Pattern {
    Name(Name),
    Member(Rc<[Expression; 2]>),
    /// A rest element has no key.
    Object(Vec<(Option<Expression>, Self)>),
    List(Vec<Self>),
    Rest(Box<Self>),
    Default(Box<(Self, Expression)>),
    Hole,
}

pub enum Statement {
    Expression(Expression),
    Declare {
        pattern: Pattern,
        value: Expression,
        is_var: bool,
    },
    If(Expression, Box<[Self; 2]>),
    Block(Vec<Self>),
    Return(Expression),
    Throw(Expression),
    Try {
        body: Box<Self>,
        catch: Option<(Pattern, Box<Self>)>,
        finally: Box<Self>,
    },
    /// A loop over a collection's items. Without a collection, the body runs once.
    Loop(Option<(Pattern, Expression)>, Box<Self>),
    /// The default case has no test.
    Switch(Expression, Vec<(Option<Expression>, Vec<Self>)>),
    /// `break` or `continue`.
    Jump,
}

impl Expression {
    pub fn assignment(target: Pattern, value: Self) -> Self {
        Self::Assign(Box::new((target, value)))
    }

    pub fn is_in_an_optional_chain(&self) -> bool {
        match self {
            Self::Member(member) => matches!(member[0], Self::Optional(_)),
            Self::Call(call) => call.callee.is_in_an_optional_chain(),
            _ => false,
        }
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl Pattern {
    pub fn field(object: &str, name: &str) -> Self {
        Self::Member(Rc::new([Expression::Name(object.into()), Expression::Text(name.into())]))
    }
}

impl Statement {
    pub const NOTHING: Self = Self::Block(Vec::new());

    pub fn constant(name: &str, value: Expression) -> Self {
        Self::Declare { pattern: Pattern::Name(name.into()), value, is_var: false }
    }
}
