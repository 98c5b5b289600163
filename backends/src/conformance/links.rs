//! Symbolic links. The trait can't make one, so these cases go to the host folder.

use super::{
    Fs,
    expect::{Checked, Stop, fails, holds, paths, same},
    plant,
};
use crate::{Call, Change, ErrorKind, Kind, Link, Metadata, Operations, Put, VPath};

/// Plants the tree, with these links in `/a/b`.
async fn plant_with(fs: &Fs, links: &[(&str, &str)]) -> Checked {
    let dir = VPath::parse("/a/b")?;
    let mounts = fs.mounts().into_iter().filter(|mount| dir.starts_with(&mount.path));
    let host = mounts
        .max_by_key(|mount| mount.path.clone())
        .and_then(|mount| Some(mount.host?.join(&dir.strip_prefix(&mount.path)?.as_str()[1..])))
        .ok_or(Stop::Skip("there is no host folder to make a link in"))?;
    plant(fs).await?;
    for (name, target) in links {
        std::os::unix::fs::symlink(target, host.join(name))?;
    }
    Ok(())
}

pub async fn primitives_report_a_link_and_follow_none(fs: Fs) -> Checked {
    plant_with(&fs, &[("dir", "c"), ("file", "two.txt")]).await?;
    let call = Call::new();
    let link = fs.stat(&call, &"/a/b/file".parse()?).await?;
    same("stat of a link", Metadata { mode: None, ..link }, Metadata::from(Kind::Link))?;
    for (asked, at, rewritten) in [
        ("/a/b/file", "/a/b/file", "/a/b/two.txt"),
        ("/a/b/dir/deep.md", "/a/b/dir", "/a/b/c/deep.md"),
    ] {
        let (path, put) = (asked.parse()?, Put::new(false, |_| Ok("changed".into())));
        let expected = Link { at: at.parse()?, rewritten: Some(rewritten.parse()?) };
        for (what, result) in [
            ("open through a link", fs.open(&call, &path).await.map(drop)),
            ("put through a link", fs.apply(&call, &path, Change::Put(put)).await),
        ] {
            same(what, fails(what, result, ErrorKind::Link)?.link(), Some(&expected))?;
        }
    }
    holds(&fs, "/a/b/two.txt", "two\n").await
}

pub async fn operations_follow_a_link_but_searches_and_deletes_do_not(fs: Fs) -> Checked {
    plant_with(&fs, &[("dir", "c"), ("file", "c/../two.txt")]).await?;
    fs.edit("/a/b/file", "two", "2").await?;
    holds(&fs, "/a/b/two.txt", "2\n").await?;
    paths("glob in a link", fs.glob("*", "/a/b/dir").await?.items, &["/a/b/dir/deep.md"])?;
    fs.delete("/a/b/file").await?;
    let files = ["/a/b/c/deep.md", "/a/b/two.txt"];
    paths("glob past a link", fs.glob("*", "/a/b").await?.items, &files)?;
    same("the entries that go with a link", fs.delete("/a/b/dir").await?.entries, 1)?;
    paths("the files that stay", fs.glob("*", "/a/b").await?.items, &files)
}

pub async fn a_link_out_of_the_mount_or_in_a_loop_is_an_error(fs: Fs) -> Checked {
    plant_with(&fs, &[("out", "../../../leashfs-no-such-file"), ("loop", "loop")]).await?;
    for path in ["/a/b/out", "/a/b/out/x", "/a/b/loop"] {
        fails(&format!("read {path}"), fs.read(path).await, ErrorKind::Link)?;
        fails(&format!("ls {path}"), fs.ls(path).await, ErrorKind::Link)?;
    }
    Ok(())
}
