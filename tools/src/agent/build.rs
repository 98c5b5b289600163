//! Building an agent, and refusing one whose pauses would go nowhere.

use leashfs_backends::{Call, Error, ErrorKind, Filesystem, Result};
use leashfs_permissions::{GuardBuilder, Policy};

use super::{Agent, Checkpointer, Gate, InterruptOn};
use crate::{Tool, catalog::Catalog};

/// Collects what an [`Agent`] has.
#[must_use]
pub struct AgentBuilder {
    pub(super) guard: GuardBuilder,
    pub(super) settings: Settings,
}

/// What a subagent inherits besides the guard.
#[derive(Clone)]
pub(super) struct Settings {
    pub catalog: Catalog,
    pub interrupt_on: InterruptOn,
    pub checkpointer: Option<Checkpointer>,
    caller_holds_plans: bool,
}

impl Settings {
    pub fn new() -> Self {
        Self {
            catalog: Catalog::new(),
            interrupt_on: InterruptOn::new(),
            checkpointer: None,
            caller_holds_plans: false,
        }
    }
}

impl AgentBuilder {
    /// Names it for hooks and for its paused batches.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { guard: self.guard.agent(name), ..self }
    }

    /// Replaces all the rules that it inherits, even with none.
    pub fn rules(self, policy: Policy) -> Self {
        Self { guard: self.guard.without_policies().policy(policy), ..self }
    }

    /// Keeps the rules that it inherits, and adds a policy that must agree.
    pub fn narrow(self, policy: Policy) -> Self {
        Self { guard: self.guard.policy(policy), ..self }
    }

    /// Replaces all the gates that it inherits, even with none.
    pub fn interrupt_on(mut self, gates: InterruptOn) -> Self {
        self.settings.interrupt_on = gates;
        self
    }

    /// Sets the gate of one tool.
    pub fn gate(mut self, tool: impl Into<String>, gate: impl Into<Gate>) -> Self {
        self.settings.interrupt_on.insert(tool.into(), gate.into());
        self
    }

    /// Adds a tool of the framework's own, which can be gated like the file tools.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.settings.catalog.register(tool);
        self
    }

    /// See [`Toolbox::with_budget`](crate::Toolbox::with_budget).
    pub fn budget(mut self, bytes: usize) -> Self {
        self.settings.catalog.set_budget(bytes);
        self
    }

    /// Has `read_file` give a PNG, JPEG, GIF or WebP file as an [`Image`](crate::Image), for a
    /// front end that can show one. By default it only tells the type and size.
    pub fn show_images(mut self) -> Self {
        self.settings.catalog.shows_images = true;
        self
    }

    /// Sets where paused batches wait. A mount that holds its folder or its database won't show it.
    pub fn checkpointer(mut self, checkpointer: Checkpointer) -> Self {
        for mount in checkpointer.fs.mounts() {
            self.guard = mount.host.into_iter().fold(self.guard, GuardBuilder::conceal);
            self.guard =
                mount.database.into_iter().fold(self.guard, GuardBuilder::conceal_database);
        }
        self.settings.checkpointer = Some(checkpointer);
        self
    }

    /// Keeps what each thread has read beside the checkpointer's batches, so that `write_file`
    /// notices a change since a read in another process. By default that is kept in memory.
    pub fn remember_reads_in(mut self, checkpointer: &Checkpointer) -> Self {
        self.settings.catalog.memory.store = checkpointer.fs.clone();
        self
    }

    /// Says that the caller has a checkpointer of its own, and uses [`Agent::start`] and [`Agent::apply`].
    pub fn caller_holds_plans(mut self) -> Self {
        self.settings.caller_holds_plans = true;
        self
    }

    /// Whether some call could pause, so that the agent needs a checkpointer.
    pub fn can_pause(&self) -> bool {
        self.guard.can_pause()
            || self.settings.interrupt_on.values().any(|gate| *gate != Gate::Open)
    }

    /// Builds the agent. Fails if a call could pause with no checkpointer, or a gate could not work.
    pub fn build(mut self) -> Result<Agent> {
        let refuse = |reason: String| Error::new(ErrorKind::InvalidConfig, reason);
        if self.can_pause()
            && self.settings.checkpointer.is_none()
            && !self.settings.caller_holds_plans
        {
            return Err(refuse("calls can pause for approval, but there is no checkpointer to hold them; give the agent one".into()));
        }
        for (tool, gate) in &self.settings.interrupt_on {
            self.settings
                .catalog
                .ensure_known(tool)
                .map_err(|error| refuse(format!("interrupt_on: {error}")))?;
            if *gate == Gate::Ask(Vec::new()) {
                return Err(refuse(format!(
                    "interrupt_on: {tool} allows no decision, so its calls could never be answered"
                )));
            }
        }
        let (rules_can_pause, guard) = (self.guard.can_pause(), self.guard.build()?);
        self.settings.catalog.fit(&guard);
        self.settings.catalog.memory.agent = guard.agent().map(String::from);
        Ok(Agent { guard, rules_can_pause, settings: self.settings, call: Call::new() })
    }
}
