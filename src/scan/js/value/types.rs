//! The types of the interpreter's values. They share a file because a value and its parts contain each other.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;

use super::filter::Filter;
use crate::scan::files::{FileId, Site};
use crate::scan::js::source::syntax::{Class, Function};
use crate::scan::ownership::{Bits, OwnershipChecks};
use crate::scan::trace::{EndpointKind, Operation, Referent};
use crate::text::Name;

/// Each shape that a value may have, with the checks that hold if it has that shape. Testing a guard's result therefore
/// recovers the checks that held where the guard returned that result.
#[derive(Clone)]
pub struct Value(pub(super) Rc<[Case]>);

#[derive(Clone)]
pub struct Case {
    pub shape: Shape,
    pub checks: OwnershipChecks,
}

#[derive(Clone)]
pub enum Shape {
    Undefined,
    Null,
    /// A field that the object lacks on some path.
    Absent,
    Bool(bool),
    Number(f64),
    Text(Name),
    Regex(Name),
    /// A string with interpolated values.
    Template(Rc<[Value]>),
    Object(Rc<Object>),
    List(Rc<List>),
    Function(Rc<Closure>),
    Class(Rc<ClassValue>),
    Module(FileId),
    /// An index into a module's imports. The import is resolved when it is first read.
    Import(FileId, usize),
    /// The checks inside a promise hold only once it is awaited. A promise with no case is rejected.
    Promise(Value),
    Opaque(Rc<Opaque>),
    Native(Rc<Native>),
    Router(Rc<Router>),
    Procedure(Rc<Procedure>),
    ProcedureRouter(Rc<ProcedureRouter>),
    Query(Rc<Query>),
    Filter(Rc<Filter>),
}

#[derive(Clone)]
pub struct Closure {
    pub function: Rc<Function>,
    pub scope: Rc<Scope>,
    pub this: Option<Value>,
}

pub struct ClassValue {
    pub class: Rc<Class>,
    pub scope: Rc<Scope>,
    pub parent: Option<Value>,
    pub statics: Rc<Object>,
}

/// A variable or a field.
pub struct Cell {
    pub value: RefCell<Value>,
    pub created_at: u64,
    pub is_a_field: bool,
}

pub(super) type Cells = RefCell<IndexMap<Name, Rc<Cell>, foldhash::fast::FixedState>>;

pub struct Scope {
    pub file: FileId,
    pub parent: Option<Rc<Scope>>,
    /// A `var` belongs to the nearest scope for which this is true.
    pub is_a_function: bool,
    pub(super) variables: Cells,
}

pub struct Object {
    pub created_at: u64,
    pub(super) fields: Cells,
    /// The values that the object may hold under unknown names.
    pub rest: Rc<Cell>,
    pub is_a_request: bool,
    /// The name of the field that was last given a value of the caller's own, with one case for each path. A filter
    /// whose branches each add another such field is tied, although no one field is sure to be there.
    pub owner_field: Rc<Cell>,
}

/// A branch does not undo its additions to a list. Each item keeps the checks of the branch that added it.
pub struct List {
    pub created_at: u64,
    pub items: RefCell<Vec<Value>>,
    /// Whether nothing was added, with the checks that hold in that case.
    pub is_empty: Rc<Cell>,
    /// How many items the list began with. The others were pushed, perhaps on some paths only.
    pub first_pushed: usize,
    /// The condition on the caller that was pushed last, with one case for each path.
    pub owner_item: Rc<Cell>,
    /// The caller's values that the list was made of, item for item. If it is empty, they were not sent.
    pub inputs: Bits,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    #[default]
    None,
    /// A value from the environment. It identifies nobody, but a caller who knows it is privileged.
    Secret,
    /// A value reached through the session, such as the caller's team. A role in it is not a global privilege.
    Owned,
    Session,
}

/// A value whose content is unknown: the caller's input, the session, a row, or anything from a package.
#[derive(Clone, Default)]
pub struct Opaque {
    /// `name` and `object_name` are the last two names by which the value was reached, as in `object_name.name`.
    pub name: Name,
    pub object_name: Name,
    pub package: Option<Name>,
    /// Whether `package` names a file of the project that was not found.
    pub is_unresolved: bool,
    /// Whether the value is known to be truthy.
    pub is_truthy: bool,
    /// Whether the value was created while a module loaded, and so outlives a request.
    pub is_from_loading: bool,

