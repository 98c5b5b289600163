//! A change's own conditions, on which the guard depends, and changes that meet.

use std::sync::mpsc;

use futures_lite::{
    FutureExt,
    future::{self, Boxed},
};

use super::{
    Fs,
    expect::{Checked, fails, holds, same},
    is_as_planted, plant,
};
use crate::{
    Affected, Call, Change, Check, Error,
    ErrorKind::*,
    Kind, Operations, Put, Result, VPath,
    ops::{Expect, WriteFile},
};

const RIVALS: usize = 16;

pub fn refuse<T>() -> Result<T> {
    Err(Error::new(Denied, "the suite refuses"))
}

pub async fn a_put_is_asked_and_obeyed(fs: Fs) -> Checked {
    let path = "/a/b/new/f".parse()?;
    for (reads, expected) in [(true, "none"), (true, "none+"), (false, "some")] {
        let put = Put::new(reads, move |before| {
            Ok(match before.file {
                None => "none".into(),
                Some(old) if reads => [old, b"+"].concat().into(),
                Some(_) => "some".into(),
            })
        });
        fs.apply(&Call::new(), &path, Change::Put(put)).await?;
        holds(&fs, path.as_str(), expected).await?;
    }
    Ok(())
}

pub async fn a_refused_put_changes_nothing(fs: Fs) -> Checked {
    plant(&fs).await?;
    for path in ["/a/b/two.txt", "/a/b/f", "/a/b/new/f"] {
        for reads in [false, true] {
            let change = Change::Put(Put::new(reads, |_| refuse()));
            fails("a refused put", fs.apply(&Call::new(), &path.parse()?, change).await, Denied)?;
        }
    }
    fails("ls the parent of a refused file", fs.ls("/a/b/new").await, NotFound)?;
    is_as_planted(&fs).await
}

pub async fn a_check_sees_every_entry_in_path_order(fs: Fs) -> Checked {
    use Kind::{Directory, File};
    for name in ["x.y", "x/f", "empty/gone", ".git/HEAD", ".gitignore"] {
        fs.write(&format!("/a/b/d/{name}"), "x*\n").await?;
    }
    let tree = [
        ("/", Directory),
        ("/.git", Directory),
        ("/.git/HEAD", File),
        ("/.gitignore", File),
        ("/empty", Directory),
        ("/x", Directory),
        ("/x/f", File),
        ("/x.y", File),
    ];
    for (path, entries) in [("/a/b/d/empty/gone", &[("/", File)][..]), ("/a/b/d", &tree)] {
        let (sender, seen) = mpsc::channel();
        let check = Check::new(move |entries| {
            let told = |Affected { path, metadata }: &Affected| {
                (path.clone(), metadata.kind, metadata.size.is_some())
            };
            sender.send(entries.iter().map(told).collect()).or_else(|_| refuse())
        });
        fs.apply(&Call::new(), &path.parse()?, Change::Remove(check)).await?;
        let expected = entries.iter().map(|&(at, kind)| Ok((at.parse()?, kind, kind == File)));
        let expected = expected.collect::<Result<Vec<_>>>()?;
        same("what the check last saw", seen.try_iter().last(), Some(expected))?;
        fails("read what was removed", fs.read(path).await, NotFound)?;
    }
    Ok(())
}

pub async fn a_refused_check_removes_nothing(fs: Fs) -> Checked {
    plant(&fs).await?;
    for path in ["/a/b/two.txt", "/a/b/c", "/z"] {
        let change = Change::Remove(Check::new(|_| refuse()));
        fails("a refused removal", fs.apply(&Call::new(), &path.parse()?, change).await, Denied)?;
    }
    is_as_planted(&fs).await
}

pub async fn concurrent_edits_all_land(fs: Fs) -> Checked {
    let lines = |word| String::from_iter((0..RIVALS).map(|n| format!("<{n}> {word}\n")));
    fs.write("/a/b/f", lines("old")).await?;
    let edit = |n| {
        let fs = fs.clone();
        async move { fs.edit("/a/b/f", &format!("<{n}> old"), &format!("<{n}> new")).await }
    };
    for edited in together(edit).await {
        edited?;
    }
    holds(&fs, "/a/b/f", lines("new")).await
}

pub async fn one_of_several_creations_wins(fs: Fs) -> Checked {
    let path = VPath::parse("/a/b/new/f")?;
    let create = |n: usize| {
        let (fs, write) = (fs.clone(), WriteFile::new(path.clone(), n.to_string()));
        async move { WriteFile { expect: Expect::Absent, ..write }.run(&fs, &Call::new()).await }
    };
    let mut winners = Vec::new();
    for (n, created) in together(create).await.into_iter().enumerate() {
        match created {
            Ok(_) => winners.push(n.to_string()),
            lost => _ = fails("a later creation", lost, AlreadyExists)?,
        }
    }
    same("the creations that succeed", winners.len(), 1)?;
    holds(&fs, path.as_str(), winners.concat()).await
}

/// Polls the rivals in turn, so that they interleave wherever the filesystem waits.
pub fn together<T, F>(rival: impl Fn(usize) -> F) -> Boxed<Vec<T>>
where
    T: Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    (0..RIVALS).map(rival).fold(async { Vec::new() }.boxed(), |earlier, next| {
        Box::pin(async {
            let (mut all, last) = future::zip(earlier, next).await;
            all.push(last);
            all
        })
    })
}
