//! Deep Code's permission scopes.

use std::path::PathBuf;

use leashfs::{Mode, Operation, Scope};
use pyo3::prelude::*;

use crate::bridge::{Caller, Json, detached};

#[pyclass(frozen)]
pub struct Scopes(pub leashfs::Scopes);

#[pymethods]
impl Scopes {
    #[new]
    fn new(py: Python<'_>, project: PathBuf, home: Option<PathBuf>) -> PyResult<Self> {
        let scopes = detached(py, || match home {
            Some(home) => leashfs::Scopes::with_home(project, home),
            None => leashfs::Scopes::new(project),
        });
        scopes.map(Self)
    }

    fn decide(&self, py: Python<'_>, scopes: Json<Vec<Scope>>) -> PyResult<Json<Mode>> {
        detached(py, || self.0.decide(&scopes.0).map(Json))
    }

    fn scope_of(
        &self,
        py: Python<'_>,
        operation: Json<Operation>,
        host: PathBuf,
    ) -> PyResult<Json<Scope>> {
        detached(py, || self.0.scope_of(operation.0, host).map(Json))
    }

    fn allow_always(&self, call: Caller<'_>, scopes: Json<Vec<Scope>>) -> PyResult<()> {
        call.wait(self.0.allow_always(&scopes.0))
    }
}
