//! What the trait promises of every primitive.

use std::io::{Read, Seek, SeekFrom};

use super::{
    Fs,
    expect::{Checked, fails, paths, same},
    is_as_planted, plant,
};
use crate::{
    Call,
    ErrorKind::*,
    Kind, Metadata, Operations, VPath,
    ops::{Delete, EditFile, Glob, Grep, Ls, ReadFile, WriteFile},
};

pub async fn the_root_is_a_directory_that_stays(fs: Fs) -> Checked {
    same("stat /", fs.stat(&Call::new(), &VPath::root()).await?.kind, Kind::Directory)?;
    paths("the files of an empty filesystem", fs.glob("**", "/").await?.items, &[])?;
    plant(&fs).await?;
    fails("delete /", fs.delete("/").await, Denied)?;
    fails("write /", fs.write("/", "").await, IsADirectory)?;
    is_as_planted(&fs).await
}

pub async fn stat_gives_a_size_only_for_files(fs: Fs) -> Checked {
    plant(&fs).await?;
    let file = fs.stat(&Call::new(), &"/a/b/two.txt".parse()?).await?;
    same("stat of a file", (file.kind, file.size), (Kind::File, Some(4)))?;
    let directory = fs.stat(&Call::new(), &"/a/b/c".parse()?).await?;
    same(
        "stat of a directory",
        Metadata { mode: None, ..directory },
        Metadata::from(Kind::Directory),
    )
}

pub async fn missing_paths_and_paths_through_files_are_not_found(fs: Fs) -> Checked {
    plant(&fs).await?;
    for text in ["/none", "/a/b/none", "/a/b/none/x", "/a/b/two.txt/x", "/a/b/two.txt/x/y"] {
        let path = text.parse()?;
        for (verb, result) in [
            ("stat", fs.stat(&Call::new(), &path).await.map(drop)),
            ("open", fs.open(&Call::new(), &path).await.map(drop)),
            ("ls", fs.ls(text).await.map(drop)),
            ("delete", fs.delete(text).await.map(drop)),
        ] {
            let what = format!("{verb} {text}");
            same(&what, fails(&what, result, NotFound)?.path(), Some(&path))?;
        }
    }
    fails("edit a missing file", fs.edit("/a/b/none/x", "a", "b").await, NotFound)?;
    is_as_planted(&fs).await
}

pub async fn the_wrong_kind_is_refused(fs: Fs) -> Checked {
    plant(&fs).await?;
    for directory in ["/", "/a", "/a/b/c"] {
        fails("read a directory", fs.read(directory).await, IsADirectory)?;
        fails("write a directory", fs.write(directory, "").await, IsADirectory)?;
        fails("edit a directory", fs.edit(directory, "a", "b").await, IsADirectory)?;
    }
    fails("ls a file", fs.ls("/a/b/two.txt").await, NotADirectory)?;
    for below in ["/a/b/two.txt/x", "/a/b/two.txt/x/y"] {
        fails("write below a file", fs.write(below, "").await, NotADirectory)?;
        fails("edit below a file", fs.edit(below, "a", "b").await, NotADirectory)?;
    }
    is_as_planted(&fs).await
}

pub async fn open_gives_one_version_in_ranges(fs: Fs) -> Checked {
    // Larger than a buffer, so that a reader that fetches as it goes would mix the versions.
    const SIZE: usize = 300_000;
    let old = Vec::from_iter((0..251).cycle().take(SIZE));
    fs.write("/a/b/f", &old).await?;
    let mut file = fs.open(&Call::new(), &"/a/b/f".parse()?).await?;
    same("the size of an open file", file.size, SIZE as u64)?;
    fs.write("/a/b/f", vec![255; SIZE]).await?;
    fs.delete("/a/b/f").await?;
    let read = move || {
        let mut bytes = Vec::new();
        for start in [SIZE - 10, 0, 1000] {
            bytes.clear();
            file.source.seek(SeekFrom::Start(start as u64))?;
            file.source.read_to_end(&mut bytes)?;
            same("the bytes of a file that changed once open", &bytes[..], &old[start..])?;
        }
        Ok(())
    };
    crate::unblock(read).await
}

pub async fn a_cancelled_call_changes_nothing(fs: Fs) -> Checked {
    plant(&fs).await?;
    let (call, root, file) = (Call::new(), VPath::root(), VPath::parse("/a/b/two.txt")?);
    call.cancel();
    for (what, result) in [
        ("ls", Ls::new(root.clone()).run(&fs, &call).await.map(drop)),
        ("glob", Glob::new("*", root.clone()).run(&fs, &call).await.map(drop)),
        ("grep", Grep::new("hit", root).run(&fs, &call).await.map(drop)),
        ("read", ReadFile::new(file.clone()).run(&fs, &call).await.map(drop)),
        ("write", WriteFile::new(file.clone(), "").run(&fs, &call).await.map(drop)),
        ("edit", EditFile::new(file.clone(), "two", "2").run(&fs, &call).await.map(drop)),
        ("delete", Delete::new(file).run(&fs, &call).await.map(drop)),
    ] {
        fails(what, result, Cancelled)?;
    }
    is_as_planted(&fs).await
}
