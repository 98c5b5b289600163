//! The protocol between a walk and its [`Visitor`].

use std::sync::{Arc, mpsc};

use super::{
    Fs,
    expect::{Checked, fails, same},
    plant,
};
use crate::{Call, Error, ErrorKind::*, Found, Kind, Operations, Result, VPath, Visitor, Want};

/// Something that a visitor was told, in the directory that it visits.
type Event = (VPath, String);

/// Enters every directory but `/z`, and wants something different of each planted file.
#[derive(Clone)]
struct Recorder {
    dir: VPath,
    events: mpsc::Sender<Event>,
    /// Cancelled on meeting the directory `c`.
    cancels: Option<Call>,
}

impl Recorder {
    fn note(&self, event: impl Into<String>) {
        _ = self.events.send((self.dir.clone(), event.into()));
    }
}

impl Visitor for Recorder {
    fn begin(&self) -> bool {
        self.note("begin");
        true
    }

    fn wants_ignore_file(&self) -> bool {
        self.dir.as_str() != "/a"
    }

    fn take_ignore_file(&self, bytes: &[u8]) {
        self.note(format!("ignore {}", bytes.escape_ascii()));
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        self.note("want");
        self.cancels.iter().filter(|_| name == "c").for_each(Call::cancel);
        match (name, kind) {
            ("z", Kind::Directory) => Want::Name,
            (_, Kind::Directory) => {
                Want::Enter(Arc::new(Self { dir: self.dir.child(name), ..self.clone() }))
            }
            ("a.txt", _) => Want::Mention,
            ("two.txt", _) => Want::Details,
            ("deep.md" | "last.md", _) => Want::Bytes,
            _ => Want::Nothing,
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        let found = match found {
            Found::Mention => "mention".into(),
            Found::Entry(metadata) => format!("{:?} {:?}", metadata.kind, metadata.size),
            Found::Bytes(file) => std::io::read_to_string(file).unwrap_or_else(|e| e.to_string()),
        };
        self.note(format!("take {name}: {found}"));
    }

    fn miss(&self, name: &str, error: Error) {
        self.note(format!("miss {name}: {error}"));
    }
}

async fn record(fs: &Fs, dir: &str, cancel: bool) -> Result<(Result<()>, Vec<Event>)> {
    let (call, dir, (events, told)) = (Call::new(), VPath::parse(dir)?, mpsc::channel());
    let recorder = Recorder { dir: dir.clone(), events, cancels: cancel.then(|| call.clone()) };
    let walked = fs.walk(&call, &dir, Arc::new(recorder)).await;
    Ok((walked, told.try_iter().collect()))
}

fn in_directory(events: &[Event], dir: &str) -> Vec<String> {
    events.iter().filter(|(at, _)| at.as_str() == dir).map(|(_, event)| event.clone()).collect()
}

pub async fn gets_what_it_wants_and_no_more(fs: Fs) -> Checked {
    plant(&fs).await?;
    let (walked, mut events) = record(&fs, "/", false).await?;
    walked?;
    events.retain(|(_, event)| event != "want" && event != "begin");
    events.sort();
    let expected = [
        "/ take a.txt: mention",
        "/ take z: Directory None",
        "/a/b take two.txt: File Some(4)",
        "/a/b/c take deep.md: hit\nmiss\nhit again\n",
    ];
    let events = Vec::from_iter(events.iter().map(|(dir, event)| format!("{dir} {event}")));
    same("what the visitor got", events, expected)
}

pub async fn begins_and_gets_the_ignore_file_first(fs: Fs) -> Checked {
    plant(&fs).await?;
    for path in ["/.gitignore", "/a/.gitignore", "/a/b/.gitignore", "/a/b/c/.gitignore/f"] {
        fs.write(path, path).await?;
    }
    let (walked, events) = record(&fs, "/", false).await?;
    walked?;
    for (dir, expected) in [
        ("/", &["begin", "ignore /.gitignore", "want"][..]),
        ("/a", &["begin", "want"]),
        ("/a/b", &["begin", "ignore /a/b/.gitignore", "want"]),
        ("/a/b/c", &["begin", "want"]),
    ] {
        let mut steps = in_directory(&events, dir);
        steps.retain(|event| !event.starts_with("take"));
        steps.dedup();
        same(&format!("the steps in {dir}"), steps, expected)?;
    }
    Ok(())
}

pub async fn is_not_begun_where_there_is_no_directory(fs: Fs) -> Checked {
    plant(&fs).await?;
    for (path, kind) in [("/a/b/none", NotFound), ("/a/b/two.txt", NotADirectory)] {
        let (walked, events) = record(&fs, path, false).await?;
        fails(&format!("walk {path}"), walked, kind)?;
        same("what the visitor was told", events, [] as [Event; 0])?;
    }
    Ok(())
}

pub async fn stops_when_cancelled(fs: Fs) -> Checked {
    plant(&fs).await?;
    let (walked, events) = record(&fs, "/", true).await?;
    fails("a walk that was cancelled midway", walked, Cancelled)?;
    let taken = in_directory(&events, "/a/b/c").into_iter().find(|event| event.starts_with("take"));
    same("what was read after that", taken, None)
}
