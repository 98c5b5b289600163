//! What the operations mean.

use std::time::Duration;

use super::{
    Fs, TREE,
    expect::{Checked, fails, holds, paths, same, says, text},
    plant,
};
use crate::{
    Call,
    ErrorKind::*,
    Kind, Operations, VPath, Version,
    ops::{
        EditFile, Expect, Glob, Grep, GrepMode, Ls, MultiEdit, Position, ReadBytes, ReadFile,
        Replacement, WriteFile,
    },
};

/// What a grep finds, with a line as `PATH:NUMBER:TEXT` and context as `PATH-NUMBER-TEXT`.
pub async fn found(fs: &Fs, grep: Grep) -> Checked<Vec<String>> {
    let (results, mut found) = (grep.run(fs, &Call::new()).await?, Vec::new());
    for file in results.items {
        match file.count {
            Some(count) => found.push(format!("{}={count}", file.path)),
            None if file.lines.is_empty() => found.push(file.path.to_string()),
            None => found.extend(file.lines.iter().map(|line| {
                let mark = if line.is_match { ':' } else { '-' };
                format!("{}{mark}{}{mark}{}", file.path, line.number, line.text)
            })),
        }
    }
    found.extend(results.truncated.then(|| "truncated".into()));
    found.extend(results.gaps.iter().map(|gap| format!("{gap:?}")));
    Ok(found)
}

pub fn lines_with(pattern: &str) -> Grep {
    Grep { mode: GrepMode::Content, ..Grep::new(pattern, VPath::root()) }
}

pub async fn bytes_go_in_and_out(fs: Fs) -> Checked {
    let all = Vec::from_iter(0..=255);
    for content in [&all[..], b"", b"0123456789"] {
        same("the size", fs.write("/a/b/x/y/f", content).await?.size, content.len() as u64)?;
        holds(&fs, "/a/b/x/y/f", content).await?;
    }
    for (start, length, expected) in [(2, 3, "234"), (8, 9, "89"), (11, 1, ""), (u64::MAX, 1, "")] {
        let range = ReadBytes { path: "/a/b/x/y/f".parse()?, start, length };
        same("a range", range.run(&fs, &Call::new()).await?, expected.as_bytes())?;
    }
    Ok(())
}

pub async fn a_write_can_be_conditional(fs: Fs) -> Checked {
    let (path, call) = (VPath::parse("/a/b/f")?, Call::new());
    let write = |content, expect| WriteFile { expect, ..WriteFile::new(path.clone(), content) };
    let first = || Expect::Unchanged(Version::of(b"1"));
    fails("replace a missing version", write("0", first()).run(&fs, &call).await, Changed)?;
    write("1", Expect::Absent).run(&fs, &call).await?;
    fails("create twice", write("2", Expect::Absent).run(&fs, &call).await, AlreadyExists)?;
    write("3", first()).run(&fs, &call).await?;
    fails("replace an old version", write("4", first()).run(&fs, &call).await, Changed)?;
    holds(&fs, "/a/b/f", "3").await
}

pub async fn ls_lists_one_directory_in_path_order(fs: Fs) -> Checked {
    plant(&fs).await?;
    let directory = |path| (path, Kind::Directory, None);
    for (dir, expected) in [
        ("/", &[directory("/a"), ("/a.txt", Kind::File, Some(6)), directory("/z")][..]),
        ("/a", &[directory("/a/b"), ("/a/one.txt", Kind::File, Some(8))]),
    ] {
        let entries = fs.ls(dir).await?.items;
        let entries = entries.iter().map(|e| (e.path.as_str(), e.metadata.kind, e.metadata.size));
        same(&format!("ls {dir}"), Vec::from_iter(entries), expected)?;
    }
    Ok(())
}

