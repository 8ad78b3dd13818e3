//! The files that commands write: which may be replaced, and how.

mod guard;
mod path;
mod write;

pub use guard::{as_configuration, guard, reject_existing, reject_overwrites};
pub use path::{OutputFile, is_same_file};
pub use write::{create_output_dir, deliver, deliver_with, make_room, write};
