//! Sends a plan and records the answers. This module handles order, retries, logins, controls, proofs of life and
//! teardown. Judging the answers is left to `judge`.

mod collisions;
mod conversation;
mod dispatch;
mod liveness;
mod login_attempt;
mod logins;
mod overlap;
mod pace;
mod pages;
mod plan;
mod preview;
mod proofs;
mod recording;
mod scheduler;
mod second_round;
mod send_task;
mod sequence_state;
mod session_login;
mod stop;
mod task_runner;
mod wait;

pub use conversation::{Conversation, Message};
pub use pace::Pace;
pub use plan::{Alteration, Caller, FollowUp, Plan, Task, UniqueName, Wait};
pub use preview::Preview;
pub use recording::{OpenRun, RunContext, RunHeader, description_records, record, record_conversation, record_unsent};
