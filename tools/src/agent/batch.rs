//! Driving a plan until it is done or needs a person.

use leashfs_backends::{Error, ErrorKind, Filesystem, Moment, Result};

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
    ) -> Result<Progress> {
        let mut tries = vec![0; plan.steps.len()];
        'batch: loop {
            let footings = self.prepare(plan).await;
            if plan.asking().next().is_some() {
                plan.id = format!("{:016x}", fastrand::u64(..));
                return Ok(Progress::Paused(plan.clone()));
            }
            let mut changes = Changes::default();
            for (index, footing) in footings.into_iter().enumerate() {
                if matches!(plan.steps[index].stage, Stage::Done(_)) {
                    continue;
                }
                let stage = std::mem::replace(&mut plan.steps[index].stage, Stage::Running);
                if let Some(claim) = &mut claim {
                    claim.note(plan).await?;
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
            return Ok(Progress::Done(plan.take_results()));
        }
    }

    /// Rehearses the calls that are left, and marks each that needs a person, or needs one again.
    async fn prepare(&self, plan: &mut Plan) -> Vec<Option<Footing>> {
        let mut footings = vec![None; plan.steps.len()];
        let is_free = |step: &Step| step.stage == Stage::Queued && !self.is_gated(&step.call);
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
        let approved = match stage {
            Stage::Approved(review) => {
                let shown = review
                    .guarded
                    .iter()
                    .map(|guarded| &guarded.path)
                    .chain(review.basis.iter().map(|basis| &basis.path));
                shown.cloned().chain(changes.created()).collect()
            }
            // It was never offered because it would fail, and so it must not be given a chance to succeed.
            _ if self.is_gated(&step.call) => {
                let Err(error) = self.rehearse(&step.call, &Changes::default()).await else {
                    return Err(Error::new(
                        ErrorKind::Changed,
                        "things keep changing, so the call did not run",
                    ));
                };
                let told = self
                    .guard
                    .notify(&self.settings.catalog.event(name, args), Moment::Failed(&error))
                    .await;
                step.finish(told.and(Err(error)));
                return Ok(());
            }
            _ => Vec::new(),
        };
        let stand_in = StandIn::new(&self.guard, Role::Perform(footing), std::mem::take(changes));
        let replied = self
            .settings
            .catalog
            .call(&stand_in, &self.call.clone().approving(approved), name, args)
            .await;
        let seen = std::mem::take(&mut *stand_in.seen());
        *changes = seen.changes;
        match replied {
            // A framework's own tool may have done half of its work, so it never runs twice.
            Err(error)
                if error.kind() == ErrorKind::ApprovalRequired
                    && self.settings.catalog.registered(name).is_some() =>
            {
                step.finish(Err(Error::new(ErrorKind::Denied, "this tool touched a path that needs a person's approval; use the file tools there")));
            }
            Err(error) if error.kind() == ErrorKind::ApprovalRequired || seen.lost_footing => {
                return Err(error);
            }
            replied => step.finish(replied),
        }
        Ok(())
    }
}
