//! The tools, and pausing for a person.

use std::{collections::BTreeMap, path::PathBuf};

use leashfs::{
    VPath,
    tools::{
        self, AgentBuilder, Answer, DecisionKind, Definition, Gate, Image, Interrupt, InterruptOn,
        Outcome, Plan, Progress, ToolCall, ToolResult,
    },
};
use pyo3::prelude::*;
use serde::Serialize;

use crate::{
    backends::Store,
    bridge::{Caller, Json, detached, exception},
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
    fn in_store(store: &Store) -> Self {
        Self(tools::Checkpointer::in_store(&store.0))
    }

    #[staticmethod]
    fn on(files: &Files) -> Self {
        Self(tools::Checkpointer::on(files.0.clone()))
    }

    fn forget(&self, call: Caller<'_>, thread: &str) -> PyResult<()> {
        call.wait(self.0.forget(thread)).map(drop)
    }
}

/// The fields of `leashfs.Progress`.
#[derive(Default, Serialize)]
struct Reached {
    results: Vec<Pictured>,
    interrupt: Option<Interrupt>,
    plan: Option<Plan>,
}

#[derive(Serialize)]
struct Pictured {
    #[serde(flatten)]
    result: ToolResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<Image>,
}

fn pictured(mut result: ToolResult) -> Pictured {
    let image =
        if let Some(Outcome::Image(image)) = result.outcome.take() { Some(image) } else { None };
    Pictured { result, image }
}

fn reached(progress: Progress) -> Json<Reached> {
    Json(match progress {
        Progress::Done(results) => {
            Reached { results: results.into_iter().map(pictured).collect(), ..Reached::default() }
        }
        Progress::Paused(plan) => {
            Reached { interrupt: Some(plan.interrupt()), plan: Some(plan), ..Reached::default() }
        }
    })
}

type Asked = Json<(Interrupt, Plan)>;

fn asked(plan: Plan) -> Asked {
    Json((plan.interrupt(), plan))
}

/// For each tool that makes the changes of others, those others.
#[pyfunction]
pub fn heirs() -> BTreeMap<&'static str, &'static [&'static str]> {
    Gate::HEIRS.into()
}

/// The decisions that the gate of `tool` allows, its own or inherited. `None` if it is open.
#[pyfunction]
pub fn gate_of(gates: Json<InterruptOn>, tool: &str) -> Json<Allowed> {
    Json(allowed(Gate::of(&gates.0, tool)))
}

pub type Allowed = Option<Vec<DecisionKind>>;

pub fn allowed(gate: Gate) -> Allowed {
    if let Gate::Ask(allowed) = gate { Some(allowed) } else { None }
}

#[pyclass(frozen)]
pub struct Agent(pub tools::Agent);

impl Agent {
    fn during(&self, call: &Caller<'_>) -> tools::Agent {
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
        show_images: bool,
    ) -> PyResult<Self> {
        let agent = tools::Agent::builder(guard.parts()).interrupt_on(gates.0);
        let agent =
            checkpointer.map(|it| it.0.clone()).into_iter().fold(agent, AgentBuilder::checkpointer);
        let agent = if show_images { agent.show_images() } else { agent };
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

    fn on_thread(&self, thread: &str) -> Self {
        Self(self.0.on_thread(thread))
    }

    fn without_gates(&self) -> Self {
        Self(self.0.without_gates())
    }

    fn names_within(&self, call: Json<ToolCall>, places: Vec<String>) -> PyResult<bool> {
        let places = places.iter().map(|place| place.parse()).collect::<Result<Vec<VPath>, _>>();
        let (places, paths) = (places.map_err(exception)?, self.0.paths(&call.0));
        Ok(paths.iter().any(|path| places.iter().any(|place| path.starts_with(place))))
    }

    fn collides(&self, call: Json<ToolCall>, others: Json<Vec<ToolCall>>) -> bool {
        others.0.iter().any(|other| self.0.collide([&call.0, other]))
    }

    fn ask(&self, call: Caller<'_>, calls: Json<Vec<ToolCall>>) -> PyResult<Asked> {
        call.wait(self.during(&call).ask(calls.0)).map(asked)
    }

    fn check_answer(&self, plan: Json<Plan>, answer: Json<Answer>) -> PyResult<()> {
        self.0.check_answer(&plan.0, &answer.0).map_err(exception)
    }

    fn record(&self, call: Caller<'_>, plan: Json<Plan>, answer: Json<Answer>) -> PyResult<Asked> {
        call.wait(self.during(&call).record(&plan.0, answer.0)).map(asked)
    }

    fn run(
        &self,
        call: Caller<'_>,
        thread: &str,
        calls: Json<Vec<ToolCall>>,
    ) -> PyResult<Json<Reached>> {
        call.wait(self.during(&call).run(thread, calls.0)).map(reached)
    }

    fn pending(&self, call: Caller<'_>, thread: &str) -> PyResult<Json<Option<Interrupt>>> {
        call.wait(self.0.pending(thread)).map(Json)
    }

    fn resume(
        &self,
        call: Caller<'_>,
        thread: &str,
        answer: Json<Answer>,
    ) -> PyResult<Json<Reached>> {
        call.wait(self.during(&call).resume(thread, answer.0)).map(reached)
    }

    fn start(&self, call: Caller<'_>, calls: Json<Vec<ToolCall>>) -> PyResult<Json<Reached>> {
        call.wait(self.during(&call).start(calls.0)).map(reached)
    }

    fn apply(
        &self,
        call: Caller<'_>,
        plan: Json<Plan>,
        answer: Json<Answer>,
    ) -> PyResult<Json<Reached>> {
        call.wait(self.during(&call).apply(&plan.0, answer.0)).map(reached)
    }
}
