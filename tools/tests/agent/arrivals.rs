//! Approvals of mkdir, copy and move.

use leashfs_tools::Gate;

use super::*;

fn carry(tool: &str, source: &str, destination: &str) -> ToolCall {
    ToolCall::new(tool, json!({"source": source, "destination": destination, "overwrite": true}))
}

#[test]
fn a_move_shows_each_entry_and_asks_again_if_one_changes() {
    let world = World::with(&[("/d/a", "1"), ("/d/b", "2")]);
    let agent = world.agent();
    let asked = paused(run(&agent, [carry("move", "/d", "/ask/d")]));
    assert_eq!(preview(&asked, 0), "/d -> /ask/d/\n/d/a -> /ask/d/a\n/d/b -> /ask/d/b\n");
    world.put("/d/a", "changed");
    paused(resume(&agent, [Decision::Approve]));
    assert_eq!(errors(resume(&agent, [Decision::Approve])), [None]);
    assert_eq!((world.get("/ask/d/a").unwrap().as_str(), world.get("/d/a")), ("changed", None));
}

#[test]
fn a_copy_of_a_file_shows_its_diff_and_holds_to_both_ends() {
    let world = World::with(&[("/new", "new\n"), ("/ask/f", "old\n")]);
    let agent = world.agent();
    assert!(
        preview(&paused(run(&agent, [carry("copy", "/new", "/ask/f")])), 0)
            .ends_with("-old\n+new\n")
    );
    for (path, diff) in [("/new", "-old\n+other\n"), ("/ask/f", "would stay the same")] {
        world.put(path, "other\n");
        assert!(preview(&paused(resume(&agent, [Decision::Approve])), 0).contains(diff));
    }
}

#[test]
fn one_question_covers_both_ends_and_a_denied_end_asks_none() {
    let world = World::with(&[("/peek/f", "text")]);
    let rules = [
        Rule::deny([Write], ["/no"]),
        Rule::interrupt([Read], ["/peek"]),
        Rule::interrupt([Write], ["/ask"]),
    ];
    let agent = world.under(rules).build().unwrap();
    for (tool, destination) in [("copy", "/ask/1"), ("move", "/ask/2")] {
        assert_eq!(
            errors(run(&agent, [carry(tool, "/peek/f", "/no/f")])),
            [Some(ErrorKind::Denied)]
        );
        let asked = paused(run(&agent, [carry(tool, "/peek/f", destination)]));
        assert_eq!(
            Vec::from_iter(asked.action_requests[0].guarded.iter().map(|it| it.as_str())),
            [destination, "/peek/f"]
        );
        assert_eq!(errors(resume(&agent, [Decision::Approve])), [None]);
    }
}

#[test]
fn a_batch_can_carry_what_it_has_written() {
    let world = World::with(&[("/old", "a")]);
    let agent = world.agent();
    let batch = [
        write("/draft", "text"),
        edit("/old", "a", "b"),
        carry("copy", "/draft", "/ask/copy"),
        carry("move", "/draft", "/ask/moved"),
        carry("move", "/old", "/ask/old"),
        edit("/ask/moved", "text", "final"),
    ];
    assert_eq!(paused(run(&agent, batch)).action_requests.len(), 4);
    assert_eq!(world.get("/draft"), None);
    assert_eq!(errors(resume(&agent, vec![Decision::Approve; 4])), [None; 6]);
    assert_eq!(
        ["/ask/copy", "/ask/moved", "/ask/old"].map(|it| world.get(it).unwrap()),
        ["text", "final", "b"]
    );
}

#[test]
fn no_tool_is_a_way_round_the_gate_of_another() {
    let edits = json!({"file_path": "/f", "edits": [{"old_string": "a", "new_string": "b"}]});
    for (gated, call) in [
        ("edit_file", ToolCall::new("multi_edit", edits)),
        ("write_file", ToolCall::new("mkdir", json!({"path": "/d"}))),
        ("write_file", carry("copy", "/f", "/g")),
        ("write_file", carry("move", "/f", "/g")),
        ("delete", carry("move", "/f", "/g")),
    ] {
        let world = World::with(&[("/f", "a")]);
        let builder = || world.builder().gate(gated, true);
        paused(run(&builder().build().unwrap(), [call.clone()]));
        let opened = builder().gate(&call.name, Gate::Open).build().unwrap();
        assert_eq!(errors(run(&opened, [call])), [None]);
    }
}
