//! Policies, their analysis, and the guard.

use std::path::PathBuf;

use leashfs::{Access, Diagnostic, GuardBuilder, Mode, Operation, Rule, VPath, pattern::Pattern};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::{
    bridge::{Caller, Json, detached, exception},
    files::Files,
    scopes::Scopes,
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
        scopes: Option<&Scopes>,
        allow_holes: bool,
        audit: Option<PathBuf>,
    ) -> PyResult<Self> {
        let guard = leashfs::Guard::builder(files.0.clone()).policy(policy.0.clone());
        let guard = scopes.map(|it| it.0.clone()).into_iter().fold(guard, GuardBuilder::scopes);
        let guard = if allow_holes { guard.allow_holes() } else { guard };
        detached(py, || audit.into_iter().fold(guard, GuardBuilder::audit).build().map(Self))
    }

    fn files(&self) -> Files {
        Files::new(self.0.clone())
    }

    /// The same guard for the agent `name`, with a policy that must agree too.
    fn narrowed(&self, py: Python<'_>, policy: &Policy, name: Option<&str>) -> PyResult<Self> {
        let guard = name.into_iter().fold(self.parts(), GuardBuilder::agent);
        detached(py, || guard.policy(policy.0.clone()).build().map(Self))
    }

    /// The same files under other rules and no scopes: only these places can be read, and nothing changed.
    fn reading_only(&self, py: Python<'_>, places: Json<Vec<VPath>>) -> PyResult<Self> {
        let spelled = places.0.iter().map(Pattern::escape);
        let patterns = spelled.flat_map(|it| [format!("{}/**", it.trim_end_matches('/')), it]);
        detached(py, || {
            let rules =
                [Rule::allow([Operation::Read], patterns)?, Rule::deny(Operation::ALL, ["/**"])?];
            let bare = self.parts().without_policies().without_scopes().without_commands();
            bare.policy(leashfs::Policy::new(rules)).build().map(Self)
        })
    }

    fn explain(&self, call: Caller<'_>, access: Json<Access>, path: &str) -> PyResult<Json<Value>> {
        let found = call.wait(async { self.0.explain(access.0, &path.parse()?).await })?;
        Ok(Json(json!({
            "path": found.path,
            "mode": found.mode,
            "rule": found.rule.as_ref().map(Rule::name),
            "overridden": Vec::from_iter(found.overridden.iter().map(Rule::name)),
        })))
    }
}
