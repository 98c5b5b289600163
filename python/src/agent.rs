//! The tools, and pausing for a person.

use std::path::PathBuf;

use leashfs::tools::{
    self, AgentBuilder, Answer, Definition, Interrupt, InterruptOn, Plan, Progress, ToolCall,
    ToolResult,
};
use pyo3::prelude::*;
use serde::Serialize;

use crate::{
    bridge::{Call, Json, detached},
    files::Files,
    rules::{Guard, Policy},
};

#[pyclass(frozen)]
pub struct Checkpointer(pub tools::Checkpointer);

#[pymethods]
impl Checkpointer {
    #[staticmethod]
    fn in_memory() -> Self {
        Self(tools::Checkpointer::in_memory())
    }

    #[staticmethod]
    fn in_folder(py: Python<'_>, folder: PathBuf) -> PyResult<Self> {
        detached(py, || tools::Checkpointer::in_folder(folder).map(Self))
    }

    #[staticmethod]
    fn on(files: &Files) -> Self {
        Self(tools::Checkpointer::on(files.0.clone()))
    }

    fn forget(&self, py: Python<'_>, call: &Call, thread: &str) -> PyResult<()> {
        call.wait(py, self.0.forget(thread)).map(drop)
    }
}

/// The fields of `leashfs.Progress`.
#[derive(Default, Serialize)]
struct Reached {
    results: Vec<ToolResult>,
    interrupt: Option<Interrupt>,
    plan: Option<Plan>,
}

fn reached(progress: Progress) -> Json<Reached> {
    Json(match progress {
        Progress::Done(results) => Reached { results, ..Reached::default() },
        Progress::Paused(plan) => {
            Reached { interrupt: Some(plan.interrupt()), plan: Some(plan), ..Reached::default() }
        }
    })
}

#[pyclass(frozen)]
pub struct Agent(pub tools::Agent);

impl Agent {
    fn during(&self, call: &Call) -> tools::Agent {
        self.0.with_call(call.0.clone())
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(
        py: Python<'_>,
        guard: &Guard,
        gates: Json<InterruptOn>,
        checkpointer: Option<&Checkpointer>,
        caller_holds_plans: bool,
        budget: Option<usize>,
    ) -> PyResult<Self> {
        let agent = tools::Agent::builder(guard.parts()).interrupt_on(gates.0);
        let agent =
            checkpointer.map(|it| it.0.clone()).into_iter().fold(agent, AgentBuilder::checkpointer);
        let agent = if caller_holds_plans { agent.caller_holds_plans() } else { agent };
        detached(py, || budget.into_iter().fold(agent, AgentBuilder::budget).build().map(Self))
    }

    fn subagent(
        &self,
        py: Python<'_>,
        name: &str,
        policy: Option<&Policy>,
        narrows: bool,
        gates: Json<Option<InterruptOn>>,
    ) -> PyResult<Self> {
        let agent = self.0.subagent(name);
        let agent = match policy.map(|policy| policy.0.clone()) {
            Some(policy) if narrows => agent.narrow(policy),
            Some(policy) => agent.rules(policy),
            None => agent,
        };
        detached(py, || {
            gates.0.into_iter().fold(agent, AgentBuilder::interrupt_on).build().map(Self)
        })
    }

    fn definitions(&self) -> Json<Vec<Definition>> {
        Json(self.0.definitions())
    }

    fn run(
        &self,
        py: Python<'_>,
        call: &Call,
        thread: &str,
        calls: Json<Vec<ToolCall>>,
    ) -> PyResult<Json<Reached>> {
        call.wait(py, self.during(call).run(thread, calls.0)).map(reached)
    }

    fn pending(
        &self,
        py: Python<'_>,
        call: &Call,
        thread: &str,
    ) -> PyResult<Json<Option<Interrupt>>> {
        call.wait(py, self.0.pending(thread)).map(Json)
    }

    fn resume(
        &self,
        py: Python<'_>,
        call: &Call,
        thread: &str,
        answer: Json<Answer>,
    ) -> PyResult<Json<Reached>> {
        call.wait(py, self.during(call).resume(thread, answer.0)).map(reached)
    }

    fn start(
        &self,
        py: Python<'_>,
        call: &Call,
        calls: Json<Vec<ToolCall>>,
    ) -> PyResult<Json<Reached>> {
        call.wait(py, self.during(call).start(calls.0)).map(reached)
    }

    fn apply(
        &self,
        py: Python<'_>,
        call: &Call,
        plan: Json<Plan>,
        answer: Json<Answer>,
    ) -> PyResult<Json<Reached>> {
        call.wait(py, self.during(call).apply(&plan.0, answer.0)).map(reached)
    }
}
