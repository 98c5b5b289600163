//! `write_file` and a file that has changed since the thread read it.

use super::*;

const STALE: [Option<ErrorKind>; 1] = [Some(ErrorKind::Changed)];

#[test]
fn a_write_never_undoes_a_change_that_the_thread_has_not_seen() {
    for size in [3, 2 << 20] {
        let world = World::with(&[("/f", &"a".repeat(size))]);
        let agent = world.agent();
        done(run(&agent, [read("/f")]));
        world.put("/f", &("b".repeat(size - 1) + "!"));
        assert!(done(run(&agent, [write("/f", "mine")]))[0].content.contains("read it again"));
        // An edit keeps the other change, and does not show it either.
        assert_eq!(errors(run(&agent, [edit("/f", "!", "?")])), [None]);
        assert_eq!(errors(run(&agent, [write("/f", "mine")])), STALE);
        assert_eq!(
            errors(run(&agent, [read("/f"), edit("/f", "?", "!"), write("/f", "mine")])),
            [None; 3]
        );
        world.put("/f", "them");
        assert_eq!(errors(run(&agent, [write("/f", "mine")])), STALE);
    }
}

#[test]
fn a_threads_own_changes_and_an_unread_file_are_no_obstacle() {
    let world = World::with(&[("/f", "a"), ("/g", "b")]);
    let replace =
        ToolCall::new("move", json!({"source": "/g", "destination": "/f", "overwrite": true}));
    let batch = [
        write("/g", "c"),
        read("/f"),
        write("/f", "1"),
        write("/f", "2"),
        replace,
        write("/f", "3"),
    ];
    assert_eq!(errors(run(&world.agent(), batch)), [None; 6]);
}

#[test]
fn each_thread_and_each_subagent_is_someone_else() {
    let world = World::with(&[("/f", "a")]);
    let agent = world.agent();
    for (other, thread) in
        [(agent.clone(), "other"), (agent.subagent("helper").build().unwrap(), THREAD)]
    {
        done(run(&agent, [read("/f")]));
        assert_eq!(
            errors(block_on(other.run(thread, [read("/f"), write("/f", thread)]))),
            [None; 2]
        );
        assert_eq!(errors(run(&agent, [write("/f", "mine")])), STALE);
    }
}

#[test]
fn nobody_is_asked_about_a_stale_write_and_the_memory_can_outlive_the_agent() {
    let world = World::with(&[("/ask/f", "a")]);
    let agent = || world.builder().remember_reads_in(&world.checkpointer).build().unwrap();
    done(run(&agent(), [read("/ask/f")]));
    world.put("/ask/f", "b");
    assert_eq!(errors(run(&agent(), [write("/ask/f", "mine")])), STALE);
    assert_eq!(block_on(world.checkpointer.pending()).unwrap(), []);
}

#[test]
fn a_file_whose_reading_was_approved_is_protected_without_another_question() {
    let world = World::with(&[("/f", "a")]);
    let agent = world.under([Rule::interrupt([Read], ["/f"])]).build().unwrap();
    paused(run(&agent, [read("/f"), write("/f", "1"), write("/f", "22")]));
    assert_eq!(errors(resume(&agent, [Decision::Approve])), [None; 3]);
    world.put("/f", "theirs");
    assert_eq!(errors(run(&agent, [write("/f", "mine")])), STALE);
}

#[test]
fn the_rules_judge_a_write_after_a_read_as_a_write() {
    let world = World::with(&[("/f", "a")]);
    let under = |rule| world.under([rule]).remember_reads_in(&world.checkpointer).build().unwrap();
    let results = done(run(&under(Rule::deny([Write], ["/f"])), [read("/f"), write("/f", "b")]));
    assert!(results[1].content.contains("writing is denied"), "{results:#?}");
    assert_eq!(errors(run(&under(Rule::deny([Read], ["/f"])), [write("/f", "b")])), [None]);
    assert_eq!(world.get("/f").unwrap(), "b");
}
