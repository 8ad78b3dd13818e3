//! Writes the output files of commands, and checks first that they replace nothing of the user's.

mod guard;
mod path;
mod result_files;
mod write;

pub use guard::{as_configuration, guard, reject_existing, reject_overwrites, reject_replacing_a_ledger};
pub use path::{OutputFile, is_same_file};
pub use result_files::ResultFiles;
pub use write::{create_output_dir, prepare_directories, write, write_or_print, write_or_print_with};
