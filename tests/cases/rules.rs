use leashfs::{
    Call,
    ErrorKind::*,
    Operations, Policy, Rule,
    ops::{Grep, GrepMode},
};
use serde_json::json;

use crate::{backends::on_each, support::*};

#[test]
fn wildcards_in_a_rule_match_dot_names() {
    on_each(&[], |fs| {
        guard(fs.clone(), [Rule::deny(W, ["/**"])]).write("/.git/hooks/x", "").fails(Denied);
        assert_eq!(fs.ls("/").done().items, []);
    });
}

#[test]
fn no_spelling_dodges_a_denial() {
    on_each(&["/priv/.token", "/priv/k", "/PRIV/k"], |fs| {
        let guarded = guard(fs.clone(), [Rule::deny(R, ["/priv/**"])]);
        for path in ["/priv/.token", "/PRIV/k", "//priv/./k", "priv/k/"] {
            assert_eq!(fs.read_bytes(path).done(), b"hit");
            guarded.read(path).fails(Denied);
        }
    });
}

#[test]
fn no_link_dodges_a_denial() {
    let host = Host::with(&["priv/k"]);
    host.link("file", "priv/k");
    host.link("dir", "priv");
    host.link("absolute", host.at("priv/k"));
    host.link("twice", "file");
    for disk in host.disks("") {
        let guarded = guard(disk.clone(), [Rule::deny(R, ["/priv/**"])]);
        for path in ["/file", "/dir/k", "/absolute", "/twice"] {
            assert_eq!(disk.read_bytes(path).done(), b"hit");
            assert!(!guarded.read(path).fails(Denied).to_string().contains("priv"));
        }
    }
}

#[test]
fn the_view_a_capped_grep_tells_nothing_of_hidden_matches() {
    for visible in [&[][..], &["/a"], &["/z"], &["/a", "/z"]] {
        on_each(visible, |fs| {
            let guarded = guard(fs.clone(), [Rule::deny(R, ["/priv/**"])]);
            let replies = || {
                [GrepMode::FilesWithMatches, GrepMode::Content, GrepMode::Count].map(|mode| {
                    let grep = Grep { mode, max_count: 1, ..Grep::new("hit", path("/")) };
                    grep.run(&guarded, &Call::new()).done()
                })
            };
            let without = replies();
            plant(&fs, &["/priv/1", "/priv/2", "/priv/more/3"]);
            assert_eq!(replies(), without);
            assert_eq!(paths(&without[0]), visible[..visible.len().min(1)]);
        });
    }
}

#[test]
fn the_view_a_hidden_file_and_a_missing_one_get_the_same_reply() {
    on_each(&[], |fs| {
        let guarded = guard(fs.clone(), [Rule::deny(R, ["/cafe\u{301}.key", "/a b"])]);
        let replies = || {
            ["/cafe\u{301}.key", "/a b", "/a\u{202f}b"]
                .map(|path| (guarded.read(path).outcome(), guarded.ls(path).outcome()))
        };
        let missing = replies();
        plant(&fs, &["/cafe\u{301}.key", "/a b"]);
        assert_eq!(replies(), missing);
    });
}

#[test]
fn an_allowed_folder_can_be_listed_and_cleaned() {
    on_each(&["/w/build/out/o", "/w/src", "/other"], |fs| {
        let guarded = guard(fs, [Rule::allow(RW, ["/w/**"]), Rule::deny(RW, ["/**"])]);
        assert_eq!(paths(&guarded.ls("/w").done()), ["/w/build", "/w/src"]);
        assert_eq!(guarded.delete("/w/build").done().entries, 3);
        assert_eq!(paths(&guarded.ls("/w").done()), ["/w/src"]);
    });
}

#[test]
fn all_or_nothing_one_denied_entry_stops_a_delete() {
    let files = ["/w/build/a", "/w/build/keep", "/w/build/z"];
    on_each(&files, |fs| {
        for operations in [&W[..], &RW] {
            let keep = Rule::deny(operations.to_vec(), ["/w/build/keep"]);
            let guarded =
                guard(fs.clone(), [keep, Rule::allow(RW, ["/w/**"]), Rule::deny(RW, ["/**"])]);
            guarded.delete("/w/build").fails(Denied);
            assert_eq!(paths(&fs.glob("*", "/").done()), files);
        }
    });
}

#[test]
fn all_or_nothing_a_hidden_entry_stops_a_delete_and_is_not_named() {
    on_each(&["/w/.env", "/w/a"], |fs| {
        let guarded = guard(fs.clone(), [Rule::deny(R, ["/w/.env"])]);
        assert!(!guarded.delete("/w").fails(Denied).to_string().contains(".env"));
        assert_eq!(paths(&fs.glob("*", "/").done()), ["/w/.env", "/w/a"]);
        fs.delete("/w/.env").done();
        guarded.delete("/w").done();
    });
}

#[test]
fn a_grep_from_the_root_pauses_however_the_root_is_spelled() {
    on_each(&["/a", "/priv/k"], |fs| {
        let guarded = guard(fs, [Rule::interrupt(R, ["/priv/**"])]);
        for root in ["/", ".", ""] {
            let paused = guarded.grep("hit", root).fails(ApprovalRequired);
            assert!(paused.guarded().iter().any(|guarded| guarded.path == path("/priv")));
            assert!(!paused.to_string().contains("priv"));
        }
    });
}

#[test]
fn brackets_in_a_denial_match_themselves() {
    on_each(&["/app/[id]/page", "/app/home/page"], |fs| {
        let guarded = guard(fs, [Rule::deny(R, ["/app/[id]/**"])]);
        guarded.read("/app/[id]/page").fails(Denied);
        guarded.read("/app/home/page").done();
    });
}

#[test]
fn a_rule_that_could_not_work_is_refused_when_loaded() {
    for (operations, paths, cause) in [
        (json!(["read"]), json!(["./.env"]), "must start with `/`"),
        (json!(["read"]), json!(["~/k"]), "must start with `/`"),
        (json!(["read"]), json!(["/a/../k"]), "`..`"),
        (json!(["read"]), json!([".."]), "`..`"),
        (json!(["list"]), json!(["/k"]), "`list`"),
        (json!(["read"]), json!([]), "no paths"),
        (json!([]), json!(["/k"]), "no operations"),
    ] {
        let rules = json!([{ "operations": operations, "paths": paths, "mode": "deny" }]);
        assert_says(serde_json::from_value::<Policy>(rules).unwrap_err(), cause);
    }
}

#[test]
fn the_view_a_dry_run_tells_of_nothing_hidden_but_heeds_a_denied_write() {
    let dry_run = |files: &[&str], rule| {
        let (fs, edits) = (leashfs::State::new(), [leashfs::ops::Replacement::new("hit", "miss")]);
        plant(&fs, files);
        let dry = leashfs::ops::MultiEdit {
            dry_run: true,
            ..leashfs::ops::MultiEdit::new(path("/a"), edits)
        };
        dry.run(&guard(fs, [rule]), &leashfs::Call::new()).fails(leashfs::ErrorKind::Denied)
    };
    assert_eq!(dry_run(&["/a/b"], Rule::deny(R, ["/a"])), dry_run(&[], Rule::deny(R, ["/a"])));
    assert_says(dry_run(&["/a"], Rule::deny(W, ["/a"])), "writing is denied");
}