pub async fn read_says_how_to_go_on(fs: Fs) -> Checked {
    plant(&fs).await?;
    let (path, call) = (VPath::parse("/a/b/c/deep.md")?, Call::new());
    let at = |offset| Position { offset, column: 0 };
    let from = |offset| ReadFile { start: at(offset), limit: 2, ..ReadFile::new(path.clone()) };
    for (offset, lines, next) in [(0, &["hit", "miss"][..], Some(at(2))), (2, &["hit again"], None)]
    {
        let excerpt = text(from(offset).run(&fs, &call).await?)?;
        same("the lines", excerpt.lines, lines)?;
        same("where to go on", excerpt.next, next)?;
    }
    let past = fails("read past the end", from(3).run(&fs, &call).await, InvalidArgument)?;
    says("the error", past, "3 lines")
}

pub async fn glob_matches_names_or_relative_paths(fs: Fs) -> Checked {
    plant(&fs).await?;
    for (pattern, dir, expected) in [
        ("*.md", "/", &["/a/b/c/deep.md", "/z/last.md"][..]),
        ("*.txt", "/a", &["/a/b/two.txt", "/a/one.txt"]),
        ("a/*.txt", "/", &["/a/one.txt"]),
        ("b/**/*.{md,txt}", "/a", &["/a/b/c/deep.md", "/a/b/two.txt"]),
        ("[n-p]??.txt", "/", &["/a/one.txt"]),
        ("c", "/", &[]),
    ] {
        paths(&format!("glob {pattern} in {dir}"), fs.glob(pattern, dir).await?.items, expected)?;
    }
    Ok(())
}

pub async fn grep_has_three_modes(fs: Fs) -> Checked {
    plant(&fs).await?;
    let grep = Grep::new("hit", "/a".parse()?);
    same("the files", found(&fs, grep.clone()).await?, ["/a/b/c/deep.md", "/a/one.txt"])?;
    let counts = found(&fs, Grep { mode: GrepMode::Count, ..grep }).await?;
    same("the counts", counts, ["/a/b/c/deep.md=2", "/a/one.txt=1"])?;
    let lines = found(&fs, Grep { context: 1, ..lines_with("again") }).await?;
    same("the lines", lines, ["/a/b/c/deep.md-2-miss", "/a/b/c/deep.md:3:hit again"])?;
    let one = found(&fs, Grep { path: "/a/one.txt".parse()?, ..lines_with("hit") }).await?;
    same("the lines of one file", one, ["/a/one.txt:1:one hit"])?;
    let filtered = found(&fs, Grep { glob: Some("l*.md".into()), ..lines_with("hit") }).await?;
    same("the lines under a glob", filtered, ["/z/last.md:1:last hit"])
}

pub async fn grep_is_literal_unless_told(fs: Fs) -> Checked {
    fs.write("/a/b/f", "a.c\nabc\nA.C\n").await?;
    let [first, second, third] = ["/a/b/f:1:a.c", "/a/b/f:2:abc", "/a/b/f:3:A.C"];
    let grep = || lines_with("a.c");
    same("literal", found(&fs, grep()).await?, [first])?;
    same("regex", found(&fs, Grep { regex: true, ..grep() }).await?, [first, second])?;
    same("any case", found(&fs, Grep { ignore_case: true, ..grep() }).await?, [first, third])
}

pub async fn a_cap_keeps_the_first_in_path_order(fs: Fs) -> Checked {
    plant(&fs).await?;
    let (files, lines) = (TREE.map(|(path, _)| path), found(&fs, lines_with("hit")).await?);
    same("the matching lines", lines.len(), files.len())?;
    for max_count in 1..=files.len() {
        let is_short = max_count < files.len();
        let glob = Glob { max_count, ..Glob::new("*", VPath::root()) };
        let results = glob.run(&fs, &Call::new()).await?;
        same("whether a glob says that it was cut", results.truncated, is_short)?;
        paths("a capped glob", results.items, &files[..max_count])?;
        let first = lines[..max_count].iter().map(String::as_str);
        let expected = Vec::from_iter(first.chain(is_short.then_some("truncated")));
        same(
            "a capped grep",
            found(&fs, Grep { max_count, ..lines_with("hit") }).await?,
            expected,
        )?;
    }
    Ok(())
}

