//! First-match path rules, permission [`Scopes`], and the [`Guard`] that enforces them on any filesystem.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one.

mod analysis;
mod audit;
mod guard;
mod hook;
mod policy;
mod rule;
mod scopes;

pub use analysis::{Comparison, Diagnostic, Example, Gain, Label, Place, Severity};
pub use guard::{Access, Explanation, Guard, GuardBuilder};
pub use hook::{Activity, Hook, HookResult};
pub use policy::{Policy, Verdict};
pub use rule::{Mode, Operation, Origin, Rule};
pub use scopes::{DefaultMode, Permissions, Scopes};
