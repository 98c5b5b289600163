use leashfs_tools::InterruptOn;

use crate::*;

const DENIED: Option<ErrorKind> = Some(ErrorKind::Denied);

fn parent(world: &World) -> Agent {
    world.builder().gate("delete", true).build().unwrap()
}

#[test]
fn a_subagent_inherits_backends_rules_and_gates() {
    let world = World::with(&[]);
    let child = parent(&world).subagent("child").build().unwrap();
    assert_eq!(errors(run(&child, [write("/a", "x"), write("/no/a", "")])), [None, DENIED]);
    assert_eq!(world.get("/a").unwrap(), "x");
    paused(run(&child, [delete("/a")]));
}

#[test]
fn its_own_replace_them_even_when_empty() {
    let child = parent(&World::with(&[]))
        .subagent("child")
        .rules(Policy::default())
        .interrupt_on(InterruptOn::new());
    assert_eq!(
        errors(run(
            &child.build().unwrap(),
            [write("/no/a", ""), write("/ask/a", ""), delete("/no")]
        )),
        [None; 3]
    );
}

#[test]
fn narrowed_rules_must_both_agree() {
    let own = Policy::new([
        Rule::allow([Write], ["/no/**", "/a"]).unwrap(),
        Rule::deny([Write], ["/**"]).unwrap(),
    ]);
    let child = parent(&World::with(&[])).subagent("child").narrow(own).build().unwrap();
    assert_eq!(
        errors(run(&child, [write("/no/a", ""), write("/b", ""), write("/a", "")])),
        [DENIED, DENIED, None]
    );
}

#[test]
fn only_the_agent_that_paused_can_resume() {
    let parent = parent(&World::with(&[]));
    let child = parent.subagent("child").build().unwrap();
    paused(run(&child, [write("/ask/a", "")]));
    assert!(resume(&parent, [Decision::Approve]).unwrap_err().to_string().contains("`child`"));
    assert_eq!(errors(resume(&child, [Decision::Approve])), [None]);
}
