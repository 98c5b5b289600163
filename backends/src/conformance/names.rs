//! Names that look like something else.

use super::{
    Fs,
    expect::{Checked, fails, holds, paths, says},
};
use crate::{ErrorKind::NotFound, Operations};

pub async fn odd_names_are_ordinary(fs: Fs) -> Checked {
    let long = format!("/a/b/{}", "n".repeat(255));
    let files = [
        "/a/b/%2F #?",
        "/a/b/*",
        "/a/b/...",
        "/a/b/back\\slash",
        "/a/b/c:",
        "/a/b/line\nend",
        &long,
        "/a/b/{x,y}",
        "/a/b/~/語",
        "/app/[...all]/p.tsx",
        "/v1..v2.diff",
    ];
    for path in files {
        fs.write(path, path).await?;
    }
    paths("the files", fs.glob("*", "/").await?.items, &files)?;
    let inside = fs.glob("*.tsx", "/app/[...all]").await?.items;
    paths("glob in a name with brackets", inside, &["/app/[...all]/p.tsx"])?;
    for path in files {
        holds(&fs, path, path).await?;
        fs.delete(path).await?;
    }
    Ok(())
}

pub async fn a_look_alike_is_offered_and_not_opened(fs: Fs) -> Checked {
    for (stored, typed) in [
        ("/a/b/9.41\u{202f}AM.png", "/a/b/9.41 AM.png"),
        ("/a/b/cafe\u{301}/menu", "/a/b/caf\u{e9}/menu"),
    ] {
        fs.write(stored, "").await?;
        let error = fails("read a look-alike", fs.read(typed).await, NotFound)?;
        says("the error", error, &stored.escape_default().to_string())?;
    }
    Ok(())
}

pub async fn wildcards_match_dot_names(fs: Fs) -> Checked {
    let files = ["/.github/w/ci.yml", "/a/b/.hidden.yml"];
    for path in files {
        fs.write(path, "").await?;
    }
    paths("glob **/*.yml", fs.glob("**/*.yml", "/").await?.items, &files)
}

pub async fn a_search_of_a_missing_folder_is_an_error(fs: Fs) -> Checked {
    for path in ["/none", "/a/b/none"] {
        fails("glob in a missing folder", fs.glob("*", path).await, NotFound)?;
        fails("grep in a missing folder", fs.grep("x", path).await, NotFound)?;
    }
    Ok(())
}
