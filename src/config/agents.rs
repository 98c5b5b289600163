//! The agents of a configuration, and where their paused calls wait.

use std::path::{Path, PathBuf};

use super::{
    Config,
    source::Source,
    tables::{self, Gates, Tables},
};
use crate::{
    Error, ErrorKind, Guard, GuardBuilder, Policy, Result, State, Tag, Version,
    tools::{Agent, AgentBuilder, Checkpointer, Gate, InterruptOn},
    with_nearest_word,
};

/// An `[agent.NAME]` table. What it leaves out, it inherits.
#[derive(Debug, Clone)]
pub(super) struct Subagent {
    pub name: String,
    pub policy: Option<Policy>,
    pub gates: Option<Gates>,
    pub narrows: bool,
}

impl Subagent {
    pub fn all(source: &Source, tables: &Tables) -> Result<Vec<Self>> {
        let subagents = tables.agent.iter().map(|(name, table)| {
            let policy =
                table.rule.as_ref().map(|rules| tables::policy(source, rules)).transpose()?;
            Ok(Self {
                name: name.clone(),
                policy,
                gates: table.interrupt_on.clone(),
                narrows: table.narrow,
            })
        });
        subagents.collect()
    }
}

impl Config {
    /// The main agent, or the subagent `name`. If it can pause, give it a checkpointer, such as
    /// [`checkpointer`](Self::checkpointer), before you build it.
    pub fn agent(&self, name: Option<&str>) -> Result<AgentBuilder> {
        Ok(Agent::builder(self.builder_for(name)?).interrupt_on(self.interrupt_on(name)?))
    }

    /// The gates of the main agent, or of the subagent `name`.
    pub fn interrupt_on(&self, name: Option<&str>) -> Result<InterruptOn> {
        Ok(plain(&self.gates_of(name.map(|name| self.subagent(name)).transpose()?)))
    }

    /// The names of the subagents.
    pub fn subagents(&self) -> impl Iterator<Item = &str> {
        self.subagents.iter().map(|subagent| subagent.name.as_str())
    }

    /// Fails on a gate that names none of the file tools, or allows no decision. A framework that
    /// has tools of its own leaves this to [`AgentBuilder::build`].
    pub fn ensure_gates_fit_the_file_tools(&self) -> Result<()> {
        let own = self.subagents.iter().filter_map(|subagent| subagent.gates.as_ref());
        for (tool, gate) in own.chain([&self.gates]).flatten() {
            let alone =
                Agent::builder(Guard::builder(State::new())).gate(tool.get_ref(), gate.clone());
            alone
                .caller_holds_plans()
                .build()
                .map_err(|error| self.source.error(tool.span(), error))?;
        }
        Ok(())
    }

    /// Like [`builder`](Self::builder), with the rules of the main agent or of the subagent `name`.
    pub fn builder_for(&self, name: Option<&str>) -> Result<GuardBuilder> {
        let Some(name) = name else { return Ok(self.builder()) };
        let (Subagent { policy, narrows, .. }, inherited) =
            (self.subagent(name)?, self.builder().agent(name));
        Ok(match policy.clone() {
            Some(policy) if *narrows => inherited.policy(policy),
            Some(policy) => inherited.without_policies().policy(policy),
            None => inherited,
        })
    }

    /// The durable checkpointer of this configuration, which the command line uses too. Without a
    /// `[checkpointer]` table it is a private folder under `$XDG_STATE_HOME/leashfs`, or else
    /// `~/.local/state/leashfs`.
    pub fn checkpointer(&self) -> Result<Checkpointer> {
        // What was approved for one branch must not run on another.
        let branch = if self.branch == Tag::main() {
            String::new()
        } else {
            format!("branch/{}", self.branch.as_str())
        };
        match &self.checkpoints {
            Some(store) if branch.is_empty() => Ok(Checkpointer::in_store(store)),
            Some(store) => Ok(Checkpointer::in_store(&store.apart(&branch))),
            None => Checkpointer::in_folder(own_place(&self.identity, &branch)?),
        }
    }

    pub(super) fn gates_of(&self, subagent: Option<&Subagent>) -> Gates {
        let Some(Subagent { gates: Some(own), narrows, .. }) = subagent else {
            return self.gates.clone();
        };
        if !*narrows {
            return own.clone();
        }
        let both = [own, &self.gates].map(plain);
        let strictest = |tool: &str| Gate::of(&both[0], tool).and(&Gate::of(&both[1], tool));
        let tools = own.keys().chain(self.gates.keys());
        tools.map(|tool| (tool.clone(), strictest(tool.get_ref()))).collect()
    }

    fn subagent(&self, name: &str) -> Result<&Subagent> {
        self.subagents.iter().find(|subagent| subagent.name == name).ok_or_else(|| {
            let known: Vec<_> =
                self.subagents.iter().map(|subagent| format!("`{}`", subagent.name)).collect();
            let reason = match known.is_empty() {
                true => format!(
                    "unknown agent `{name}`: there is no [agent.NAME] table in {}",
                    self.source.name
                ),
                false => with_nearest_word(&format!(
                    "unknown agent `{name}`, expected one of {}",
                    known.join(", ")
                )),
            };
            Error::new(ErrorKind::InvalidConfig, reason)
        })
    }
}

/// The gates without their places in the file.
pub(super) fn plain(gates: &Gates) -> InterruptOn {
    gates.iter().map(|(tool, gate)| (tool.get_ref().clone(), gate.clone())).collect()
}

/// Where leashfs keeps the paused calls of every configuration.
pub(super) fn state_folder() -> Option<PathBuf> {
    // The XDG specification has a relative path ignored.
    let given =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("leashfs"))
}

/// A folder in [`state_folder`] that one configuration has for one purpose.
pub(super) fn own_place(identity: &Path, purpose: &str) -> Result<PathBuf> {
    let reason = "there is nowhere to keep paused calls and changes; set XDG_STATE_HOME or HOME";
    let folder = state_folder().ok_or_else(|| Error::new(ErrorKind::InvalidConfig, reason))?;
    let key = PathBuf::from_iter(identity.join(purpose).components());
    Ok(folder.join(&Version::of(key.as_os_str().as_encoded_bytes()).to_string()[..32]))
}
