use std::sync::Mutex;

use leashfs_backends::async_trait;
use leashfs_permissions::{Activity, Hook, HookResult};
use leashfs_tools::{Conversation, Image, Outcome, Question, Turn};

use crate::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

#[track_caller]
fn waits(turn: Result<Turn>) -> Question {
    let Ok(Turn::Waits(question)) = turn else { panic!("did not pause: {turn:#?}") };
    *question
}

#[track_caller]
fn result(turn: Result<Turn>) -> ToolResult {
    let Ok(Turn::Done(result)) = turn else { panic!("did not finish: {turn:#?}") };
    *result
}

#[test]
fn many_calls_wait_at_once_and_a_repeated_one_waits_once() {
    let world = World::with(&[]);
    let talk = Conversation::new(world.agent(), THREAD);
    let [a, b, again] = ["a", "b", "a"]
        .map(|name| waits(block_on(talk.call(write(&format!("/ask/{name}"), name)))));
    assert_eq!(a, again);
    assert_eq!(block_on(world.checkpointer.pending()).unwrap().len(), 2);

    result(block_on(talk.answer(&b, [Decision::Approve])));
    assert_eq!((world.get("/ask/a"), world.get("/ask/b")), (None, Some("b".into())));
    assert!(block_on(talk.unanswered(&a, "so")).to_string().contains("stays pending"));

    done(block_on(world.agent().resume(&a.thread, [Decision::Approve])));
    let told = block_on(talk.unanswered(&a, "so")).to_string();
    assert!(told.contains("elsewhere (write_file: succeeded)"), "{told}");
}

#[test]
fn an_answer_does_not_land_on_the_same_question_asked_anew() {
    let world = World::with(&[]);
    let talk = Conversation::new(world.agent(), THREAD);
    let first = waits(block_on(talk.call(write("/ask/a", "a"))));
    result(block_on(talk.answer(&first, [Decision::Reject { message: None }])));
    assert_eq!(waits(block_on(talk.call(write("/ask/a", "a")))).thread, first.thread);
    assert!(block_on(talk.answer(&first, [Decision::Approve])).is_err());
    assert_eq!(world.get("/ask/a"), None);
}

#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Heard {
    async fn before(&self, activity: &Activity) -> HookResult {
        self.0.lock().unwrap().push(activity.operation.clone());
        Ok(())
    }
}

#[test]
fn an_image_is_one_bounded_read_behind_the_rules() {
    let (files, heard) = (State::new(), Heard::default());
    for path in ["/no/a.png", "/ask/unnamed"] {
        block_on(files.write(path, PNG)).unwrap();
    }
    for (path, size) in [("/fits.png", Image::MAX_BYTES), ("/huge.png", Image::MAX_BYTES + 1)] {
        block_on(files.write(path, [PNG, &vec![0; size as usize - PNG.len()]].concat())).unwrap();
    }
    let rules = [Rule::deny([Read], ["/no"]).unwrap(), Rule::interrupt([Read], ["/ask"]).unwrap()];
    let guard = Guard::builder(files).policy(Policy::new(rules)).hook(heard.clone());
    let agent = Agent::builder(guard).show_images().checkpointer(Checkpointer::in_memory());
    let talk = Conversation::new(agent.build().unwrap(), THREAD);

    let question = waits(block_on(talk.call(read("/ask/unnamed"))));
    let shown = result(block_on(talk.answer(&question, [Decision::Approve])));
    let base64 = "iVBORw0KGgoAAAANSUhEUg==".into();
    assert_eq!(
        shown.outcome,
        Some(Outcome::Image(Image { media_type: "image/png", size: 16, base64 }))
    );
    assert_eq!(*heard.0.lock().unwrap(), ["read_file"]);

    let error = |path| result(block_on(talk.call(read(path)))).error.map(|error| error.kind());
    assert_eq!(
        ["/no/a.png", "/fits.png", "/huge.png"].map(error),
        [Some(ErrorKind::Denied), None, Some(ErrorKind::TooLarge)]
    );
}
