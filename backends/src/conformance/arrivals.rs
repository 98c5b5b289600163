//! mkdir, copy and move, within a mount and between mounts.

use std::sync::mpsc;

use bytes::Bytes;

use super::{
    Fs,
    changes::{refuse, together},
    expect::{Checked, fails, holds, paths, same},
    is_as_planted, plant,
};
use crate::{
    Affected, Call, Change, Consent, Create,
    ErrorKind::*,
    Kind, Metadata, Operations, Rename, VPath,
    ops::{self, Move},
};

pub async fn a_consent_sees_the_tree_and_the_occupant_and_is_obeyed(fs: Fs) -> Checked {
    plant(&fs).await?;
    let (sender, seen) = mpsc::channel();
    let consent = Consent::new(move |entries, occupant| {
        let paths = Vec::from_iter(entries.iter().map(|entry| entry.path.to_string()));
        _ = sender.send((paths.join(" "), occupant.and_then(|it| it.size)));
        refuse()
    });
    for (from, to, entries, size) in [
        ("/a/b/c", "/a/b/new/d", "/ /deep.md", None),
        ("/a/b/c", "/z/new/d", "/ /deep.md", None),
        ("/a/b/c/deep.md", "/a/b/two.txt", "/", Some(4)),
    ] {
        let rename = Rename { to: to.parse()?, call: Call::new(), consent: consent.clone() };
        let moved = fs.apply(&Call::new(), &from.parse()?, Change::Rename(rename)).await;
        fails("a refused rename", moved, Denied)?;
        same("what the consent saw", seen.try_iter().last(), Some((entries.into(), size)))?;
    }
    for (path, size) in [("/a/b/new/f", None), ("/a/b/two.txt", Some(4))] {
        let file = Affected { path: VPath::root(), metadata: Metadata::file(0, None) };
        let create = Create { entries: [(file, Bytes::new())].into(), consent: consent.clone() };
        let created = fs.apply(&Call::new(), &path.parse()?, Change::Create(create)).await;
        fails("a refused creation", created, Denied)?;
        same("what the consent saw", seen.try_iter().last(), Some(("/".into(), size)))?;
    }
    fails("ls the parent of what was refused", fs.ls("/a/b/new").await, NotFound)?;
    is_as_planted(&fs).await
}

pub async fn mkdir_makes_parents_and_accepts_a_directory(fs: Fs) -> Checked {
    plant(&fs).await?;
    for (path, created) in [("/a/b/x/y", true), ("/a/b/x/y", false), ("/a/b", false), ("/", false)]
    {
        same(path, fs.mkdir(path).await?.created, created)?;
    }
    same("the new directory", fs.ls("/a/b/x").await?.items[0].metadata.kind, Kind::Directory)?;
    fails("mkdir on a file", fs.mkdir("/a/b/two.txt").await, AlreadyExists)?;
    fails("mkdir below a file", fs.mkdir("/a/b/two.txt/x").await, NotADirectory)?;
    is_as_planted(&fs).await
}

/// A tree at `/a/b/d` with an empty directory, an ignored file and bytes that are no text.
async fn plant_varied(fs: &Fs) -> Checked {
    fs.mkdir("/a/b/d/empty").await?;
    fs.write("/a/b/d/.gitignore", "x\n").await?;
    fs.write("/a/b/d/x/bytes", b"\0\xff\r\n").await?;
    Ok(())
}

async fn is_varied(fs: &Fs, top: &str) -> Checked {
    holds(fs, &format!("{top}/x/bytes"), b"\0\xff\r\n").await?;
    let names =
        fs.ls(top).await?.items.into_iter().filter_map(|it| it.path.name().map(String::from));
    same(top, Vec::from_iter(names), [".gitignore", "empty", "x"])
}

