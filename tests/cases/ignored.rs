//! `.git` and `.gitignore`.

use leashfs::{Call, ErrorKind::Denied, Operations, Rule, ops::Glob};

use crate::{backends::on_each, support::*};

#[test]
fn searches_follow_the_nearest_ignore_file() {
    let files = ["/a.log", "/build/o", "/s/b.log", "/s/build", "/s/keep.log", "/s/top", "/top"];
    on_each(&files, |fs| {
        fs.write("/.gitignore", "\u{feff}*.log\r\n# comment\r\nbuild/\r\n/top\r\n").done();
        fs.write("/s/.gitignore", "!keep.log\n").done();
        for start in ["/", "/s"] {
            assert_eq!(paths(&fs.grep("hit", start).done()), ["/s/build", "/s/keep.log", "/s/top"]);
        }
        let all = Glob { include_ignored: true, ..Glob::new("[!.]*", path("/")) };
        assert_eq!(paths(&all.run(&fs, &Call::new()).done()), files);
        assert_eq!(paths(&fs.ls("/").done()), ["/.gitignore", "/a.log", "/build", "/s", "/top"]);
    });
}

#[test]
fn naming_a_skipped_place_searches_it() {
    on_each(&["/.git/HEAD", "/build/o", "/f"], |fs| {
        fs.write("/.gitignore", "build\n").done();
        assert_eq!(paths(&fs.grep("hit", "/").done()), ["/f"]);
        for (dir, file) in [("/.git", "/.git/HEAD"), ("/build", "/build/o")] {
            assert_eq!(paths(&fs.grep("hit", dir).done()), [file]);
            assert_eq!(paths(&fs.grep("hit", file).done()), [file]);
            assert_eq!(paths(&fs.glob(&format!("{}/*", &dir[1..]), "/").done()), [file]);
        }
    });
}

#[test]
fn no_silent_gaps_an_empty_result_says_that_entries_were_ignored() {
    on_each(&["/a.log"], |fs| {
        fs.write("/.gitignore", "*.log\n").done();
        assert!(fs.grep("hit", "/").done().skipped_ignored);
        assert!(!fs.glob("*.md", "/").done().skipped_ignored);
    });
}

#[test]
fn the_view_hidden_entries_neither_ignore_nor_count_as_ignored() {
    on_each(&["/s/a.log"], |fs| {
        fs.write("/.gitignore", "*.log\n").done();
        let no_ignore_file = guard(fs.clone(), [Rule::deny(R, ["/.gitignore"])]);
        for start in ["/", "/s"] {
            assert_eq!(paths(&no_ignore_file.grep("hit", start).done()), ["/s/a.log"]);
        }
        assert!(!guard(fs, [Rule::deny(R, ["/s/a.log"])]).grep("hit", "/").done().skipped_ignored);
    });
}

#[test]
fn a_delete_checks_ignored_entries_too() {
    on_each(&["/d/build/key"], |fs| {
        fs.write("/d/.gitignore", "build\n").done();
        guard(fs, [Rule::deny(W, ["/**/key"])]).delete("/d").fails(Denied);
    });
}

#[test]
fn confinement_an_ignore_file_outside_the_root_is_not_read() {
    let host = Host::with(&["root/s/f"]);
    host.write(".gitignore", "f\n");
    host.link("root/.gitignore", "../.gitignore");
    for disk in host.disks("root") {
        for start in ["/", "/s"] {
            assert_eq!(paths(&disk.grep("hit", start).done()), ["/s/f"]);
        }
    }
}
