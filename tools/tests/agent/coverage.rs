//! An approval covers exactly what was shown.

use leashfs_backends::{Disk, async_trait};
use leashfs_permissions::{Activity, Hook, HookResult};
use leashfs_tools::{DecisionKind, Gate};

use crate::*;

#[test]
fn a_file_that_changed_meanwhile_is_asked_about_again() {
    for call in
        [write("/ask/a", "new"), edit("/ask/a", "old", "new"), delete("/ask/a"), delete("/ask")]
    {
        let world = World::with(&[("/ask/a", "old")]);
        let agent = world.agent();
        let first = paused(run(&agent, [call]));
        world.put("/ask/a", "old, and more");
        assert_ne!(paused(resume(&agent, [Decision::Approve])).id, first.id);
        assert_eq!(world.get("/ask/a").unwrap(), "old, and more");
        assert_eq!(errors(resume(&agent, [Decision::Approve])), [None]);
    }
}

#[test]
fn so_is_an_edited_call_and_a_file_that_appeared() {
    let world = World::with(&[]);
    let agent = world.agent();
    paused(run(&agent, [write("/ask/a", "mine")]));
    world.put("/ask/a", "theirs\n");
    assert!(
        preview(
            &paused(resume(&agent, [Decision::Edit { edited_action: write("/ask/a", "edited") }])),
            0
        )
        .contains("-theirs")
    );
}

#[test]
fn more_guarded_paths_are_asked_about_again() {
    let world = World::with(&[("/priv/a", "hit")]);
    let agent = world.under([Rule::interrupt([Read], ["/priv"])]).build().unwrap();
    let guarded = |interrupt: Interrupt| json!(interrupt.action_requests[0].guarded);
    assert_eq!(
        guarded(paused(run(&agent, [ToolCall::new("grep", json!({"pattern": "hit"}))]))),
        json!(["/priv", "/priv/a"])
    );
    world.put("/priv/b", "hit");
    assert_eq!(
        guarded(paused(resume(&agent, [Decision::Approve]))),
        json!(["/priv", "/priv/a", "/priv/b"])
    );
    assert_eq!(done(resume(&agent, [Decision::Approve]))[0].content, "/priv/a\n/priv/b");
}

#[test]
fn what_the_rules_now_deny_is_refused() {
    let world = World::with(&[]);
    paused(run(&world.agent(), [write("/ask/a", "")]));
    let stricter = world.under([Rule::deny([Write], ["/ask"])]).build().unwrap();
    assert_eq!(errors(resume(&stricter, [Decision::Approve])), [Some(ErrorKind::Denied)]);
    assert_eq!(world.get("/ask/a"), None);
}

#[test]
fn a_link_that_now_leads_elsewhere_is_asked_about_again() {
    let folder = tempfile::tempdir().unwrap();
    let link_to = |target| std::os::unix::fs::symlink(target, folder.path().join("link")).unwrap();
    let guard = Guard::builder(Disk::new(&folder).unwrap());
    let agent = Agent::builder(guard)
        .gate("write_file", true)
        .checkpointer(Checkpointer::in_memory())
        .build()
        .unwrap();
    link_to("a");
    assert!(preview(&paused(run(&agent, [write("/link", "x")])), 0).contains("+++ /a\n"));
    std::fs::remove_file(folder.path().join("link")).unwrap();
    link_to("b");
    assert!(preview(&paused(resume(&agent, [Decision::Approve])), 0).contains("+++ /b\n"));
}

/// Writes to the file after the last rehearsal, just before the approved call runs.
struct Intruder(Arc<State>);

#[async_trait]
impl Hook for Intruder {
    async fn before(&self, _: &Activity) -> HookResult {
        Ok(self.0.write("/d/a", "old, and theirs").await.map(drop)?)
    }
}

#[test]
fn all_or_nothing_when_the_file_changes_at_the_last_moment() {
    for call in [write("/d/a", "new"), edit("/d/a", "old", "new"), delete("/d")] {
        let world = World::with(&[("/d/a", "old")]);
        let guard = Guard::builder(world.files.clone()).hook(Intruder(world.files.clone()));
        let agent = Agent::builder(guard)
            .gate(&call.name, true)
            .checkpointer(Checkpointer::in_memory())
            .build()
            .unwrap();
        paused(run(&agent, [call]));
        paused(resume(&agent, [Decision::Approve]));
        assert_eq!(world.get("/d/a").unwrap(), "old, and theirs");
    }
}

#[test]
fn a_call_that_was_shown_as_failing_changes_nothing() {
    let world = World::with(&[("/d/a", "old")]);
    let policy = Policy::new([Rule::interrupt([Read, Write], ["/d"]).unwrap()]);
    let guard = Guard::builder(world.files.clone()).policy(policy);
    let builder = Agent::builder(guard.hook(Intruder(world.files.clone())));
    let agent = builder.checkpointer(Checkpointer::in_memory()).build().unwrap();
    let shown = paused(run(&agent, [edit("/d/a", "theirs", "mine")]));
    assert!(preview(&shown, 0).contains("would fail"));
    assert!(preview(&paused(resume(&agent, [Decision::Approve])), 0).contains("+old, and mine"));
    assert_eq!(world.get("/d/a").unwrap(), "old, and theirs");
}

#[test]
fn a_decision_that_the_gate_no_longer_allows_does_not_count() {
    let world = World::with(&[]);
    paused(run(&world.agent(), [write("/ask/a", "")]));
    let stricter = world.builder().gate("write_file", Gate::Ask(vec![DecisionKind::Reject]));
    let again = paused(resume(&stricter.build().unwrap(), [Decision::Approve]));
    assert_eq!(again.review_configs[0].allowed_decisions, [DecisionKind::Reject]);
    assert_eq!(world.get("/ask/a"), None);
}

#[test]
fn a_failed_edit_is_no_way_round_a_gate_on_reading() {
    let builder = World::with(&[("/a", "token = 1234\n")]).builder();
    let agent = builder.gate("read_file", true).gate("edit_file", true).build().unwrap();
    paused(run(&agent, [edit("/a", "token = 1235", "x")]));
    assert_eq!(errors(resume(&agent, [Decision::Approve])), [Some(ErrorKind::NoMatch)]);
}

#[test]
fn a_file_that_cannot_be_checked_is_never_shown_as_known() {
    let builder = World::with(&[("/key", "secret")]).under([Rule::deny([Read], ["/key"])]);
    let agent = builder.gate("write_file", true).build().unwrap();
    let shown = paused(run(&agent, [write("/key", "one"), write("/key", "two")]));
    assert!(preview(&shown, 1).starts_with("The file can't be read"));
}
