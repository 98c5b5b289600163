use std::sync::Mutex;

use leashfs_backends::{Call, Filesystem, async_trait, ops::WriteFile};
use leashfs_tools::{Definition, Tool};

use crate::*;

#[test]
fn nothing_in_a_paused_batch_runs_before_the_resume() {
    let world = World::with(&[]);
    let agent = world.agent();
    let interrupt = paused(run(
        &agent,
        [write("/free", "1"), write("/no/a", ""), write("/ask/a", "2"), read("/ask/a")],
    ));
    assert_eq!((interrupt.action_requests.len(), world.get("/free")), (1, None));
    assert_eq!(
        errors(resume(&agent, [Decision::Approve])),
        [None, Some(ErrorKind::Denied), None, None]
    );
}

#[test]
fn its_own_changes_void_no_approval() {
    let world = World::with(&[("/ask/old", "")]);
    let agent = world.builder().gate("read_file", true).build().unwrap();
    let calls = [
        write("/ask/d/a", "one\n"),
        edit("/ask/d/a", "one", "two"),
        read("/ask/d/a"),
        delete("/ask/d/a"),
        write("/ask/d/b", ""),
        delete("/ask"),
        write("/ask/old", "last"),
    ];
    let interrupt = paused(run(&agent, calls));
    assert!(preview(&interrupt, 1).ends_with("-one\n+two\n"));
    assert_eq!(preview(&interrupt, 5), "/ask/\n/ask/d/\n/ask/d/b\n/ask/old\n");
    let results = done(resume(&agent, vec![Decision::Approve; 7]));
    assert!(
        results.iter().all(|result| result.error.is_none()) && results[2].content.contains("two"),
        "{results:#?}"
    );
    assert_eq!((world.get("/ask/d/b"), world.get("/ask/old")), (None, Some("last".into())));
}

#[test]
fn nor_does_a_directory_that_it_made_and_emptied() {
    let world = World::with(&[]);
    let agent = world.agent();
    paused(run(&agent, [write("/ask/d/a", ""), delete("/ask/d/a"), delete("/ask")]));
    assert_eq!(errors(resume(&agent, vec![Decision::Approve; 3])), [None; 3]);
}

#[test]
fn a_diff_that_built_on_a_rejected_call_is_shown_anew() {
    for first in [delete("/ask/a"), write("/ask/a", "draft\n")] {
        let world = World::with(&[("/ask/a", "precious\n")]);
        let agent = world.agent();
        let shown = paused(run(&agent, [first, write("/ask/a", "new\n"), write("/ask/b", "")]));
        assert!(!preview(&shown, 1).contains("precious"));
        let answer = [Decision::Reject { message: None }, Decision::Approve, Decision::Approve];
        let again = paused(resume(&agent, answer));
        assert!(again.action_requests.len() == 1 && preview(&again, 0).contains("-precious"));
        assert_eq!(world.get("/ask/a").unwrap(), "precious\n");
    }
}

#[test]
fn an_edit_of_a_directory_that_the_batch_makes_is_not_shown_as_a_delete() {
    let agent = World::with(&[]).builder().gate("edit_file", true).build().unwrap();
    let results = errors(run(&agent, [write("/d/a", ""), edit("/d", "a", "b")]));
    assert_eq!(results, [None, Some(ErrorKind::IsADirectory)]);
}

#[test]
fn no_silent_gaps_when_a_batch_has_begun_and_cannot_pause() {
    let world = World::with(&[]);
    let agent = world.under([Rule::interrupt([Read], ["/priv"])]).build().unwrap();
    paused(run(&agent, [read("/priv/a")]));
    let search = ToolCall::new("grep", json!({"pattern": "hit"}));
    let results = errors(run(&agent, [write("/priv/b", "hit"), search]));
    assert_eq!(results, [None, Some(ErrorKind::WrongThread)]);
}

#[test]
fn only_what_changed_is_asked_again_and_nothing_runs_until_then() {
    let world = World::with(&[]);
    let agent = world.agent();
    paused(run(&agent, [write("/ask/a", ""), write("/ask/b", "")]));
    world.put("/ask/b", "theirs");
    let again = paused(resume(&agent, [Decision::Approve, Decision::Approve]));
    assert_eq!((again.action_requests.len(), world.get("/ask/a")), (1, None));
    assert_eq!(errors(resume(&agent, [Decision::Approve])), [None, None]);
}

#[derive(Default, Clone)]
pub struct SendEmail(pub Arc<Mutex<Vec<String>>>);

/// Send a mail.
#[derive(schemars::JsonSchema, serde::Deserialize)]
struct Mail {
    to: String,
}

#[async_trait]
impl Tool for SendEmail {
    fn definition(&self) -> Definition {
        Definition::of::<Mail>("send_email")
    }

    async fn run(
        &self,
        arguments: &serde_json::Value,
        _: &dyn Filesystem,
        _: &Call,
    ) -> Result<String> {
        let Mail { to } = serde_json::from_value(arguments.clone()).unwrap();
        self.0.lock().unwrap().push(to.clone());
        if to == "crash" { std::future::pending().await } else { Ok("Sent.".into()) }
    }
}

pub fn mail(to: &str) -> ToolCall {
    ToolCall::new("send_email", json!({"to": to}))
}

#[test]
fn a_frameworks_own_tool_is_gated_the_same_way() {
    let sent = SendEmail::default();
    let agent =
        World::with(&[]).builder().tool(sent.clone()).gate("send_email", true).build().unwrap();
    assert_eq!(agent.definitions().last().unwrap().description, "Send a mail.");
    assert_eq!(paused(run(&agent, [mail("all")])).action_requests[0].rule, "interrupt_on");
    assert_eq!(
        done(resume(&agent, [Decision::Edit { edited_action: mail("ops") }]))[0].content,
        "Sent."
    );
    assert_eq!(*sent.0.lock().unwrap(), ["ops"]);
}

struct Scribble;

#[async_trait]
impl Tool for Scribble {
    fn definition(&self) -> Definition {
        Definition::of::<Mail>("scribble")
    }

    async fn run(&self, _: &serde_json::Value, fs: &dyn Filesystem, call: &Call) -> Result<String> {
        WriteFile::new("/ask/a".parse()?, "unseen").run(fs, call).await.map(|_| "Done.".into())
    }
}

#[test]
fn a_frameworks_own_tool_borrows_no_approval_from_its_batch() {
    let world = World::with(&[]);
    let agent = world.builder().tool(Scribble).gate("scribble", true).build().unwrap();
    paused(run(&agent, [write("/ask/a", "seen"), ToolCall::new("scribble", json!({}))]));
    assert_eq!(errors(resume(&agent, vec![Decision::Approve; 2])), [None, Some(ErrorKind::Denied)]);
    assert_eq!(world.get("/ask/a").unwrap(), "seen");
}
