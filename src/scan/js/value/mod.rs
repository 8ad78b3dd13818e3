//! What the interpreter knows about a value. `types` holds the data, and the files above it hold the operations.

mod cases;
mod filter;
mod heap;
mod opaque;
mod types;

pub use cases::argument;
pub use filter::Filter;
pub use heap::now;
pub use opaque::{GLOBAL, UNKNOWN_METHOD};
pub use types::{
    Case, Cell, ClassValue, Closure, Connection, Layer, LayerRole, List, Native, Object, Opaque, Procedure,
    ProcedureRouter, Query, Router, Scope, Shape, StoreStatement, Trust, Value,
};
