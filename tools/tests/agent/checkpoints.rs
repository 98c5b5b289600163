use std::{fs, os::unix::fs::PermissionsExt, sync::Barrier, thread};

use leashfs_backends::Disk;
use leashfs_tools::{Plan, Status};

use crate::{
    batches::{SendEmail, mail},
    *,
};

#[test]
fn no_silent_gaps_without_a_checkpointer() {
    let interrupting =
        Guard::new(State::new(), Policy::new([Rule::interrupt([Write], ["/a"]).unwrap()])).unwrap();
    let open = || Agent::builder(Guard::builder(State::new()));
    for (builder, cause) in [
        (Agent::builder(interrupting.clone()), "no checkpointer"),
        (Agent::builder(Guard::builder(interrupting)), "no checkpointer"),
        (open().gate("delete", true), "no checkpointer"),
        (open().gate("write", true).caller_holds_plans(), "did you mean `write_file`?"),
    ] {
        let error = builder.build().err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(open().gate("delete", false).build().is_ok());
}

#[test]
fn a_framework_can_hold_the_plan_itself() {
    let world = World::with(&[]);
    let agent = Agent::builder(Guard::builder(world.files.clone()))
        .gate("write_file", true)
        .caller_holds_plans()
        .build()
        .unwrap();
    let Ok(Progress::Paused(plan)) = block_on(agent.start([write("/a", "x")])) else { panic!() };
    let plan: Plan = serde_json::from_value(json!(plan)).unwrap();
    assert_eq!(errors(block_on(agent.apply(&plan, [Decision::Approve]))), [None]);
    assert_eq!(world.get("/a").unwrap(), "x");
}

#[test]
fn a_thread_holds_one_request_at_a_time() {
    let agent = World::with(&[]).agent();
    let first = paused(run(&agent, [write("/ask/a", "")]));
    assert_eq!(paused(run(&agent, [write("/ask/a", "")])), first);
    assert_eq!(run(&agent, [write("/ask/b", "")]).unwrap_err().kind(), ErrorKind::WrongThread);
    assert_eq!(errors(run(&agent, [write("/free", "")])), [None]);
}

#[test]
fn resumes_at_once_run_it_once() {
    let (folder, sent) = (tempfile::tempdir().unwrap(), SendEmail::default());
    let agent = || {
        let builder = World::with(&[]).builder().tool(sent.clone()).gate("send_email", true);
        builder.checkpointer(Checkpointer::in_folder(&folder).unwrap()).build().unwrap()
    };
    for round in 1..=10 {
        paused(run(&agent(), [mail("ops")]));
        let start = Barrier::new(4);
        let race = || {
            let agent = agent();
            start.wait();
            resume(&agent, [Decision::Approve]).is_ok()
        };
        let winners = thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(race)).map(|racer| racer.join().unwrap())
        });
        assert_eq!(
            (winners.iter().filter(|&&won| won).count(), sent.0.lock().unwrap().len()),
            (1, round)
        );
    }
}

#[test]
fn a_resume_that_died_is_reported_and_never_repeated() {
    let (world, sent) = (World::with(&[]), SendEmail::default());
    let agent = world.builder().tool(sent.clone()).build().unwrap();
    paused(run(&agent, [write("/ask/a", ""), mail("crash"), write("/b", "")]));
    let dies = async {
        while sent.0.lock().unwrap().is_empty() {
            futures_lite::future::yield_now().await;
        }
    };
    block_on(futures_lite::future::or(dies, async {
        drop(agent.resume(THREAD, [Decision::Approve]).await)
    }));

    let error = resume(&agent, [Decision::Approve]).unwrap_err().to_string();
    assert!(
        error.contains("(write_file: succeeded, send_email: unknown, write_file: not run)"),
        "{error}"
    );
    assert_eq!((sent.0.lock().unwrap().len(), world.get("/b")), (1, None));
    let pending = block_on(world.checkpointer.pending()).unwrap();
    assert_eq!(pending[0].as_ref().unwrap().status, Status::Resuming);
    block_on(world.checkpointer.forget(THREAD)).unwrap();
    paused(run(&agent, [write("/ask/c", "")]));
}

#[test]
fn a_durable_checkpoint_is_private_and_out_of_the_agents_reach() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("approvals");
    let builder =
        Agent::builder(Guard::builder(Disk::new(&root).unwrap())).gate("write_file", true);
    let agent = builder.checkpointer(Checkpointer::in_folder(&folder).unwrap()).build().unwrap();
    paused(run(&agent, [write("/a", "")]));
    let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    assert_eq!(
        [folder, file].map(|path| path.metadata().unwrap().permissions().mode() & 0o777),
        [0o700, 0o600]
    );
    assert_eq!(block_on(agent.guard().ls("/")).unwrap().items, []);
}

#[test]
fn format_version_1_opens_and_a_newer_one_is_refused() {
    let resumed = |stored: &str| {
        let (world, store) = (World::with(&[("/ask/a", "old\n"), ("/ask/d/b", "")]), State::new());
        block_on(
            store.write(
                &format!("/{}.json", leashfs_backends::Version::of(THREAD.as_bytes())),
                stored,
            ),
        )
        .unwrap();
        (
            resume(
                &world.builder().checkpointer(Checkpointer::on(store)).build().unwrap(),
                [Decision::Approve],
            ),
            world,
        )
    };
    let stored = include_str!("../fixtures/checkpoint-1.json");
    let (progress, world) = resumed(stored);
    assert_eq!(errors(progress), [Some(ErrorKind::Rejected), None, None]);
    assert_eq!(world.get("/ask/a").unwrap(), "new\n");
    assert!(
        resumed(&stored.replacen("\"version\": 1", "\"version\": 2", 1))
            .0
            .unwrap_err()
            .to_string()
            .contains("upgrade leashfs")
    );
}

#[test]
fn no_silent_gaps_an_unreadable_checkpoint_is_named_and_hides_no_other() {
    let store = Arc::new(State::new());
    let newer =
        include_str!("../fixtures/checkpoint-1.json").replace("\"version\": 1", "\"version\": 2");
    for (file, content) in [("/0.json", "{\"plan"), ("/1.json", &newer), ("/2.json/inside", "")] {
        block_on(store.write(file, content)).unwrap();
    }
    let checkpointer = Checkpointer::on(store);
    let agent = World::with(&[]).builder().checkpointer(checkpointer.clone()).build().unwrap();
    paused(run(&agent, [write("/ask/a", "")]));
    let pending = block_on(checkpointer.pending()).unwrap();
    let [Ok(sound), Err(torn), Err(newer), Err(no_file)] = &pending[..] else {
        panic!("{pending:?}")
    };
    assert_eq!(sound.thread, THREAD);
    for (error, name) in
        [(torn, "/0.json"), (newer, "/1.json of the thread `thread/1`"), (no_file, "/2.json")]
    {
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn an_answer_that_cannot_be_stored_leaves_the_request_pending() {
    let builder = World::with(&[]).builder().tool(SendEmail::default());
    let agent = builder.gate("send_email", true).build().unwrap();
    paused(run(&agent, [mail("ops")]));
    let nested = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let edited_action = ToolCall::new("send_email", nested);
    let error = resume(&agent, [Decision::Edit { edited_action }]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert_eq!(errors(resume(&agent, [Decision::Approve])), [None]);
}
