//! The only code that talks to a target. It reports what happened, and leaves verdicts to other modules.

mod assemble;
mod body;
mod classify;
mod client;
mod connect;
mod fake_credential;
mod fill;
mod http1;
mod json_outline;
mod markers;
mod next_page;
mod oauth2;
mod probe_request;
mod prober;
mod response;
mod sender_headers;
mod session_state;
mod tls;
mod token_source;
mod wire_request;

pub use assemble::{Content, Headers, RequestValues, assemble};
pub use client::client_for;
pub use fill::{Captured, CapturedValues, Place};
pub use next_page::NextPage;
pub use oauth2::{IssuedToken, TokenRequest};
pub use probe_request::{Page, ProbeRequest, Sender};
pub use prober::{Outcome, Prober};
pub use response::retry_after;
pub use token_source::read_token;
