//! Policies, their analysis, and the guard.

use std::path::PathBuf;

use leashfs::{Access, Diagnostic, GuardBuilder, Mode, Operation, Rule};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::{
    bridge::{Call, Json, detached, exception},
    files::Files,
};

#[pyclass(frozen)]
pub struct Policy(pub leashfs::Policy);

#[pymethods]
impl Policy {
    #[new]
    fn new(rules: Json<Vec<Rule>>) -> Self {
        Self(leashfs::Policy::new(rules.0))
    }

    fn rules(&self) -> Json<&[Rule]> {
        Json(self.0.rules())
    }

    fn verdict(
        &self,
        operation: Json<Operation>,
        path: &str,
        is_directory: bool,
    ) -> PyResult<Json<(Mode, Option<&str>)>> {
        let verdict = self.0.verdict(operation.0, &path.parse().map_err(exception)?, is_directory);
        Ok(Json((verdict.mode, verdict.rule.map(Rule::name))))
    }

    fn check(&self, py: Python<'_>) -> Json<Vec<Diagnostic>> {
        Json(py.detach(|| self.0.check()))
    }

    fn compare(&self, py: Python<'_>, other: &Self) -> Json<Vec<Diagnostic>> {
        Json(py.detach(|| self.0.compare(&other.0).diagnostics("this policy", "the other")))
    }
}

#[pyclass(frozen)]
pub struct Guard(pub leashfs::Guard);

impl Guard {
    pub fn parts(&self) -> GuardBuilder {
        self.0.clone().into()
    }
}

#[pymethods]
impl Guard {
    #[new]
    fn new(
        py: Python<'_>,
        files: &Files,
        policy: &Policy,
        allow_holes: bool,
        audit: Option<PathBuf>,
    ) -> PyResult<Self> {
        let guard = leashfs::Guard::builder(files.0.clone()).policy(policy.0.clone());
        let guard = if allow_holes { guard.allow_holes() } else { guard };
        detached(py, || audit.into_iter().fold(guard, GuardBuilder::audit).build().map(Self))
    }

    fn files(&self) -> Files {
        Files::new(self.0.clone())
    }

    fn explain(
        &self,
        py: Python<'_>,
        call: &Call,
        access: Json<Access>,
        path: &str,
    ) -> PyResult<Json<Value>> {
        let found = call.wait(py, async { self.0.explain(access.0, &path.parse()?).await })?;
        Ok(Json(json!({
            "path": found.path,
            "mode": found.mode,
            "rule": found.rule.as_ref().map(Rule::name),
            "overridden": Vec::from_iter(found.overridden.iter().map(Rule::name)),
        })))
    }
}
