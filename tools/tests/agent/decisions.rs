use leashfs_tools::{Answer, DecisionKind, Gate};

use crate::*;

fn waiting() -> (World, Agent) {
    let world = World::with(&[("/ask/a", "old\n")]);
    let agent = world.agent();
    paused(run(&agent, [ToolCall { id: Some("call-7".into()), ..write("/ask/a", "new\n") }]));
    assert_eq!(world.get("/ask/a").unwrap(), "old\n");
    (world, agent)
}

#[test]
fn an_interrupt_has_langchains_shape() {
    let interrupt =
        paused(run(&World::with(&[("/ask/a", "old\n")]).agent(), [write("/ask/a", "new")]));
    let expected = json!({
        "id": interrupt.id,
        "action_requests": [{
            "name": "write_file",
            "args": {"file_path": "/ask/a", "content": "new"},
            "description": "write_file on /ask/a needs approval (rule 2)",
            "rule": "rule 2",
            "guarded": ["/ask/a"],
            "preview": "--- /ask/a\n+++ /ask/a\n@@ -1 +1 @@\n-old\n+new\n\\ No newline at end of file\n",
        }],
        "review_configs": [{"action_name": "write_file", "allowed_decisions": ["approve", "edit", "reject", "respond"]}],
    });
    assert_eq!(json!(interrupt), expected);
}

#[test]
fn approve_runs_the_call_once() {
    let (world, agent) = waiting();
    let results = done(resume(&agent, [Decision::Approve]));
    assert_eq!(
        (results[0].id.as_deref(), &*results[0].content),
        (Some("call-7"), "Wrote 4 bytes to /ask/a.")
    );
    assert_eq!(world.get("/ask/a").unwrap(), "new\n");
    let again = resume(&agent, [Decision::Approve]).unwrap_err();
    assert!(again.to_string().contains("resumed already (write_file: succeeded)"), "{again}");
    paused(run(&agent, [write("/ask/a", "new\n")]));
}

#[test]
fn edit_runs_the_new_call_if_the_rules_let_it() {
    let edited = |call| {
        let (world, agent) = waiting();
        (resume(&agent, [Decision::Edit { edited_action: call }]), world)
    };
    let (progress, world) = edited(write("/ask/a", "theirs"));
    assert_eq!((errors(progress), world.get("/ask/a").unwrap()), (vec![None], "theirs".into()));
    let (progress, world) = edited(write("/free", "theirs"));
    assert_eq!((errors(progress), world.get("/free").unwrap()), (vec![None], "theirs".into()));
    let (progress, world) = edited(write("/no/a", ""));
    assert_eq!((errors(progress), world.get("/no/a")), (vec![Some(ErrorKind::Denied)], None));
    let (progress, world) = edited(write("/ask/b", ""));
    assert_eq!(
        (paused(progress).action_requests[0].guarded[0].as_str(), world.get("/ask/b")),
        ("/ask/b", None)
    );
    assert_eq!(paused(edited(delete("/ask/a")).0).action_requests[0].name, "delete");
}

#[test]
fn reject_and_respond_run_nothing() {
    for (decision, error, content) in [
        (
            json!({"type": "reject", "message": "not now"}),
            Some(ErrorKind::Rejected),
            "did not run: not now",
        ),
        (json!({"type": "reject"}), Some(ErrorKind::Rejected), "did not run"),
        (json!({"type": "respond", "message": "I did it myself"}), None, "I did it myself"),
    ] {
        let (world, agent) = waiting();
        let result = done(resume(&agent, [serde_json::from_value(decision).unwrap()])).remove(0);
        assert!(result.content.ends_with(content), "{result:?}");
        assert_eq!(
            (result.error.map(|error| error.kind()), world.get("/ask/a").unwrap()),
            (error, "old\n".into())
        );
    }
}

#[test]
fn an_answer_that_does_not_fit_leaves_the_request_pending() {
    let world = World::with(&[]);
    let agent = world
        .builder()
        .gate("write_file", Gate::Ask(vec![DecisionKind::Approve, DecisionKind::Edit]))
        .build()
        .unwrap();
    paused(run(&agent, [write("/a", "")]));
    let malformed = Decision::Edit { edited_action: ToolCall::new("write_file", json!({})) };
    for (thread, answer, cause) in [
        ("other", Answer::from([Decision::Approve]), "nothing pending"),
        (THREAD, Answer::from([]), "1 expected, 0 given"),
        (THREAD, Answer::from([Decision::Approve, Decision::Approve]), "1 expected, 2 given"),
        (THREAD, Answer::from([Decision::Reject { message: None }]), "only approve, edit"),
        (THREAD, Answer::from([malformed]), "missing field"),
        (
            THREAD,
            Answer { id: Some("stale".into()), decisions: vec![Decision::Approve] },
            "earlier question",
        ),
    ] {
        let error = block_on(agent.resume(thread, answer)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(world.get("/a"), None);
    assert_eq!(errors(resume(&agent, [Decision::Approve])), [None]);
}

#[test]
fn an_approval_that_carries_an_edit_is_no_decision() {
    let muddled = json!({"type": "approve", "edited_action": {"name": "ls", "args": {}}});
    assert!(serde_json::from_value::<Decision>(muddled).is_err());
}

#[test]
fn a_denied_or_hopeless_call_is_never_offered() {
    let agent = World::with(&[("/a", "x")])
        .builder()
        .gate("edit_file", true)
        .gate("write_file", true)
        .build()
        .unwrap();
    let results = errors(run(&agent, [write("/no/a", ""), edit("/a", "y", "z")]));
    assert_eq!(results, [Some(ErrorKind::Denied), Some(ErrorKind::NoMatch)]);
}

#[test]
fn the_view_holds_for_an_unreadable_file_that_a_person_may_let_change() {
    let world = World::with(&[("/key", "secret\n")]);
    let agent = world
        .under([Rule::deny([Read], ["/key"]), Rule::interrupt([Write], ["/key"])])
        .build()
        .unwrap();
    assert!(
        preview(&paused(run(&agent, [edit("/key", "secre t", "x")])), 0).contains("would fail")
    );
    assert!(!done(resume(&agent, [Decision::Approve]))[0].content.contains("secret"));
    assert!(
        preview(&paused(run(&agent, [edit("/key", "secret", "x")])), 0).contains("-secret\n+x\n")
    );
    assert_eq!(done(resume(&agent, [Decision::Approve]))[0].content, "Edited /key.");
}
