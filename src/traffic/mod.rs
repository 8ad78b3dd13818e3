//! Gets a team's own traffic into memory, from HAR files or through a recorder on loopback.

mod content;
mod exchange;
mod har;
mod limits;
mod login;
mod payload;
mod recorder;
mod scope;

pub use exchange::{Exchange, FormPart, Payload, Recording, header};
pub use har::HarFile;
pub use limits::Usage;
pub use login::is_login;
pub use recorder::{Client, Ending, Recorder};
