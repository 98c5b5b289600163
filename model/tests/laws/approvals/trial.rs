//! Seeing a batch through, with the model following call by call.

use std::collections::BTreeSet;

use leashfs::{
    Call, ErrorKind, Guard, VPath, block_on,
    ops::WriteFile,
    strategies::{Action, Node, Tree},
    tools::{
        ActionRequest, Agent, Checkpointer, Decision, Interrupt, Progress, ToolCall, ToolResult,
    },
};
use leashfs_model::{Case, Layout, Model, Product, Refusal, Reply};

use super::{
    Choice, Fate,
    calls::{TOOLS, reply, tool, tool_call},
    previews::{leads_from, lists},
};

const THREAD: &str = "thread";
const RESPONSE: &str = "I did it myself";

/// An agent and the model, side by side.
pub struct Trial {
    model: Model,
    product: Product,
    agent: Agent,
    turns: usize,
    gates: Vec<&'static str>,
    /// The entries that the present batch has changed.
    own: BTreeSet<VPath>,
    pub events: Vec<&'static str>,
}

/// One call of a batch, and what is known of it.
struct Tracked {
    action: Action,
    fate: Fate,
    approval: Option<Approval>,
    was_asked: bool,
    end: Option<End>,
}

struct Approval {
    shown: ActionRequest,
    is_edited: bool,
    /// What others have changed since it was shown.
    stale: BTreeSet<VPath>,
}

#[derive(Debug)]
enum End {
    Ran(Result<Reply, Refusal>),
    Rejected,
    Responded,
}

impl Trial {
    pub fn new(case: &Case, gates: Vec<&'static str>) -> Self {
        let model = Model::new(case.layout.clone(), case.tree.clone());
        let product = Product::new(&model);
        // An agent needs a guard of its own. The same rules twice say what they say once.
        let Layout::Guard(rules, _) = &case.layout else { panic!("no guard on top") };
        let guard = Guard::builder(product.filesystem()).policy(rules.policy().clone());
        let agent = Agent::builder(guard.allow_holes())
            .interrupt_on(
                TOOLS.iter().map(|&tool| (tool.into(), gates.contains(&tool).into())).collect(),
            )
            .checkpointer(Checkpointer::in_memory());
        let agent = agent.build().unwrap();
        Self { model, product, agent, turns: 0, gates, own: BTreeSet::new(), events: Vec::new() }
    }

    pub fn see_through(&mut self, steps: &[(Action, Fate)], replacement: &Action) {
        self.own.clear();
        let mut batch: Vec<Tracked> = Vec::new();
        for (action, fate) in steps.iter().cloned() {
            // A request is matched to its call by its arguments, so no two may be alike.
            if position(&batch, &tool_call(&action)).is_none() {
                batch.push(Tracked { action, fate, approval: None, was_asked: false, end: None });
            }
        }
        let must_wait = self.needs(&batch[0].action).is_some();
        let calls = batch.iter().map(|call| tool_call(&call.action));
        let mut progress = block_on(self.forgetful().run(THREAD, calls)).unwrap();
        assert!(!must_wait || matches!(progress, Progress::Paused(_)), "{progress:?}");
        for round in 0.. {
            assert!(round <= 3 * batch.len(), "it keeps asking: {progress:?}");
            let has_ended: Vec<bool> = match &progress {
                Progress::Paused(plan) => plan.outcomes().map(|(_, it)| it != "not run").collect(),
                Progress::Done(results) => vec![true; results.len()],
            };
            assert!(!(round == 0 && must_wait && has_ended.contains(&true)), "{progress:?}");
            for (call, _) in batch.iter_mut().zip(has_ended).filter(|(_, has_ended)| *has_ended) {
                call.end = call.end.take().or_else(|| Some(self.follow(call)));
            }
            assert_eq!(&self.product.tree(), self.model.tree(), "after {progress:?}");
            let interrupt = match progress {
                Progress::Paused(plan) => plan.interrupt(),
                Progress::Done(results) => return batch.iter().zip(results).for_each(compare),
            };
            let decisions = self.answer(&mut batch, interrupt, replacement);
            progress = block_on(self.forgetful().resume(THREAD, decisions)).unwrap();
        }
    }

    /// The agent with no memory of earlier reads, so that only its approval protects a write.
    fn forgetful(&mut self) -> Agent {
        self.turns += 1;
        self.agent.on_thread(&self.turns.to_string())
    }

    /// The guarded paths that `action` would touch now, if it needs a person.
    fn needs(&self, action: &Action) -> Option<Vec<VPath>> {
        match self.model.clone().run(action, false) {
            Err(Refusal::Pauses(paths)) => Some(paths),
            Ok(_) => self.gates.contains(&tool(action)).then(Vec::new),
            Err(Refusal::Fails(_)) => None,
        }
    }

