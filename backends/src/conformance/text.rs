//! Line ends, encodings, long lines and binary files.

use super::{
    Fs,
    expect::{Checked, fails, holds, same, says, text},
    operations::{found, lines_with},
};
use crate::{
    Call,
    ErrorKind::*,
    Operations,
    ops::{Content, EditFile, Position, ReadFile},
};

const FILE: &str = "/a/b/f";

async fn edits(fs: &Fs, before: &[u8], old: &str, new: &str, after: &[u8]) -> Checked {
    fs.write(FILE, before).await?;
    fs.edit(FILE, old, new).await?;
    holds(fs, FILE, after).await
}

pub async fn an_edit_keeps_line_ends(fs: Fs) -> Checked {
    edits(&fs, b"x\r\ny\r\n", "x\ny", "x\nz", b"x\r\nz\r\n").await?;
    edits(&fs, b"x\r\ny\r\n", "y", "y\nz", b"x\r\ny\r\nz\r\n").await?;
    edits(&fs, b"x\ny\n", "y", "y\r\nz", b"x\ny\nz\n").await?;
    edits(&fs, b"p\r\nq\nr\n", "q", "Q", b"p\r\nQ\nr\n").await?;
    edits(&fs, b"p\r\nq\nr\n", "p\nq\nr", "P\nQ\nR", b"P\r\nQ\nR\n").await
}

pub async fn an_edit_can_change_line_ends(fs: Fs) -> Checked {
    edits(&fs, b"x\r\ny\r\n", "x\r\n", "x\n", b"x\ny\r\n").await?;
    edits(&fs, b"x\ny\n", "x\n", "x\r\n", b"x\r\ny\n").await?;
    fs.write(FILE, "x\r\ny\nz\n").await?;
    let all = EditFile { replace_all: true, ..EditFile::new(FILE.parse()?, "\n", "\r\n") };
    all.run(&fs, &Call::new()).await?;
    holds(&fs, FILE, "x\r\ny\r\nz\r\n").await
}

pub async fn a_bom_is_hidden_and_kept(fs: Fs) -> Checked {
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encoders {
        let [before, after] = ["\u{feff}first café\r\n", "\u{feff}última café\r\n"].map(encode);
        fs.write(FILE, &before).await?;
        same("the lines", text(fs.read(FILE).await?)?.lines, ["first café"])?;
        same("the matches", found(&fs, lines_with("first")).await?, ["/a/b/f:1:first café"])?;
        edits(&fs, &before, "first", "última", &after).await?;
    }
    Ok(())
}

pub async fn an_edit_keeps_bytes_that_do_not_decode(fs: Fs) -> Checked {
    edits(&fs, b"n=1\ncaf\xE9\n", "n=1", "n=2", b"n=2\ncaf\xE9\n").await?;
    same("whether a read gives notice", text(fs.read(FILE).await?)?.undecodable, true)?;
    let read = ReadFile { encoding: Some("latin1".parse()?), ..ReadFile::new(FILE.parse()?) };
    same("the lines in Latin-1", text(read.run(&fs, &Call::new()).await?)?.lines, ["n=2", "café"])
}

pub async fn an_edit_never_mixes_encodings(fs: Fs) -> Checked {
    fs.write(FILE, b"n caf\xE9").await?;
    fails("add UTF-8 to Latin-1", fs.edit(FILE, "n", "ñ").await, Encoding)?;
    let (path, encoding, call) = (FILE.parse()?, Some("latin1".parse()?), Call::new());
    let edit = EditFile { encoding, ..EditFile::new(path, "n", "ñ") };
    let lacking = EditFile { new: "語".into(), ..edit.clone() };
    fails("add what Latin-1 lacks", lacking.run(&fs, &call).await, Encoding)?;
    edit.run(&fs, &call).await?;
    holds(&fs, FILE, b"\xF1 caf\xE9").await
}

pub async fn only_lf_ends_a_line(fs: Fs) -> Checked {
    for odd in ["\x0c", "\x0b", "x\ry", "\u{85}", "\u{2028}"] {
        fs.write(FILE, format!("a\n{odd}\nhit\n")).await?;
        same("the lines", text(fs.read(FILE).await?)?.lines, ["a", odd, "hit"])?;
        same("the matches", found(&fs, lines_with("hit")).await?, ["/a/b/f:3:hit"])?;
    }
    Ok(())
}

pub async fn a_miss_says_what_nearly_matched(fs: Fs) -> Checked {
    for (content, old, hint) in [
        ("k=1", "k=1\n", "no final newline"),
        ("if x:\n\tgo()\n", "    go()", r#"tabs and spaces from line 2: "\tgo()""#),
    ] {
        fs.write(FILE, content).await?;
        says("the error", fails("a near miss", fs.edit(FILE, old, "new").await, NoMatch)?, hint)?;
        holds(&fs, FILE, content).await?;
    }
    Ok(())
}

pub async fn old_text_is_needed_and_new_text_is_literal(fs: Fs) -> Checked {
    edits(&fs, b"(x)", "x", r"$& $1 \1", br"($& $1 \1)").await?;
    fails("edit an empty text", fs.edit(FILE, "", "x").await, InvalidArgument)?;
    holds(&fs, FILE, br"($& $1 \1)").await
}

pub async fn a_huge_line_is_read_in_parts_and_clipped_by_grep(fs: Fs) -> Checked {
    let line = format!("{}<needle>{}", "aé".repeat(1_000_000), "z".repeat(2_000_000));
    fs.write(FILE, &line).await?;
    let mut read = ReadFile::new(FILE.parse()?);
    for _ in 0..3 {
        let excerpt = text(read.run(&fs, &Call::new()).await?)?;
        let (part, start) = (String::from_iter(excerpt.lines.iter()), read.start.column as usize);
        same("whether a part fits", (1..=read.max_bytes).contains(&part.len()), true)?;
        same("a part", Some(part.as_str()), line.get(start..start + part.len()))?;
        read.start = Position { offset: 0, column: (start + part.len()) as u64 };
        same("where to go on", excerpt.next, Some(read.start))?;
    }
    let shown = found(&fs, lines_with("needle")).await?.concat();
    says("the match", &shown, "aé<needle>zz")?;
    same("whether the match is clipped", shown.len() < 1000 && shown.ends_with('…'), true)
}

pub async fn a_binary_file_is_described_and_not_searched(fs: Fs) -> Checked {
    for (content, media_type) in [
        (&b"PK\x03\x04\x14\0\0\0 hit"[..], "application/zip"),
        (b"wOF2\0\x01\0\0 hit", "application/font-woff"),
        (b"hit\0", "application/octet-stream"),
    ] {
        let size = fs.write(FILE, content).await?.size;
        same("a read", fs.read(FILE).await?, Content::Binary { media_type, size })?;
        same("the files that match", fs.grep("hit", "/").await?.items.len(), 0)?;
        fails("edit a binary file", fs.edit(FILE, "hit", "x").await, Encoding)?;
    }
    Ok(())
}
