//! Asking a person through the client.
//!
//! Up to protocol 2025-11-25 the server sends a request, and waits. From 2026-07-28 it returns the
//! question with a ticket, and the client makes the call again with the ticket and the answer.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use leashfs::{
    Error, ErrorKind, Result, on_one_thread,
    tools::{Answer, Conversation, Decision, Question, ToolCall, ToolResult, Turn},
};
use rmcp::{
    model::{
        ClientResult, ElicitRequest, ElicitResult, InputRequest, InputRequiredResult,
        InputResponses, ProtocolVersion,
    },
    service::PeerRequestOptions,
};

use super::{
    form,
    server::{Context, Server},
};

/// The name of our one question among a result's `inputRequests`.
const KEY: &str = "approval";
const LATE: &str = "no answer came in time";

/// The questions of which the model has heard nothing yet, by ticket. A client can replay a
/// ticket, so it means nothing in itself, and its first use removes it.
pub struct Questions {
    open: Mutex<BTreeMap<String, (Question, Instant)>>,
    issued: AtomicU64,
    patience: Duration,
}

/// What a request is answered with.
pub enum Reached {
    Result(Box<ToolResult>),
    Question(InputRequiredResult),
}

impl Questions {
    pub fn new(patience: Duration) -> Self {
        Self { open: Mutex::default(), issued: AtomicU64::new(0), patience }
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<String, (Question, Instant)>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ticket(&self, question: Question, due: Instant) -> String {
        let number = self.issued.fetch_add(1, Ordering::Relaxed);
        let ticket = format!("{}-{number}", question.interrupt.id);
        self.open().insert(ticket.clone(), (question, due));
        ticket
    }
}

impl Server {
    /// Asks for as long as the call pauses and a person answers.
    pub async fn see_through(&self, mut turn: Result<Turn>, context: &Context) -> Result<Reached> {
        loop {
            let question = match turn? {
                Turn::Done(result) => return Ok(Reached::Result(result)),
                Turn::Waits(question) => *question,
            };
            let elicitation = context.client_capabilities().and_then(|it| it.elicitation);
            if !elicitation.is_some_and(|it| it.supports_form()) {
                return Err(self.unanswered(&question, "this client can't ask for it").await);
            }
            let form = form::of(&question.interrupt)?;
            if context.protocol_version() >= Some(ProtocolVersion::V_2026_07_28) {
                let ticket =
                    self.questions.ticket(question, Instant::now() + self.questions.patience);
                let asks = [(KEY.into(), InputRequest::Elicitation(form))].into();
                return Ok(Reached::Question(InputRequiredResult::new(Some(asks), Some(ticket))));
            }
            let filled = self.elicit(form, &question, context).await;
            turn = self.decide(question, filled, context).await;
        }
    }

    /// Takes the answer that came back with a ticket.
    pub async fn redeem(
        &self,
        ticket: &str,
        call: &ToolCall,
        responses: Option<InputResponses>,
        context: &Context,
    ) -> Result<Turn> {
        let Some((question, due)) = self.questions.open().remove(ticket) else {
            let reason = "this answer came twice, too late or unasked, so it was not used; \
                          the user can see with `leashfs pending` whether the call still waits";
            return Err(Error::new(ErrorKind::WrongThread, reason));
        };
        let filled = match responses.and_then(|mut responses| responses.remove(KEY)) {
            _ if Instant::now() > due => Err(LATE),
            _ if question.call != *call => Err("the answer came with another call"),
            answer => answer.and_then(|it| serde_json::from_value(it).ok()).ok_or(form::UNFIT),
        };
        self.decide(question, filled, context).await
    }

    /// A notice for each call that the client never came back to. The model gets it once.
    pub async fn overdue(&self) -> Vec<String> {
        let now = Instant::now();
        let overdue: Vec<_> =
            self.questions.open().extract_if(.., |_, (_, due)| *due <= now).collect();
        let mut notices = Vec::new();
        for (_, (question, _)) in overdue {
            let error = self.unanswered(&question, LATE).await;
            notices.push(format!("[About an earlier call: {error}]"));
        }
        notices
    }

    /// See [`Conversation::unanswered`].
    async fn unanswered(&self, question: &Question, why: &str) -> Error {
        let error = self.conversation.unanswered(question, why).await;
        let approval = Answer::from([Decision::Approve]);
        let changed =
            self.agent.would_change(&question.thread, &approval).await.unwrap_or_default();
        if !changed.iter().any(|path| self.config.state_mount_at(path).is_some()) {
            return error;
        }
        let reason = format!(
            "{} That command can only reject this call, which changes files in this server's \
             memory. To approve it, they must be asked through the client.",
            error.reason()
        );
        error.because(reason)
    }

    async fn elicit(
        &self,
        form: ElicitRequest,
        question: &Question,
        context: &Context,
    ) -> Result<ElicitResult, &'static str> {
        const FAILED: &str = "the client failed to ask for it";
        let sent =
            context.peer.send_cancellable_request(form.into(), PeerRequestOptions::no_options());
        let mut request = sent.await.map_err(|_| FAILED)?;
        tokio::select! {
            biased;
            // Nobody will get this call's result, so the next one tells of it.
            () = context.ct.cancelled() => {
                self.questions.ticket(question.clone(), Instant::now());
            }
            reply = &mut request.rx => return match reply {
                Ok(Ok(ClientResult::ElicitResult(filled))) => Ok(filled),
                _ => Err(FAILED),
            },
            () = tokio::time::sleep(self.questions.patience) => {}
        }
        _ = request.cancel(Some("the question now waits for `leashfs resume`".into())).await;
        Err(LATE)
    }

    async fn decide(
        &self,
        question: Question,
        filled: Result<ElicitResult, &str>,
        context: &Context,
    ) -> Result<Turn> {
        let question = &question;
        let decision = match filled.and_then(|it| form::decision(it, &question.interrupt)) {
            Ok(decision) => decision,
            Err(why) => return Err(self.unanswered(question, why).await),
        };
        let asked = question.clone();
        let answer =
            |it: Conversation| on_one_thread(async move { it.answer(&asked, [decision]).await });
        match self.run(context, answer).await {
            Err(error) => {
                Err(self.unanswered(question, &format!("the answer was not used ({error})")).await)
            }
            turn => turn,
        }
    }
}
