use std::sync::Mutex;

use leashfs_backends::{Disk, Moment, async_trait};
use leashfs_composite::Composite;
use leashfs_permissions::{Activity, Hook, HookResult};

use crate::*;

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

impl Recorder {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[async_trait]
impl Hook for Recorder {
    async fn before(&self, activity: &Activity) -> HookResult {
        let Activity { agent, operation, paths, content, .. } = activity;
        self.0.lock().unwrap().push(format!("{agent:?} {operation} {paths:?} {content:?}"));
        match content.as_deref() {
            Some(b"refuse") => Err("not that".into()),
            Some(b"panic") => panic!("a hook with a bug"),
            _ => Ok(()),
        }
    }

    async fn after(&self, _: &Activity, moment: Moment<'_>) -> HookResult {
        let told = if let Moment::Failed(error) = moment {
            format!("{:?}", error.kind())
        } else {
            format!("{moment:?}")
        };
        self.0.lock().unwrap().push(told);
        Ok(())
    }
}

#[test]
fn a_hook_runs_once_an_operation_and_sees_where_links_lead() {
    let (folder, seen) = (tempfile::tempdir().unwrap(), Recorder::default());
    std::os::unix::fs::symlink("d/real", folder.path().join("link")).unwrap();
    let guard = Guard::builder(Disk::new(&folder).unwrap()).hook(seen.clone()).build().unwrap();
    block_on(guard.write("/link", "x")).unwrap();
    block_on(guard.grep("x", "/d/real")).unwrap();
    let expected = [
        r#"None write_file ["/link", "/d/real"] Some(b"x")"#,
        "Done",
        r#"None grep ["/d/real"] None"#,
        "Done",
    ];
    assert_eq!(seen.take(), expected);
}

#[test]
fn a_hook_that_refuses_or_fails_stops_the_call() {
    let (world, seen) = (World::with(&[]), Recorder::default());
    let guard = Guard::builder(world.files.clone()).hook(seen.clone()).build().unwrap();
    for (content, cause) in [("refuse", "not that"), ("panic", "panicked")] {
        assert!(block_on(guard.write("/a", content)).unwrap_err().to_string().contains(cause));
        assert_eq!((seen.take().pop().unwrap(), world.get("/a")), ("Denied".into(), None));
    }
}

#[test]
fn a_paused_call_is_shown_to_hooks_once_when_it_runs() {
    let seen = Recorder::default();
    let parent =
        Agent::builder(Guard::builder(State::new()).hook(seen.clone())).gate("write_file", true);
    let child = parent
        .checkpointer(Checkpointer::in_memory())
        .build()
        .unwrap()
        .subagent("child")
        .rules(Policy::default());
    let child = child.build().unwrap();
    paused(run(&child, [write("/a", "x")]));
    done(resume(&child, [Decision::Approve]));
    assert_eq!(
        seen.take(),
        [
            "ApprovalRequired",
            r#"Decided("approve")"#,
            r#"Some("child") write_file ["/a"] Some(b"x")"#,
            "Done"
        ]
    );
}

#[test]
fn a_mounted_guards_hooks_see_what_reaches_it() {
    let seen = Recorder::default();
    let mounted = Guard::builder(State::new()).hook(seen.clone()).build().unwrap();
    let fs = Composite::new().mount("/", State::new()).unwrap().mount("/m", mounted).unwrap();
    block_on(fs.write("/elsewhere", "refuse")).unwrap();
    block_on(fs.write("/m/a", "refuse")).unwrap_err();
    block_on(fs.glob("*", "/")).unwrap();
    assert_eq!(
        seen.take(),
        [r#"None write_file ["/a"] Some(b"refuse")"#, "Denied", r#"None glob ["/"] None"#, "Done"]
    );
}

#[test]
fn a_hook_can_refuse_a_gated_call_whose_failure_would_quote_the_file() {
    let world = World::with(&[("/a", "token = 1234\n")]);
    let guard = Guard::builder(world.files.clone()).hook(Recorder::default());
    let agent = Agent::builder(guard).gate("edit_file", true).caller_holds_plans().build().unwrap();
    let results = errors(block_on(agent.start([edit("/a", "token = 1235", "refuse")])));
    assert_eq!(results, [Some(ErrorKind::Denied)]);
}

#[test]
fn a_hook_hears_that_a_call_could_not_wait() {
    let seen = Recorder::default();
    let builder = Agent::builder(Guard::builder(State::new()).hook(seen.clone()));
    let agent = builder.gate("write_file", true).checkpointer(Checkpointer::in_memory());
    let agent = agent.build().unwrap();
    paused(run(&agent, [write("/a", "")]));
    run(&agent, [write("/b", "")]).unwrap_err();
    assert_eq!(seen.take(), ["ApprovalRequired", "ApprovalRequired", "WrongThread"]);
}