    /// The keys that the value was derived from.
    pub keys: Bits,
    /// The index of the key, if the value is itself an input.
    pub input: Option<usize>,
    /// Whether the input went through a function or is an item of a list, and so may differ from what was sent.
    pub is_converted: bool,
    pub is_a_credential: bool,
    pub trust: Trust,
    /// The untied reads whose content the value holds.
    pub rows: Bits,

    /// The checks that hold if the value is truthy.
    pub if_true: OwnershipChecks,
    pub if_false: OwnershipChecks,
    /// The checks that hold if a list of rows is not empty. `if_true` cannot say so, because an empty list is truthy.
    pub if_any: Option<OwnershipChecks>,
    /// The relations that the query filtered, each with the checks that hold if it has any rows.
    pub filtered_relations: Rc<[(Name, OwnershipChecks)]>,
    /// For a validation schema, and for input that has passed one, the only fields that are kept.
    pub declared_fields: Option<Rc<Object>>,

    /// The functions that were passed to it: handlers that it wraps, or a builder's middleware.
    pub wrapped_functions: Rc<[Value]>,
    /// Whether the value was returned by a call, as opposed to being imported or read from a member.
    pub is_a_call_result: bool,
}

/// A function that the interpreter implements itself.
pub enum Native {
    /// Passes the request on. A `ctx` in its argument is added to the given context.
    Next(Option<Rc<Object>>),
    /// Any method of Express's `res`, which chains, or of Hono's `c`, which does not.
    Respond {
        chains: bool,
    },
    Get(Rc<Object>),
    Set(Rc<Object>),
    Clone,
    /// A promise's `resolve`. The cell collects every value that it is called with.
    Resolve(Rc<Cell>),
    /// Hands the request to a router.
    Delegate(Option<Rc<ProcedureRouter>>),
}

/// An Express or Hono router.
#[derive(Clone)]
pub struct Router {
    pub kind: EndpointKind,
    pub site: Site,
    /// Hono's `basePath`, or the path of Express's `route`. Both return a view that shares the router's layers.
    pub base: String,
    pub layers: Rc<RefCell<Vec<Layer>>>,
}

/// One route, middleware or mounted router.
#[derive(Clone)]
pub struct Layer {
    pub role: LayerRole,
    pub path: String,
    pub handlers: Vec<Value>,
    pub site: Site,
}

#[derive(Clone, PartialEq)]
pub enum LayerRole {
    Route(String),
    Use,
    /// Express's `router.param`.
    Parameter(Name),
}

pub struct Procedure {
    /// `query`, `mutation` or `action`.
    pub kind: Name,
    /// The procedure's middleware, followed by its resolver.
    pub steps: Vec<Value>,
    pub site: Site,
}

/// A tRPC router. A router that was merged into it is a member with an empty name.
pub struct ProcedureRouter {
    /// The router's index in the registry, by which a trace refers to it.
    pub id: usize,
    pub members: Vec<(Name, Value)>,
    pub site: Site,
}

/// A query that is still being built.
#[derive(Clone)]
pub enum Query {
    Drizzle(StoreStatement),
    /// SQL text, with the parameters bound so far.
    Prepared(Value, Vec<Value>),
}

/// A read or write, in the same form for every store.
#[derive(Clone)]
pub struct StoreStatement {
    pub operation: Operation,
    pub model: Name,
    pub filter: Filter,
    /// The columns that the statement writes.
    pub data: Vec<(Name, Value)>,
    /// The rows that the statement creates along with its own, each with its model.
    pub nested_rows: Vec<(Name, Vec<(Name, Value)>)>,
    /// The existing rows that the statement attaches to those that it writes.
    pub connections: Vec<Connection>,
    /// The columns that the statement returns. Empty means all of them.
    pub fields: Vec<Name>,
    pub gives_many: bool,
    pub throws_if_none: bool,
    /// The conditions on the related rows that the statement returns.
    pub relation_filters: Vec<(Name, Filter)>,
}

/// A written reference to the rows that `filter` selects.
#[derive(Clone)]
pub struct Connection {
    pub model: Name,
    pub column: Name,
    pub referent: Referent,
    pub filter: Filter,
}
