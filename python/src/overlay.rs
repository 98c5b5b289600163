//! The overlay, and its operator's calls.

use leashfs::{Changed, Chosen, Error, ErrorKind, Result, Tag, VPath};
use pyo3::prelude::*;

use crate::{
    backends::{State, Store},
    bridge::{Caller, Json, exception},
    files::Files,
};

#[pyclass(frozen)]
pub struct Overlay(pub leashfs::Overlay);

impl Overlay {
    fn only(&self, paths: &[String]) -> Result<Chosen<'_>> {
        // It would parse as the root, and so choose everything.
        if paths.iter().any(String::is_empty) {
            let reason = "a path is empty; leave out the paths to choose every change";
            return Err(Error::new(ErrorKind::InvalidPath, reason));
        }
        let paths = paths.iter().map(|path| path.parse()).collect::<Result<Vec<VPath>>>()?;
        Ok(self.0.only(paths))
    }
}

#[pymethods]
impl Overlay {
    #[staticmethod]
    fn in_state(below: &Files, state: &State) -> Self {
        Self(leashfs::Overlay::in_state(below.0.clone(), state.0.clone()))
    }

    #[staticmethod]
    fn in_store(below: &Files, store: &Store) -> Self {
        Self(leashfs::Overlay::in_store(below.0.clone(), &store.0))
    }

    fn files(&self) -> Files {
        Files::new(self.0.clone())
    }

    fn changes(&self, call: Caller<'_>, paths: Vec<String>) -> PyResult<Json<Vec<Changed>>> {
        call.wait(async { self.only(&paths)?.changes().await }).map(Json)
    }

    fn conflicts(&self, call: Caller<'_>, paths: Vec<String>) -> PyResult<Json<Vec<VPath>>> {
        call.wait(async { self.only(&paths)?.conflicts().await }).map(Json)
    }

    fn diff(&self, call: Caller<'_>, paths: Vec<String>) -> PyResult<Vec<u8>> {
        call.wait(async { self.only(&paths)?.diff().await })
    }

    fn commit(&self, call: Caller<'_>, paths: Vec<String>) -> PyResult<Json<Vec<Changed>>> {
        call.wait(async { self.only(&paths)?.commit().await }).map(Json)
    }

    fn discard(&self, call: Caller<'_>, paths: Vec<String>) -> PyResult<Json<Vec<Changed>>> {
        call.wait(async { self.only(&paths)?.discard().await }).map(Json)
    }

    fn snapshot(&self, call: Caller<'_>, name: &str) -> PyResult<()> {
        call.wait(self.0.snapshot(name))
    }

    fn rewind(&self, call: Caller<'_>, snapshot: &str) -> PyResult<()> {
        call.wait(self.0.rewind(snapshot))
    }

    fn snapshots(&self, call: Caller<'_>) -> PyResult<Json<Vec<Tag>>> {
        call.wait(self.0.snapshots()).map(Json)
    }

    fn delete_snapshot(&self, call: Caller<'_>, name: &str) -> PyResult<()> {
        call.wait(self.0.delete_snapshot(name))
    }

    fn branch(&self, call: Caller<'_>, snapshot: &str, name: &str) -> PyResult<Self> {
        call.wait(self.0.branch(snapshot, name)).map(Self)
    }

    fn on_branch(&self, name: &str) -> PyResult<Self> {
        self.0.on_branch(name).map(Self).map_err(exception)
    }

    fn branches(&self, call: Caller<'_>) -> PyResult<Json<Vec<Tag>>> {
        call.wait(self.0.branches()).map(Json)
    }

    fn delete_branch(&self, call: Caller<'_>, name: &str) -> PyResult<()> {
        call.wait(self.0.delete_branch(name))
    }
}
