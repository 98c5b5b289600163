//! Which tools there are, and running one of them.

use std::sync::Arc;

use leashfs_backends::{
    Call, Error, ErrorKind, Event, Filesystem, Moment, Mount, Result, Scope, async_trait,
    with_nearest_word,
};
use serde_json::Value;

use crate::{
    Definition, Outcome, Reply, Toolbox, image,
    memory::{Memory, Part, Remembering},
    reply::{NOTICE_BYTES, clip},
    request::{FILE_TOOLS, FileTool, Request},
};

/// A tool of the framework's own, such as one that sends mail.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What to offer the model. A tool takes the place of an earlier one of the same name.
    fn definition(&self) -> Definition;

    /// What a call with these arguments does, such as [`Scope::Network`]. An [`Agent`](crate::Agent)
    /// refuses it or asks a person, as its [scopes](leashfs_permissions::Scopes) say. None by default.
    fn scopes(&self, _arguments: &Value) -> Vec<Scope> {
        Vec::new()
    }

    /// Does the work, and returns the text for the model. `fs` is behind the agent's rules.
    async fn run(&self, arguments: &Value, fs: &dyn Filesystem, call: &Call) -> Result<String>;
}

#[derive(Clone)]
pub(crate) struct Catalog {
    registered: Vec<(String, Arc<dyn Tool>)>,
    budget: usize,
    pub memory: Memory,
    pub shows_images: bool,
    executes: bool,
}

impl Catalog {
    pub fn new() -> Self {
        Self {
            registered: Vec::new(),
            budget: Toolbox::DEFAULT_BUDGET,
            memory: Memory::new(),
            shows_images: false,
            executes: false,
        }
    }

    /// Offers `execute` if `fs` can.
    pub fn fit(&mut self, fs: &dyn Filesystem) {
        self.executes = fs.mounts().iter().any(Mount::is_shell);
    }

    pub fn set_budget(&mut self, bytes: usize) {
        self.budget = bytes.max(2 * NOTICE_BYTES);
    }

    pub fn register(&mut self, tool: impl Tool + 'static) {
        let name = tool.definition().name;
        self.registered.retain(|(other, _)| *other != name);
        self.registered.push((name, Arc::new(tool)));
    }

    pub fn registered(&self, name: &str) -> Option<&dyn Tool> {
        self.registered.iter().find(|(other, _)| other == name).map(|(_, tool)| &**tool)
    }

    pub fn definitions(&self) -> Vec<Definition> {
        let file_tools = FILE_TOOLS.iter().filter(|tool| {
            self.registered(tool.name).is_none() && (self.executes || tool.name != "execute")
        });
        file_tools
            .map(|tool| (tool.define)(tool.name))
            .chain(self.registered.iter().map(|(_, tool)| tool.definition()))
            .collect()
    }

    pub fn ensure_known(&self, name: &str) -> Result<()> {
        if self.registered(name).is_some() { Ok(()) } else { self.file_tool(name).map(drop) }
    }

    fn file_tool(&self, name: &str) -> Result<&FileTool> {
        FILE_TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let known: Vec<_> =
                self.definitions().iter().map(|tool| format!("`{}`", tool.name)).collect();
            let reason = format!("unknown tool `{name}`, expected one of {}", known.join(", "));
            Error::new(ErrorKind::InvalidArgument, with_nearest_word(&reason))
        })
    }

    fn file_request(&self, name: &str, arguments: &Value) -> Result<Request> {
        self.file_tool(name).and_then(|tool| (tool.parse)(arguments, self.budget)).map_err(clipped)
    }

    /// The operation that a call stands for, or `None` for a registered tool.
    pub fn request(&self, name: &str, arguments: &Value) -> Result<Option<Request>> {
        self.registered(name).is_none().then(|| self.file_request(name, arguments)).transpose()
    }

    /// The call as hooks see it.
    pub fn event(&self, name: &str, arguments: &Value) -> Event {
        match self.request(name, arguments) {
            Ok(Some(request)) => request.event(),
            _ => Event {
                operation: clip(name.into(), 100),
                paths: Vec::new(),
                content: Some(arguments.to_string().into()),
            },
        }
    }

    /// `fs` as a call of this tool uses it.
    pub fn remembering<'a>(&'a self, fs: &'a dyn Filesystem, name: &str) -> Remembering<'a> {
        let part = match name {
            "read_file" => Part::Shows,
            "write_file" => Part::Replaces,
            _ => Part::Other,
        };
        Remembering { fs, memory: &self.memory, part }
    }

    pub async fn call(
        &self,
        fs: &dyn Filesystem,
        call: &Call,
        name: &str,
        arguments: &Value,
    ) -> Result<Reply> {
        let (event, fs) = (|| self.event(name, arguments), &self.remembering(fs, name));
        let outcome = if let Some(tool) = self.registered(name) {
            let ran = event().around(fs, tool.run(arguments, fs, call)).await;
            ran.map(|text| Outcome::Text { text })
        } else {
            match self.file_request(name, arguments) {
                Ok(Request::Read(read)) if self.shows_images => image::read(&read, fs, call).await,
                Ok(request) => request.run(fs, call).await,
                Err(error) => fs.notify(&event(), Moment::Failed(&error)).await.and(Err(error)),
            }
        };
        outcome.map(|outcome| Reply { outcome, budget: self.budget }).map_err(clipped)
    }
}

/// An error may quote the arguments, which can be of any size.
pub(crate) fn clipped(error: Error) -> Error {
    let reason = clip(error.reason().into(), NOTICE_BYTES);
    error.because(reason)
}
