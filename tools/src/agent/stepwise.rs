//! For a framework that asks in one place, and then runs each call in another.

use leashfs_backends::{Result, VPath};

use super::{Agent, Answer, Plan, ToolCall, plan::Stage};
use crate::request::Request;

impl Agent {
    /// Finds out which calls need a person, and runs none. Once the plan's
    /// [`interrupt`](Plan::interrupt) has no requests, [`apply`](Self::apply) runs it with no decisions.
    pub async fn ask(&self, calls: impl IntoIterator<Item = ToolCall>) -> Result<Plan> {
        self.look_over(Plan::new(self.guard.agent(), calls)).await
    }

    /// Fails as [`apply`](Self::apply) would on an answer that does not fit.
    pub fn check_answer(&self, plan: &Plan, answer: &Answer) -> Result<()> {
        self.decide(plan, answer).map(drop)
    }

    /// Takes an answer, and runs nothing. The new plan asks again if things are no longer as they were shown.
    pub async fn record(&self, plan: &Plan, answer: impl Into<Answer>) -> Result<Plan> {
        let answer = answer.into();
        let decided = self.decide(plan, &answer)?;
        self.record_decisions(plan, &answer).await?;
        self.look_over(decided).await
    }

    async fn look_over(&self, mut plan: Plan) -> Result<Plan> {
        self.prepare(&mut plan).await;
        plan.renew_id();
        self.announce_pause(&plan).await.map(|()| plan)
    }

    /// The same agent for a call that the framework's own condition lets pass. Its rules can still pause it.
    #[must_use]
    pub fn without_gates(&self) -> Self {
        let mut agent = self.clone();
        agent.settings.interrupt_on.clear();
        agent
    }

    /// The paths that a call names. A malformed call names none.
    pub fn paths(&self, call: &ToolCall) -> Vec<VPath> {
        self.catalog().event(&call.name, &call.args).paths
    }

    /// The paths that are named by the changes which this answer would let run on `thread`.
    pub async fn would_change(&self, thread: &str, answer: &Answer) -> Result<Vec<VPath>> {
        let Some(plan) = self.store()?.waiting(thread).await? else { return Ok(Vec::new()) };
        let steps = self.decide(&plan, answer)?.steps;
        let requests =
            steps.iter().filter(|step| !matches!(step.stage, Stage::Done(_))).filter_map(|step| {
                self.catalog().request(&step.call.name, &step.call.args).ok().flatten()
            });
        Ok(requests.filter(Request::is_a_change).flat_map(|it| it.event().paths).collect())
    }

    /// Whether one of two calls could undo the other if they ran at once, going by the paths that they name.
    pub fn collide(&self, calls: [&ToolCall; 2]) -> bool {
        let changed = |call: &ToolCall| match self.catalog().request(&call.name, &call.args) {
            Ok(Some(Request::Copy(copy))) => (vec![copy.destination], true),
            // What is made below a new directory does not need it to be made first.
            Ok(Some(Request::Mkdir(mkdir))) => (vec![mkdir.path], false),
            Ok(Some(request)) if request.is_a_change() => (request.event().paths, true),
            _ => (Vec::new(), false),
        };
        let [a, b] = calls.map(changed);
        [(&a, &b), (&b, &a)].iter().any(|((above, replaces), (below, _))| {
            *replaces && above.iter().any(|top| below.iter().any(|path| path.starts_with(top)))
        })
    }
}