    /// Runs on the model a call that the product ran, and checks that it had the right to.
    fn follow(&mut self, Tracked { action, approval, .. }: &Tracked) -> End {
        let (needs, before) = (self.needs(action), self.model.tree().clone());
        let outcome = self.model.run(action, true);
        let changed = differences(&before, self.model.tree());
        if let Some(guarded) = needs {
            let Some(Approval { shown, is_edited, stale }) = approval else {
                panic!("{action:?} ran with no approval")
            };
            for path in guarded.iter().filter(|&path| !self.own.contains(path)) {
                assert!(shown.guarded.contains(path), "{path} was not in {shown:?}");
            }
            let preview = shown.preview.as_deref().unwrap_or_default();
            if !is_edited && !preview.starts_with("The file can't be read") {
                for path in &changed {
                    let (old, new) = (before.get(path), self.model.tree().get(path));
                    let was_shown = match new {
                        // The entries of a tree are listed, where a single file gets a diff.
                        Some(_) | None
                            if action.destination().is_some() && !preview.contains("\n+++ ") =>
                        {
                            let is_parent = old.is_none() && new == Some(&Node::Directory);
                            is_parent
                                || self.own.contains(path)
                                || !stale.contains(path) && lists(preview, path)
                        }
                        Some(Node::File(new)) => {
                            leads_from(preview, path, old) == Some(new.clone())
                        }
                        Some(_) => true,
                        None => {
                            self.own.contains(path) || !stale.contains(path) && lists(preview, path)
                        }
                    };
                    assert!(was_shown, "{path} went from {old:?} to {new:?}, by {shown:?}");
                }
            }
            let cause = if guarded.is_empty() { "by a gate" } else { "by a rule" };
            self.events.extend([tool(action), cause]);
        }
        self.own.extend(changed);
        End::Ran(outcome)
    }

    /// Decides each request, and lets others write meanwhile.
    fn answer(&mut self, batch: &mut [Tracked], asked: Interrupt, other: &Action) -> Vec<Decision> {
        let (mut decisions, mut disturbed) = (Vec::new(), Vec::new());
        for shown in asked.action_requests {
            let index = position(batch, &ToolCall::new(&shown.name, shown.args.clone())).unwrap();
            let Tracked { action, fate, was_asked, .. } = &batch[index];
            if batch[..index].iter().all(|call| call.end.is_some()) {
                let needs = self.needs(action).unwrap_or_default();
                assert_eq!(shown.guarded, needs, "{shown:?}");
            }
            self.events.extend(was_asked.then_some("asked again"));
            disturbed.extend((fate.is_disturbed && !was_asked).then(|| action.path().clone()));
            let choice = if *was_asked { Choice::Approve } else { fate.choice };
            let edited = match choice {
                Choice::Replace => Some(other.clone()),
                Choice::Redirect => action.path().parent().map(|up| action.clone().at(up)),
                _ => None,
            };
            let edited = edited.filter(|action| position(batch, &tool_call(action)).is_none());
            decisions.push(self.decide(&mut batch[index], shown, choice, edited));
        }
        for path in disturbed {
            let changed = self.disturb(path);
            for approval in batch.iter_mut().filter_map(|call| call.approval.as_mut()) {
                approval.stale.extend(changed.iter().cloned());
            }
        }
        decisions
    }

    fn decide(
        &mut self,
        call: &mut Tracked,
        shown: ActionRequest,
        choice: Choice,
        edited: Option<Action>,
    ) -> Decision {
        let approval = Approval { shown, is_edited: edited.is_some(), stale: BTreeSet::new() };
        (call.was_asked, call.approval) = (true, Some(approval));
        let (end, decision) = match (edited, choice) {
            (Some(action), _) => {
                self.events.push("edited");
                call.approval.take_if(|_| tool(&action) != tool(&call.action));
                call.action = action;
                return Decision::Edit { edited_action: tool_call(&call.action) };
            }
            (_, Choice::Reject) => (End::Rejected, Decision::Reject { message: None }),
            (_, Choice::Respond) => {
                (End::Responded, Decision::Respond { message: RESPONSE.into() })
            }
            _ => return Decision::Approve,
        };
        self.events.push("declined");
        call.end = Some(end);
        decision
    }

    /// Writes to `path`, or else into it, and returns what that changed.
    fn disturb(&mut self, path: VPath) -> BTreeSet<VPath> {
        let before = self.model.tree().clone();
        // A delete goes by sizes and times, and a clock may not have moved.
        let text = format!("hit\n{}\n", "b".repeat(40 + self.events.len()));
        for path in [path.clone(), path.child("theirs")] {
            let write = Action::Write(WriteFile::new(path, text.clone()));
            let approved = self.needs(&write).unwrap_or_default();
            if self.model.run(&write, true).is_ok() {
                self.product.run(&write, &Call::new().approving(approved)).unwrap();
                self.events.push("disturbed");
                break;
            }
        }
        differences(&before, self.model.tree())
    }
}

fn compare((call, result): (&Tracked, ToolResult)) {
    let error = result.error.as_ref().map(|error| error.kind());
    let agrees = match call.end.as_ref().unwrap() {
        End::Rejected => error == Some(ErrorKind::Rejected),
        End::Responded => error.is_none() && result.content == RESPONSE,
        End::Ran(Err(Refusal::Fails(kinds))) => error.is_some_and(|kind| kinds.contains(&kind)),
        End::Ran(Err(Refusal::Pauses(_))) => false,
        // A result from before the last pause has only its text.
        End::Ran(Ok(expected)) => {
            error.is_none() && result.outcome.clone().is_none_or(|it| reply(it) == *expected)
        }
    };
    assert!(agrees, "{:?}\n  model: {:?}\nproduct: {result:?}", call.action, call.end);
}

fn position(batch: &[Tracked], wanted: &ToolCall) -> Option<usize> {
    batch.iter().position(|call| tool_call(&call.action) == *wanted)
}

fn differences(before: &Tree, after: &Tree) -> BTreeSet<VPath> {
    let paths = before.keys().chain(after.keys());
    paths.filter(|path| before.get(path) != after.get(path)).cloned().collect()
}