pub async fn a_copy_is_whole_and_independent(fs: Fs) -> Checked {
    plant_varied(&fs).await?;
    for copy in ["/a/b/new/d", "/z/d", "/a/b/d/empty/inside"] {
        same("entries copied", fs.copy("/a/b/d", copy).await?.entries, 5)?;
        is_varied(&fs, copy).await?;
        fs.write(&format!("{copy}/x/bytes"), "changed").await?;
        is_varied(&fs, "/a/b/d").await?;
    }
    fails("copy what is not there", fs.copy("/a/b/none", "/a/b/f").await, NotFound).map(drop)
}

pub async fn a_move_takes_a_whole_tree(fs: Fs) -> Checked {
    plant_varied(&fs).await?;
    for pair in ["/a/b/d", "/a/b/e", "/a/b/new/f", "/z/new/d", "/a/d"].windows(2) {
        same("entries moved", fs.rename(pair[0], pair[1]).await?.entries, 5)?;
        is_varied(&fs, pair[1]).await?;
        fails("ls the old place", fs.ls(pair[0]).await, NotFound)?;
    }
    Ok(())
}

pub async fn only_a_file_replaces_a_file_and_only_if_asked(fs: Fs) -> Checked {
    plant(&fs).await?;
    let both = async |source: &str, destination: &str, overwrite| -> Checked<_> {
        let (source, destination): (VPath, VPath) = (source.parse()?, destination.parse()?);
        let copy =
            ops::Copy { source: source.clone(), destination: destination.clone(), overwrite };
        let copied = copy.run(&fs, &Call::new()).await.map(drop);
        Ok([copied, Move { source, destination, overwrite }.run(&fs, &Call::new()).await.map(drop)])
    };
    for (source, destination, overwrite) in [
        ("/a/b/two.txt", "/a/b/c/deep.md", false),
        ("/a/b/two.txt", "/z/last.md", false),
        ("/a/b/two.txt", "/a/b/c", true),
        ("/a/b/c", "/a/b/two.txt", true),
        ("/a/b/c", "/z", true),
        ("/a/b/c", "/a", true),
    ] {
        for refused in both(source, destination, overwrite).await? {
            fails(&format!("{source} to {destination}"), refused, AlreadyExists)?;
        }
    }
    is_as_planted(&fs).await?;
    for (source, destination) in
        [("/a/b/two.txt", "/a/b/c/deep.md"), ("/a/b/c/deep.md", "/z/last.md")]
    {
        both(source, destination, true).await?.into_iter().collect::<Result<(), _>>()?;
        holds(&fs, destination, "two\n").await?;
        fails("read the old place", fs.read(source).await, NotFound)?;
    }
    Ok(())
}

pub async fn a_move_that_cannot_be_changes_nothing(fs: Fs) -> Checked {
    plant(&fs).await?;
    for (source, destination, kind, at) in [
        ("/a/b/none", "/a/b/new/f", NotFound, "/a/b/none"),
        ("/a/b/c", "/a/b/c/new/c", InvalidArgument, "/a/b/c"),
        ("/a/b/c", "/a/b/two.txt/c", NotADirectory, "/a/b/two.txt/c"),
        ("/", "/new", Denied, "/"),
    ] {
        let error = fails(source, fs.rename(source, destination).await, kind)?;
        paths("the path of the error", error.path().cloned(), &[at])?;
    }
    fails("ls a parent of a refused move", fs.ls("/a/b/new").await, NotFound)?;
    is_as_planted(&fs).await
}

pub async fn one_of_several_moves_to_a_path_wins(fs: Fs) -> Checked {
    let rival = |n: usize| {
        let (fs, path) = (fs.clone(), format!("/a/b/{n}"));
        async move {
            fs.write(&path, &path).await?;
            fs.rename(&path, "/a/b/new/f").await
        }
    };
    let mut winners = Vec::new();
    for (n, moved) in together(rival).await.into_iter().enumerate() {
        let path = format!("/a/b/{n}");
        if moved.is_ok() {
            winners.push(path);
        } else {
            fails("a later move", moved, AlreadyExists)?;
            holds(&fs, &path, &path).await?;
        }
    }
    same("the moves that succeed", winners.len(), 1)?;
    holds(&fs, "/a/b/new/f", winners.concat()).await
}
