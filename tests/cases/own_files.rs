//! `protect` and `conceal`, which keep leashfs's own files from the agent.

use leashfs::{Composite, ErrorKind::*, Guard, Operations, Policy, Rule};

use crate::support::*;

#[test]
fn a_protected_file_can_be_read_and_never_changed() {
    let host = Host::with(&["conf/leashfs.toml"]);
    host.link("alias", "conf");
    let everything = Policy::new([Rule::allow(RW, ["/**"]).unwrap()]);
    let fs = Guard::builder(host.disk("")).policy(everything);
    let fs = fs.protect(host.at("conf/leashfs.toml")).build().unwrap();
    assert_eq!(fs.read_bytes("/conf/leashfs.toml").done(), b"hit");
    for path in ["/conf/leashfs.toml", "/CONF/Lea\u{17f}hfs.toml", "/alias/leashfs.toml"] {
        fs.write(path, "").fails(Denied);
        fs.edit(path, "hit", "x").fails(Denied);
        fs.delete(path).fails(Denied);
    }
    fs.delete("/conf").fails(Denied);
    fs.write("/conf/other", "").done();
    assert_eq!(host.read("conf/leashfs.toml"), "hit");
}

#[test]
fn a_concealed_folder_is_hidden_in_every_mount_that_holds_it() {
    let host = Host::with(&["p/[own]/log/1", "p/f"]);
    let mounts = [("/all", ""), ("/p", "p"), ("/inside", "p/[own]/log")];
    let fs = mounts.iter().try_fold(Composite::new(), |fs, (at, dir)| fs.mount(at, host.disk(dir)));
    let fs = Guard::builder(fs.unwrap()).conceal(host.at("p/[own]")).build().unwrap();
    assert_eq!(paths(&fs.grep("hit", "/").done()), ["/all/p/f", "/p/f"]);
    assert_eq!(paths(&fs.ls("/p").done()), ["/p/f"]);
    for path in ["/all/p/[own]/log/1", "/p/[OWN]/log/1", "/inside/1"] {
        fs.read(path).fails(Denied);
        fs.write(path, "").fails(Denied);
    }
}

#[test]
fn a_protected_file_that_does_not_exist_yet_cannot_be_created() {
    let host = Host::with(&[]);
    host.link("link", "new/settings.json");
    let fs = Guard::builder(host.disk("")).protect(host.at("new/settings.json")).build().unwrap();
    for path in ["/new/settings.json", "/new/Settings.JSON", "/new/settings.json/f", "/link"] {
        fs.write(path, "").fails(Denied);
    }
    assert_eq!(host.names(""), ["link"]);
}

#[test]
fn a_file_named_through_links_is_protected_under_each_name() {
    let host = Host::with(&["real/file.toml"]);
    host.link("dir", "real");
    host.link("real/leashfs.toml", "file.toml");
    let before = host.snapshot("");
    let fs = Guard::builder(host.disk("")).protect(host.at("dir/leashfs.toml")).build().unwrap();
    fs.write("/real/file.toml", "").fails(Denied);
    fs.delete("/real/leashfs.toml").fails(Denied);
    fs.write("/dir/leashfs.toml", "").fails(Denied);
    fs.delete("/dir").fails(Denied);
    assert_eq!(host.snapshot(""), before);
}
