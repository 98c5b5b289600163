//! From MCP's requests to an agent's calls, and back.

use std::time::Duration;

use leashfs::{
    Call, Config, Result, on_one_thread,
    tools::{Agent, Conversation, Offer, Outcome, ToolCall, ToolResult, Turn},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
        ToolAnnotations,
    },
    service::RequestContext,
};

use super::{
    approval::{Questions, Reached},
    queue::Place,
};

/// These mostly take less time than waking another thread does. Their long steps move there anyway.
const BRIEF: [&str; 2] = ["ls", "read_file"];

pub type Context = RequestContext<RoleServer>;

pub struct Server {
    pub config: Config,
    pub agent: Agent,
    pub conversation: Conversation,
    pub questions: Questions,
    instructions: String,
    offered: Vec<Tool>,
    /// With those that are not offered, whose calls the rules refuse.
    known: Vec<String>,
}

impl Server {
    pub async fn new(config: &Config, agent: Agent, thread: &str, patience: Duration) -> Self {
        Self {
            instructions: agent.instructions().await,
            offered: agent.offers().into_iter().map(tool).collect(),
            known: agent.definitions().into_iter().map(|tool| tool.name).collect(),
            conversation: Conversation::new(agent.clone(), thread),
            questions: Questions::new(patience),
            config: config.clone(),
            agent,
        }
    }

    /// Does some work. If the client cancels, the work stops at its next check: to
    /// drop it instead could leave a search running, or a resume half recorded.
    pub async fn run<F: Future<Output = Result<Turn>>>(
        &self,
        context: &Context,
        work: impl FnOnce(Conversation) -> F,
    ) -> Result<Turn> {
        let call = Call::new();
        let mut work = Box::pin(work(self.conversation.with_call(call.clone())));
        tokio::select! {
            biased;
            () = context.ct.cancelled() => call.cancel(),
            ended = &mut work => return ended,
        }
        work.await
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("leashfs", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offered.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = ToolCall::new(request.name, request.arguments.unwrap_or_default().into());
        let is_known = self.known.contains(&call.name);
        // The large futures are boxed, or rmcp would copy them each time that it wraps this one.
        let turn = match request.request_state {
            None if BRIEF.contains(&call.name.as_str()) => {
                self.run(&context, |it| async move { it.call(call).await }).await
            }
            None => {
                self.run(&context, |it| on_one_thread(async move { it.call(call).await })).await
            }
            Some(ticket) => {
                Box::pin(self.redeem(&ticket, &call, request.input_responses, &context)).await
            }
        };
        // A call that waits for a person holds up no other.
        context.extensions.remove::<Place>();
        let mut result = match Box::pin(self.see_through(turn, &context)).await {
            Ok(Reached::Question(asks)) => return Ok(asks.into()),
            Ok(Reached::Result(result)) if is_known => content(*result),
            Ok(Reached::Result(result)) => {
                return Err(ErrorData::invalid_params(result.content, None));
            }
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(format!("Error: {error}"))])
            }
        };
        if !context.ct.is_cancelled() {
            result.content.extend(self.overdue().await.into_iter().map(ContentBlock::text));
        }
        Ok(result.into())
    }
}

fn tool(Offer { definition, impact }: Offer) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(impact.read_only)
        .destructive(impact.destructive)
        .idempotent(impact.idempotent)
        .open_world(impact.open_world);
    Tool::new(definition.name, definition.description, definition.parameters).annotate(annotations)
}

fn content(result: ToolResult) -> CallToolResult {
    let mut content = vec![ContentBlock::text(result.content)];
    if let Some(Outcome::Image(image)) = result.outcome {
        content.push(ContentBlock::image(image.base64, image.media_type));
    }
    match result.error {
        Some(_) => CallToolResult::error(content),
        None => CallToolResult::success(content),
    }
}
