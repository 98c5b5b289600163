//! Keeping leashfs's own files and the other mounts from a command.

use crate::*;

#[test]
fn no_file_tool_takes_a_directory_from_under_a_mask() {
    let host = Host::with(&["other/a"]);
    fs::create_dir(host.at(".deepcode")).unwrap();
    let scopes = Scopes::with_home(host.at(""), host.at("home")).unwrap();
    let tools = Toolbox::new(Guard::builder(sandbox(&host, "")).scopes(scopes).build().unwrap());
    tools.call("delete", &json!({"file_path": "/.deepcode"})).fails(Denied);
    for (source, destination) in
        [("/.deepcode", "/x"), ("/other", "/.deepcode"), ("/other/a", "/.deepcode")]
    {
        for tool in ["move", "copy"].into_iter().filter(|&it| it == "move" || destination != "/x") {
            let carry = json!({"source": source, "destination": destination, "overwrite": true});
            assert!(tools.call(tool, &carry).outcome().is_err(), "{tool} {carry}");
        }
    }
    tools.call("write_file", &json!({"file_path": "/.deepcode/notes", "content": ""})).done();
    tools.call("delete", &json!({"file_path": "/.deepcode/notes"})).done();
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_link_is_found_wherever_it_lies_on_the_way_to_an_own_file() {
    let host = Host::with(&["box/real/log"]);
    host.link("box/turnable", "real");
    host.link("outer", "box/turnable");
    let fs = Guard::builder(sandbox(&host, "box")).conceal(host.at("outer/log")).build().unwrap();
    let refused = Execute::new("true", [WriteInCwd]).run(&fs, &Call::new()).fails(Denied);
    assert_says(refused, "/workspace/turnable is a link");
}

#[test]
fn a_forged_leftover_brings_no_settings() {
    let host = Host::with(&["sub/a"]);
    let aside = format!(".leashfs-tmp-{}-aside", rustix::process::geteuid().as_raw());
    for planted in ["leashfs.toml", ".deepcode/settings.json", "sub/.deepcode/settings.json"] {
        host.write(&format!("{aside}/{planted}"), "{}");
        assert_eq!(paths(&sandbox(&host, "").glob("**", "/").done()), ["/sub/a"]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_cannot_reach_another_mount_by_any_path() {
    let host = Host::with(&["box/deep/inner/key", "data/key"]);
    let mounts = Composite::new()
        .mount("/", sandbox(&host, "box"))
        .unwrap()
        .mount("/data", host.disk("data"))
        .unwrap();
    let mounts = mounts
        .mount("/inner", host.disk("box/deep/inner"))
        .unwrap()
        .mount("/doc", Disk::new("/usr/share").unwrap())
        .unwrap();
    let refused =
        Guard::new(mounts.clone(), Policy::new([Rule::deny(RW, ["/**"]).unwrap()])).err().unwrap();
    assert_says(refused, "/data");
    let fs = guard(mounts, [Rule::deny(W, ["/data/**"])]);
    assert_eq!(fs.read_bytes("/data/key").done(), b"hit");
    let by_host = format!("cat {}", host.at("data/key").display());
    for effects in [[ReadOutCwd], [WriteInCwd]] {
        for command in [
            "cat /data/key",
            "cat data/key",
            &by_host,
            "cat deep/inner/key",
            "mv deep x",
            "ls /usr/share | grep .",
        ] {
            assert_fails(&fs, command, &effects);
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn own_files_are_masked_even_before_they_exist() {
    let host = Host::with(&["conf/rules.toml", "audit.log"]);
    let fs = Guard::builder(sandbox(&host, ""))
        .protect(host.at("conf/rules.toml"))
        .protect(host.at("leashfs.toml"));
    let fs = fs.conceal(host.at("audit.log")).conceal(host.at("state/leashfs")).build().unwrap();
    let before = host.snapshot("");
    for command in [
        "mkdir -p .deepcode && echo {} > .deepcode/settings.json",
        "rmdir .deepcode",
        "mv .deepcode x",
        "echo > leashfs.toml",
        "echo > conf/rules.toml",
        "rm conf/rules.toml",
        "mv conf x",
        "ln conf/rules.toml x",
        "cat audit.log",
        "echo > audit.log",
        "mkdir -p state/leashfs",
    ] {
        assert_fails(&fs, command, &[WriteInCwd]);
    }
    assert_eq!(
        (host.snapshot(""), run(&fs, "cat conf/rules.toml", &[WriteInCwd]).output),
        (before, "hit".into())
    );
    host.write(".deepcode/settings.json", "hit");
    [ReadInCwd, WriteInCwd]
        .iter()
        .for_each(|&it| assert_fails(&fs, "cat .deepcode/settings.json audit.log", &[it]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_mask_outlasts_a_command_that_ends_meanwhile() {
    let host = Host::with(&[]);
    let fs = sandbox(&host, "");
    thread::scope(|threads| {
        let slow = "touch ready; until [ -e go ]; do sleep 0.01; done; mkdir -p .deepcode && touch .deepcode/x";
        threads.spawn(|| assert_fails(&fs, slow, &[WriteInCwd]));
        wait_until(|| host.at("ready").exists());
        run(&fs, "true", &[WriteInCwd]);
        host.write("go", "");
    });
    assert_eq!(host.names(""), ["go", "ready"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_cannot_be_masked_is_refused() {
    let host = Host::with(&["real/settings.json"]);
    host.link(".deepcode", "real");
    assert_says(
        Execute::new("true", [WriteInCwd]).run(&sandbox(&host, ""), &Call::new()).fails(Denied),
        "is a link",
    );
    assert_fails(&sandbox(&host, ""), "cat .deepcode/settings.json", &[ReadInCwd]);
}
