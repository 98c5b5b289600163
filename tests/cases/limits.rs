use std::{
    io::{self, Read, Seek, SeekFrom},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use leashfs::{
    Call,
    ErrorKind::*,
    File, Operations, Source, State, limits,
    ops::{Content, Grep, Position, ReadFile, WriteFile},
};

use crate::{
    backends::{Odd, on_each},
    support::*,
};

#[test]
fn one_meaning_paths_work_up_to_the_limits() {
    let deepest = "/d".repeat(limits::PATH_DEPTH);
    let longest = format!("/{}", "n".repeat(limits::NAME_BYTES)).repeat(16);
    assert_eq!(longest.len(), limits::PATH_BYTES);
    on_each(&[&deepest, &longest], |fs| {
        assert_eq!(paths(&fs.grep("hit", "/").done()), [&deepest, &longest]);
        for (path, limit) in [(&deepest, "256 levels"), (&longest, "4096 bytes")] {
            fs.edit(path, "hit", "new").done();
            assert_says(fs.write(&format!("{path}/f"), "").fails(InvalidPath), limit);
        }
        assert_eq!(fs.delete("/d").done().entries, limits::PATH_DEPTH);
    });
}

#[test]
fn patterns_past_their_limits_are_refused() {
    let fs = State::new();
    fs.glob(&"{a,b}".repeat(10), "/").done();
    assert_says(fs.glob(&"{a,b}".repeat(64), "/").fails(InvalidPattern), "1024 alternatives");
    assert_says(fs.glob(&"a".repeat(4097), "/").fails(InvalidPattern), "4096 bytes");
    assert_says(fs.grep(&"a".repeat(65_537), "/").fails(InvalidPattern), "65536 bytes");
    for (pattern, cause) in [("(a{1000}){1000}", "limit"), ("a)(b", "unopened"), ("a\nb", "line")] {
        let grep = Grep { regex: true, ..Grep::new(pattern, path("/")) };
        assert_says(grep.run(&fs, &Call::new()).fails(InvalidPattern), cause);
    }
    let wide = Grep { context: limits::CONTEXT_LINES + 1, ..Grep::new("a", path("/")) };
    assert_says(wide.run(&fs, &Call::new()).fails(InvalidArgument), "100 lines");
}

#[test]
fn a_write_past_the_limit_is_refused() {
    let write = WriteFile::new(path("/f"), vec![0; limits::FILE_BYTES as usize + 1]);
    on_each(&["/f"], |fs| {
        assert_says(write.run(&fs, &Call::new()).fails(TooLarge), "256 MiB");
        assert_eq!(fs.read_bytes("/f").done(), b"hit");
    });
}

#[test]
fn a_chain_of_links_is_followed_up_to_the_limit() {
    let host = Host::with(&["0"]);
    (0..=limits::LINK_HOPS).for_each(|n| host.link(&(n + 1).to_string(), n.to_string()));
    assert_eq!(host.disk("").read_bytes("/40").done(), b"hit");
    assert_says(host.disk("").read("/41").fails(Link), "too many links");
}

struct Counted(Box<dyn Source>, Arc<AtomicUsize>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count, Relaxed))
    }
}

impl Seek for Counted {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn a_few_lines_of_a_huge_log_cost_a_few_bytes() {
    let host = Host::with(&[]);
    host.write("log", String::from_iter((0..10_000).map(|n| format!("{n}\n"))));
    std::fs::File::options().write(true).open(host.at("log")).unwrap().set_len(1 << 30).unwrap();
    let fetched = Arc::new(AtomicUsize::new(0));
    let counter = fetched.clone();
    let count = move |file: File| File {
        size: file.size,
        source: Box::new(Counted(file.source, counter.clone())),
    };
    let fs = Odd::Watched(Arc::new(host.disk("")), Box::new(count));
    let start = Position { offset: 10, column: 0 };
    let read = ReadFile { start, limit: 5, ..ReadFile::new(path("/log")) };
    let Content::Text(excerpt) = read.run(&fs, &Call::new()).done() else { panic!("not text") };
    assert_eq!(excerpt.lines, ["10", "11", "12", "13", "14"]);
    fs.read_bytes("/log").fails(TooLarge);
    fs.edit("/log", "9999", "x").fails(TooLarge);
    assert!((1..1 << 20).contains(&fetched.load(Relaxed)));
}
