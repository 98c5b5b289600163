//! Faults that take a filesystem of their own.

use std::{fs, io, path::PathBuf, process::Command, sync::Arc};

use leashfs::{Call, Disk, ErrorKind::*, Operations, Rule, ops::Move};
use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};

use crate::{
    hook::{self, FIRST},
    kills::{delay, die_in_a_delete, has_leftovers, kill_after},
    rounds,
    support::{child::Child, *},
};

/// Unmounts when dropped.
struct Mounted(PathBuf);

impl Mounted {
    fn new(kind: &str, options: &str, at: PathBuf) -> Self {
        fs::create_dir_all(&at).unwrap();
        let mount = Command::new("mount").args(["-t", kind, "-o", options, kind]).arg(&at).status();
        assert!(mount.unwrap().success(), "can't mount {kind}");
        Self(at)
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// A tree `d` in the lower layer of overlayfs at `top`, as in a Docker image.
struct Overlayfs {
    _mounts: [Mounted; 2],
    host: Arc<Host>,
}

impl Overlayfs {
    fn new() -> Self {
        let host = Arc::new(Host::with(&[]));
        // The temporary folder may itself be on overlayfs, which can't be an upper layer.
        let layers = Mounted::new("tmpfs", "size=16m,nr_inodes=1000", host.at("layers"));
        for n in 0..60 {
            host.write(&format!("layers/lower/d/{}/{}/{n}", n % 3, n % 4), n.to_string());
        }
        host.set_mode("layers/lower/d/1", 0o750);
        let options = ["lower", "upper", "work"].map(|layer| {
            fs::create_dir_all(layers.0.join(layer)).unwrap();
            format!("{layer}dir={}", layers.0.join(layer).display())
        });
        let options = options.join(",") + ",redirect_dir=nofollow";
        let top = Mounted::new("overlay", &options, host.at("top"));
        let refusal = fs::rename(host.at("top/d"), host.at("top/e")).unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::CrossesDevices);
        Self { _mounts: [top, layers], host }
    }

    fn root(&self) -> String {
        self.host.at("top").display().to_string()
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn a_directory_on_overlayfs_is_deleted() {
    let Overlayfs { host, .. } = &Overlayfs::new();
    assert_eq!(host.disk("top").delete("/d").done().entries, 76);
    assert!(host.names("top").is_empty());
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_on_overlayfs_when_refused_late() {
    let Overlayfs { host, .. } = &Overlayfs::new();
    let (before, writer) = (host.snapshot("top"), host.clone());
    let fs = guard(host.disk("top"), [Rule::deny(W, ["/**/keep"])]);
    let appear = hook::at(FIRST, move || writer.write("top/d/2/keep", ""));
    assert_eq!(hook::delete(&fs, "/d", appear).0.unwrap_err().kind(), Denied);
    fs::remove_file(host.at("top/d/2/keep")).unwrap();
    assert_eq!(host.snapshot("top"), before);
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_on_overlayfs_when_killed_undecided() {
    let deleter = Child::new(|root| die_in_a_delete(root));
    let overlay = Overlayfs::new();
    let before = overlay.host.snapshot("top");
    deleter.command(&overlay.root()).output().unwrap();
    assert!(!overlay.host.at("top/d").exists());
    overlay.host.disk("top").ls("/").done();
    assert_eq!(overlay.host.snapshot("top"), before);
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_on_overlayfs_when_killed_at_any_time() {
    let deleter = Child::new(|root| {
        let acknowledge = hook::at(FIRST, || println!("\nack"));
        hook::delete(&Disk::new(root).unwrap(), "/d", acknowledge).0.unwrap();
        std::thread::sleep(leashfs::limits::LOCK_WAIT);
    });
    let (mut half_moved, mut deleted) = (0, 0);
    let kills = rounds(200, |round| {
        let overlay = Overlayfs::new();
        let (host, before) = (&overlay.host, overlay.host.snapshot("top"));
        kill_after(deleter.command(&overlay.root()), 1, delay(round));
        half_moved += usize::from(host.at("top/d").exists() && has_leftovers(host, "top"));
        if host.disk("top").ls("/").done().items.is_empty() {
            deleted += 1;
        } else {
            assert_eq!(host.snapshot("top"), before);
        }
        half_moved > 0 && deleted > 0
    });
    println!("{kills} kills on overlayfs: {half_moved} half moved, {deleted} deleted");
}

/// A snapshot that is the same wherever the tree is.
fn contents(host: &Host, dir: &str) -> Vec<(String, (u32, Option<String>))> {
    host.snapshot(dir).into_iter().map(|(at, entry)| (at[dir.len()..].into(), entry)).collect()
}

#[test]
#[ignore = "needs root, to mount"]
fn a_directory_on_overlayfs_is_moved() {
    let Overlayfs { host, .. } = &Overlayfs::new();
    let before = contents(host, "top/d");
    assert_eq!(host.disk("top").rename("/d", "/new/e").done().entries, 76);
    assert_eq!((contents(host, "top/new/e"), host.names("top")), (before, vec!["new".into()]));
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_a_move_to_another_filesystem_within_a_mount() {
    let host = Host::with(&["d/run", "d/sub/f", "f", "linked/f"]);
    let _mounted = Mounted::new("tmpfs", "size=256k", host.at("other"));
    host.set_mode("d/run", 0o700);
    host.link("linked/link", "f");
    host.write("large/f", "x".repeat(1 << 20));
    let (fs, before) =
        (guard(host.disk(""), [Rule::deny(W, ["/other/no/sub/f"])]), host.snapshot(""));
    fs.rename("/d", "/other/no").fails(Denied);
    fs.rename("/linked", "/other/new/linked").fails(SpecialFile);
    fs.rename("/large", "/other/new/large").fails(TooLarge);
    fs.rename("/other", "/elsewhere").fails(Io);
    assert_eq!(host.snapshot(""), before);

    let tree = contents(&host, "d");
    assert_eq!(fs.rename("/d", "/other/new/d").done().entries, 4);
    assert_eq!(contents(&host, "other/new/d"), tree);
    host.write("other/f", "back");
    let replace = Move { overwrite: true, ..Move::new(path("/other/f"), path("/f")) };
    replace.run(&fs, &Call::new()).done();
    assert_eq!(host.read("f"), "back");
    assert_eq!(host.names(""), ["f", "large", "linked", "other"]);
    assert_eq!(host.names("other"), ["new"]);
}

fn use_up_inodes(host: &Host, dir: &str) {
    let refusal = (0..).find_map(|n| fs::write(host.at(&format!("{dir}/{n}")), "").err());
    assert_eq!(refusal.unwrap().kind(), io::ErrorKind::StorageFull);
}

/// A small filesystem at `small` with a tree `d`, and no block or inode left.
fn full(host: &Host) -> Mounted {
    let mounted = Mounted::new("tmpfs", "size=256k,nr_inodes=32", host.at("small"));
    plant(&host.disk("small"), &["/d/a", "/d/sub/b", "/f"]);
    use_up_inodes(host, "small");
    fs::write(host.at("small/0"), "x".repeat(1 << 20)).unwrap_err();
    mounted
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_on_a_full_disk() {
    let host = Host::with(&[]);
    let (_mounted, disk) = (full(&host), host.disk("small"));
    // First no inode is left, and then only no block.
    for spare in 1..5 {
        let before = host.snapshot("small");
        disk.write("/f", "new").fails(TooLarge);
        disk.edit("/f", "hit", "new").fails(TooLarge);
        disk.write("/new/parent/f", "new").fails(TooLarge);
        assert_eq!(host.snapshot("small"), before);
        disk.delete(&format!("/{spare}")).done();
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_a_directory_is_deleted_from_a_full_disk() {
    let host = Arc::new(Host::with(&[]));
    let _mounted = full(&host);
    let (fs, mover) = (guard(host.disk("small"), [Rule::deny(W, ["/d/keep"])]), host.clone());
    let appear = move || fs::rename(mover.at("small/f"), mover.at("small/d/keep")).unwrap();
    assert_eq!(hook::delete(&fs, "/d", hook::at(FIRST, appear)).0.unwrap_err().kind(), Denied);
    assert_eq!(paths(&fs.glob("*", "/d").done()), ["/d/a", "/d/keep", "/d/sub/b"]);
    assert_eq!(host.disk("small").delete("/d").done().entries, 5);
    assert!(!has_leftovers(&host, "small"));
    fs.write("/f", "there is room again").done();
}

#[test]
#[ignore = "needs root, to mount"]
fn all_or_nothing_a_mount_point_or_an_immutable_file_stops_a_delete() {
    let host = Host::with(&["d/a", "d/z"]);
    let _mounted = Mounted::new("tmpfs", "size=1m", host.at("d/m"));
    plant(&host.disk("d/m"), &["/e/a", "/e/fixed", "/e/z"]);
    let (before, fixed) = (host.snapshot(""), fs::File::open(host.at("d/m/e/fixed")).unwrap());
    assert_says(host.disk("").delete("/d").fails(Io), "nothing was deleted");
    ioctl_setflags(&fixed, ioctl_getflags(&fixed).unwrap() | IFlags::IMMUTABLE).unwrap();
    assert_says(host.disk("").delete("/d/m/e").fails(Io), "nothing was deleted");
    assert_eq!(host.snapshot(""), before);
}

#[test]
#[ignore = "needs root, to mount"]
fn on_a_full_disk_a_kill_during_the_second_check_finishes_the_delete() {
    let deleter = Child::new(|root| die_in_a_delete(root));
    let host = Host::with(&[]);
    let (mounted, disk) = (full(&host), host.disk("small"));
    deleter.command(mounted.0.to_str().unwrap()).output().unwrap();
    assert!(has_leftovers(&host, "small"));
    disk.ls("/d").fails(NotFound);
    disk.delete("/f").done();
    assert!(!has_leftovers(&host, "small") && !host.at("small/d").exists());
}

#[test]
#[ignore = "needs root, to mount"]
fn on_a_full_overlayfs_a_lower_directory_is_not_deleted() {
    let Overlayfs { host, .. } = &Overlayfs::new();
    let before = host.snapshot("top");
    use_up_inodes(host, "layers");
    host.disk("top").delete("/d").fails(TooLarge);
    assert_eq!(host.snapshot("top"), before);
}
