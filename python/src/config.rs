//! `leashfs.toml`.

use std::path::PathBuf;

use leashfs::Diagnostic;
use pyo3::prelude::*;

use crate::{
    agent::{Agent, Checkpointer},
    bridge::{Call, Json, detached},
    rules::{Guard, Policy},
};

#[pyclass(frozen)]
pub struct Config(leashfs::Config);

#[pymethods]
impl Config {
    #[staticmethod]
    fn load(py: Python<'_>, file: PathBuf) -> PyResult<Self> {
        detached(py, || leashfs::Config::load(file).map(Self))
    }

    #[staticmethod]
    fn discover(py: Python<'_>, folder: PathBuf) -> PyResult<Option<Self>> {
        detached(py, || Ok(leashfs::Config::discover(folder)?.map(Self)))
    }

    #[staticmethod]
    fn starter(py: Python<'_>, folder: PathBuf) -> PyResult<Self> {
        detached(py, || leashfs::Config::starter(folder).map(Self))
    }

    fn policy(&self) -> Policy {
        Policy(self.0.policy().clone())
    }

    fn guard(&self, py: Python<'_>) -> PyResult<Guard> {
        detached(py, || self.0.guard().map(Guard))
    }

    fn agent(&self, py: Python<'_>, name: Option<&str>) -> PyResult<Agent> {
        detached(py, || {
            let mut agent = self.0.agent(name)?;
            if agent.can_pause() {
                agent = agent.checkpointer(self.0.checkpointer()?);
            }
            agent.build().map(Agent)
        })
    }

    fn checkpointer(&self, py: Python<'_>) -> PyResult<Checkpointer> {
        detached(py, || self.0.checkpointer().map(Checkpointer))
    }

    fn check(&self, py: Python<'_>, call: &Call) -> PyResult<Json<Vec<Diagnostic>>> {
        call.wait(py, async { Ok(Json(self.0.check().await.diagnostics)) })
    }
}
