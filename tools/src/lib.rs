//! The file tools as a model calls them: schemas, dispatch from JSON, replies that fit a budget,
//! and pauses for a person.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one as `leashfs::tools`.

mod agent;
mod arguments;
mod catalog;
mod definition;
mod memory;
mod reply;
mod request;
mod suggest;
mod toolbox;

pub use agent::{
    ActionRequest, Agent, AgentBuilder, Answer, Checkpoint, Checkpointer, Decision, DecisionKind,
    Gate, Interrupt, InterruptOn, Plan, Progress, ReviewConfig, Status, ToolCall, ToolResult,
};
pub use arguments::Payload;
pub use catalog::Tool;
pub use definition::Definition;
pub use reply::{Outcome, Reply, Row};
pub use suggest::with_nearest_word;
pub use toolbox::Toolbox;