pub async fn a_late_search_says_so(fs: Fs) -> Checked {
    plant(&fs).await?;
    let results = lines_with("hit").run(&fs, &Call::new().within(Duration::ZERO)).await?;
    same("timed out, and complete", (results.timed_out, results.is_complete()), (true, false))
}

pub async fn an_edit_is_exact_and_unique(fs: Fs) -> Checked {
    fs.write("/a/b/f", "x = 1\nx = 1\naaa\n").await?;
    fails("edit text that is there twice", fs.edit("/a/b/f", "x = 1", "y").await, AmbiguousMatch)?;
    fails("edit text that overlaps itself", fs.edit("/a/b/f", "aa", "b").await, AmbiguousMatch)?;
    fails("edit text that is not there", fs.edit("/a/b/f", "X = 1", "y").await, NoMatch)?;
    let all = EditFile { replace_all: true, ..EditFile::new("/a/b/f".parse()?, "1", "11") };
    same("the replacements", all.run(&fs, &Call::new()).await?.replacements, Some(2))?;
    holds(&fs, "/a/b/f", "x = 11\nx = 11\naaa\n").await
}

pub async fn delete_takes_a_whole_tree_and_leaves_its_parent(fs: Fs) -> Checked {
    plant(&fs).await?;
    same("the entries of a tree", fs.delete("/a/b/c").await?.entries, 2)?;
    fails("ls a deleted directory", fs.ls("/a/b/c").await, NotFound)?;
    same("the entries of a file", fs.delete("/z/last.md").await?.entries, 1)?;
    same("the entries of an emptied directory", fs.ls("/z").await?.items.len(), 0)?;
    fs.delete("/z").await?;
    fs.write("/z", "now a file").await?;
    let left = ["/a/b/two.txt", "/a/one.txt", "/a.txt", "/z"];
    paths("the files that are left", fs.glob("*", "/").await?.items, &left)
}

pub async fn ls_goes_as_deep_as_asked_but_not_into_ignored_places(fs: Fs) -> Checked {
    plant(&fs).await?;
    for path in ["/a/.git/HEAD", "/a/out/x", "/a/.gitignore"] {
        fs.write(path, "out\n").await?;
    }
    let listed = Ls { depth: 2, ..Ls::new("/a".parse()?) }.run(&fs, &Call::new()).await?.items;
    let all =
        ["/a/.git", "/a/.gitignore", "/a/b", "/a/b/c", "/a/b/two.txt", "/a/one.txt", "/a/out"];
    paths("two levels", listed.iter().map(|entry| entry.path.clone()), &all)?;
    let skipped = listed.into_iter().filter(|entry| entry.skipped).map(|entry| entry.path);
    paths("what was not entered", skipped, &["/a/.git", "/a/out"])
}

pub async fn several_edits_land_together_or_not_at_all(fs: Fs) -> Checked {
    let (path, call) = ("/a/b/f", Call::new());
    fs.write(path, "one\r\ntwo\r\n").await?;
    let mut edits = MultiEdit::new(
        path.parse()?,
        [Replacement::new("one", "1\nuno"), Replacement::new("uno", "un")],
    );
    let dry = MultiEdit { dry_run: true, ..edits.clone() }.run(&fs, &call).await?;
    same("a dry run", dry.diff.as_deref(), Some("@@ -1,2 +1,3 @@\n-one\r\n+1\r\n+un\r\n two\r\n"))?;
    edits.edits.push(Replacement::new("three", "3"));
    says("a miss", fails("a miss", edits.run(&fs, &call).await, NoMatch)?, "edit 3")?;
    holds(&fs, path, "one\r\ntwo\r\n").await?;
    edits.edits.pop();
    same("replacements", edits.run(&fs, &call).await?.replacements, Some(2))?;
    holds(&fs, path, "1\r\nun\r\ntwo\r\n").await
}
