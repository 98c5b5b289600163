//! Driving a plan until it is done or needs a person.

use leashfs_backends::{Error, ErrorKind, Result, VPath};

use super::{
    Agent, Plan, Progress, ToolCall,
    changes::Changes,
    checkpointer::Claim,
    plan::{Stage, Step},
    stand_in::{Footing, Role, StandIn},
};

/// How often one call may find things other than a rehearsal just did, before it fails.
const TRIES: usize = 3;

impl Agent {
    pub(super) async fn drive(
        &self,
        plan: &mut Plan,
        mut claim: Option<&mut Claim<'_>>,
    ) -> Progress {
        let mut tries = vec![0; plan.steps.len()];
        'batch: loop {
            let footings = self.prepare(plan).await;
            if plan.asking().next().is_some() {
                plan.renew_id();
                return Progress::Paused(plan.clone());
            }
            let mut changes = Changes::default();
            for (index, footing) in footings.into_iter().enumerate() {
                if matches!(plan.steps[index].stage, Stage::Done(_)) {
                    continue;
                }
                let stage = std::mem::replace(&mut plan.steps[index].stage, Stage::Running);
                if let Some(claim) = &mut claim
                    && let Err(error) = claim.note(plan).await
                {
                    return plan.give_up(&error);
                }
                let step = &mut plan.steps[index];
                match self.perform(step, &stage, footing, &mut changes).await {
                    Ok(()) => {}
                    Err(error) if tries[index] == TRIES => step.finish(Err(error)),
                    Err(_) => {
                        (step.stage, tries[index]) = (stage, tries[index] + 1);
                        continue 'batch;
                    }
                }
            }
            return Progress::Done(plan.take_results());
        }
    }

    /// Rehearses the calls that are left, and marks each that needs a person, or needs one again.
    pub(super) async fn prepare(&self, plan: &mut Plan) -> Vec<Option<Footing>> {
        let mut footings = vec![None; plan.steps.len()];
        let is_free = |step: &Step| {
            step.stage == Stage::Queued
                && !self.is_gated(&step.call.name)
                && self.admit_own_tool(&step.call, &self.call).is_ok()
        };
        if !self.rules_can_pause && plan.steps.iter().all(is_free) {
            return footings;
        }
        let mut earlier = Changes::default();
        for (step, footing) in plan.steps.iter_mut().zip(&mut footings) {
            if matches!(step.stage, Stage::Done(_)) {
                continue;
            }
            let Ok(rehearsed) = self.rehearse(&step.call, &earlier).await else {
                step.stage = Stage::Queued;
                continue;
            };
            if !is_free(step) || !rehearsed.guarded.is_empty() {
                let (fresh, found) = self.review(&step.call, &rehearsed, &earlier).await;
                *footing = found;
                step.stage = match &step.stage {
                    Stage::Approved(shown) if shown.covers(&fresh, false) => Stage::Approved(fresh),
                    Stage::Edited(shown) if shown.covers(&fresh, true) => Stage::Approved(fresh),
                    _ => Stage::Asking(fresh),
                };
            }
            rehearsed.effect.into_iter().flatten().for_each(|effect| earlier.record(effect));
        }
        footings
    }

    /// Runs one call and records its result. Fails, with nothing changed, if it has to be rehearsed again.
    async fn perform(
        &self,
        step: &mut Step,
        stage: &Stage,
        footing: Option<Footing>,
        changes: &mut Changes,
    ) -> Result<()> {
        let ToolCall { name, args, .. } = &step.call;
        let is_registered = self.catalog().registered(name).is_some();
        let shown =
            if let Stage::Approved(review) = stage { review.paths().collect() } else { Vec::new() };
        match self.admit_own_tool(&step.call, &self.call.clone().approving(shown)) {
            Err(error) if error.kind() == ErrorKind::ApprovalRequired => return Err(error),
            Err(_) => return self.fail_unasked(step).await,
            Ok(()) => {}
        }
        let (role, approved) = match stage {
            // Nobody was shown what a framework's own tool would touch.
            Stage::Approved(_) if is_registered => (Role::Free, Vec::new()),
            Stage::Approved(review) => {
                let root = VPath::root();
                let own = changes.made_within(&root).map(|(path, _)| path);
                (Role::Approved(footing), review.paths().chain(own).collect())
            }
            _ if self.is_gated(name) => return self.fail_unasked(step).await,
            _ => (Role::Free, Vec::new()),
        };
        let stand_in = StandIn::new(&self.guard, role, std::mem::take(changes));
        let replied = self
            .catalog()
            .call(&stand_in, &self.call.clone().approving(approved), name, args)
            .await;
        let seen = std::mem::take(&mut *stand_in.seen());
        *changes = seen.changes;
        match replied {
            // A framework's own tool may have done half of its work, so it never runs twice.
            Err(error) if error.kind() == ErrorKind::ApprovalRequired && is_registered => {
                let reason = "this tool touched a path that needs a person's approval; use the file tools there";
                step.finish(Err(Error::new(ErrorKind::Denied, reason)));
            }
            Err(error) if error.kind() == ErrorKind::ApprovalRequired || seen.lost_footing => {
                return Err(error);
            }
            replied => step.finish(replied),
        }
        Ok(())
    }

    /// A gated call that was never offered, because it would fail, must get no chance to succeed.
    async fn fail_unasked(&self, step: &mut Step) -> Result<()> {
        let Err(error) = self.rehearse(&step.call, &Changes::default()).await else {
            let reason = "things keep changing, so the call did not run";
            return Err(Error::new(ErrorKind::Changed, reason));
        };
        // The error may quote a file, so the hooks have their say first.
        let event = self.catalog().event(&step.call.name, &step.call.args);
        step.finish(event.around(&self.guard, async { Err(error) }).await);
        Ok(())
    }
}
