use std::{
    io::Write,
    process::{Command, Stdio},
};

use leashfs::{ErrorKind, Kind, Operations, Overlay};
use proptest::{collection::vec, prelude::*};

use crate::{Tree, change_everything, histories::action, project, support::*, tree};

/// Applies the overlay's patch to the folder below, which must then hold the files that the overlay showed.
fn assert_git_applies(host: &Host, overlay: &Overlay) {
    let files =
        |tree: Tree| Tree::from_iter(tree.into_iter().filter(|it| it.1.0 != Kind::Directory));
    let (patch, seen) = (overlay.diff().done(), files(tree(overlay)));
    let mut git = Command::new("git");
    git.args(["apply", "--allow-empty", "--whitespace=nowarn"]).current_dir(host.at("real"));
    let mut git =
        git.env("GIT_CEILING_DIRECTORIES", host.at("")).stdin(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&patch).unwrap();
    assert!(git.wait().unwrap().success(), "{}", String::from_utf8_lossy(&patch));
    assert_eq!(files(tree(&host.disk("real"))), seen);
}

#[test]
fn a_patch_has_the_form_of_gits() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    overlay.write("/edited", "no end").done();
    overlay.write("/an \"empty\"", "").done();
    overlay.delete("/old/link").done();
    let expected = r#"diff --git "a/an \042empty\042" "b/an \042empty\042"
new file mode 100644
diff --git a/edited b/edited
--- a/edited
+++ b/edited
@@ -1 +1 @@
-edited
+no end
\ No newline at end of file
diff --git a/old/link b/old/link
deleted file mode 120000
--- a/old/link
+++ /dev/null
@@ -1 +0,0 @@
-a
\ No newline at end of file
"#;
    assert_eq!(String::from_utf8(overlay.diff().done()).unwrap(), expected);
}

#[test]
fn no_silent_gaps_a_patch_never_deletes_what_the_agent_did_not() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    overlay.delete("/gone").done();
    host.write("real/gone", "wanted after all");
    assert_eq!(overlay.diff().fails(ErrorKind::Changed).path(), Some(&path("/gone")));
}

#[test]
#[ignore = "needs git"]
fn git_applies_every_kind_of_change() {
    let host = project();
    host.link("real/link", "kept");
    let overlay = Overlay::new(host.disk("real"));
    change_everything(&overlay);
    overlay.delete("/link").done();
    overlay.write("/link", "a file now\n").done();
    overlay.delete("/kept").done();
    overlay.copy("/bin/run.sh", "/kept").done();
    assert_git_applies(&host, &overlay);
    assert_eq!(["real/bin/run.sh", "real/kept"].map(|it| host.mode(it) & 0o100), [0o100; 2]);
}

#[test]
#[ignore = "needs git"]
fn git_applies_any_name_and_any_bytes() {
    let names = [
        "a b",
        " a",
        "a ",
        "a b/c d",
        "caf\u{e9}",
        "\u{65e5} \u{672c}",
        "t\tab",
        "new\nline",
        "q\" \\",
        "-x",
    ];
    let contents: [&[u8]; 8] = [
        b"",
        b"a\r\nb\r\n",
        b"a\rb",
        b"\xef\xbb\xbfa\n",
        b"\xff\xfea\0\n\0",
        b"caf\xe9\n",
        b"\0\x01\n\x85\x0c\xa0",
        b"-- a\n++ b\n@@ \n\\ x\n\n",
    ];
    let (host, mut cases) = (Host::with(&[]), Vec::new());
    for (number, (name, old)) in
        names.iter().flat_map(|name| contents.map(|old| (name, old))).enumerate()
    {
        ["edited", "gone"]
            .iter()
            .for_each(|dir| host.write(&format!("real/{dir}/{number}/{name}"), old));
        cases.push((format!("{number}/{name}"), contents[(number + 1 + number / 8 % 7) % 8]));
    }
    let overlay = Overlay::new(host.disk("real"));
    overlay.delete("/gone").done();
    for (file, new) in cases {
        ["edited", "new"]
            .iter()
            .for_each(|dir| _ = overlay.write(&format!("/{dir}/{file}"), new).done());
    }
    assert_git_applies(&host, &overlay);
}

proptest! {
    #![proptest_config(crate::same_cases())]

    #[test]
    #[ignore = "needs git"]
    fn git_applies_generated_changes(planted in vec(action(), 0..8), actions in vec(action(), 1..12)) {
        let host = Host::with(&["real/kept"]);
        planted.iter().for_each(|action| _ = action.run(&host.disk("real")));
        // git knows no empty directories, and won't put a file in the place of one that holds some.
        Command::new("find").arg(host.at("real")).args(["-type", "d", "-empty", "-delete"]).status().unwrap();
        let overlay = Overlay::new(host.disk("real"));
        actions.iter().for_each(|action| _ = action.run(&overlay));
        assert_git_applies(&host, &overlay);
    }
}
