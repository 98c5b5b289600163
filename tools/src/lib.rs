//! The file tools as a model calls them: schemas, dispatch from JSON, replies that fit a budget,
//! and pauses for a person.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one as `leashfs::tools`.

mod agent;
mod arguments;
mod catalog;
mod definition;
mod image;
mod memory;
mod offer;
mod reply;
mod request;
mod toolbox;

pub use agent::{
    ActionRequest, Agent, AgentBuilder, Always, Answer, Checkpoint, Checkpointer, Conversation,
    Decision, DecisionKind, Gate, Interrupt, InterruptOn, Plan, Progress, Question, ReviewConfig,
    Status, ToolCall, ToolResult, Turn,
};
pub use arguments::Payload;
pub use catalog::Tool;
pub use definition::Definition;
pub use image::Image;
pub use offer::{Impact, Offer};
pub use reply::{Outcome, Reply, Row};
pub use toolbox::Toolbox;
