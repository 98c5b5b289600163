//! `leashfs.toml`.

use std::{collections::BTreeMap, path::PathBuf};

use leashfs::{Diagnostic, VPath};
use pyo3::prelude::*;

use crate::{
    agent::{Agent, Allowed, Checkpointer, allowed},
    bridge::{Caller, Json, detached, exception},
    files::Files,
    overlay::Overlay,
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

    /// The rules of an agent, for a caller that heeds its gates.
    fn guard_for(&self, py: Python<'_>, name: Option<&str>) -> PyResult<Guard> {
        detached(py, || self.0.builder_for(name)?.build().map(Guard))
    }

    fn interrupt_on(&self, name: Option<&str>) -> PyResult<Json<BTreeMap<String, Allowed>>> {
        let gates = self.0.interrupt_on(name).map_err(exception)?;
        Ok(Json(gates.into_iter().map(|(tool, gate)| (tool, allowed(gate))).collect()))
    }

    fn subagents(&self) -> Vec<&str> {
        self.0.subagents().collect()
    }

    /// `replace(path, quota)` gives the files for each state mount.
    fn replacing_states(&self, replace: &Bound<'_, PyAny>) -> PyResult<Self> {
        let files = |path: &VPath, quota| -> PyResult<_> {
            Ok(replace.call1((path.as_str(), quota))?.cast::<Files>()?.get().0.clone())
        };
        let replace = |path: &VPath, quota| Ok(files(path, quota).map_err(std::io::Error::from)?);
        self.0.clone().replacing_states(replace).map(Self).map_err(exception)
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

    fn overlay(&self, path: Option<&str>) -> PyResult<Overlay> {
        let path = path.map(VPath::parse).transpose().map_err(exception)?;
        let (_, overlay) = self.0.overlay(path.as_ref()).map_err(exception)?;
        Ok(Overlay(overlay.clone()))
    }

    fn on_branch(&self, name: &str) -> PyResult<Self> {
        self.0.clone().on_branch(name).map(Self).map_err(exception)
    }

    fn check(&self, call: Caller<'_>) -> PyResult<Json<Vec<Diagnostic>>> {
        call.wait(async { Ok(Json(self.0.check().await.diagnostics)) })
    }
}
