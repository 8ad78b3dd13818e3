//! One file for each format of a triage. Much of their text is a stranger's, and stays text.

mod card;
mod markdown;
mod reply;
mod sarif;
mod wording;

pub use card::card;
pub use markdown::markdown;
pub use reply::reply;
pub use sarif::sarif;
