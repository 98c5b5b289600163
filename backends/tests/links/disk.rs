use std::{fs, os::unix::fs::symlink, time::Duration};

use futures_lite::future::block_on;
use leashfs_backends::{Call, Disk, Error, ErrorKind, Filesystem, Operations, ops::WriteFile};
use tempfile::TempDir;

use crate::path;

/// A folder with the file `d/e/f`, and these links.
fn folder(links: &[(&str, &str)]) -> (TempDir, Disk) {
    let host = TempDir::new().unwrap();
    fs::create_dir_all(host.path().join("d/e")).unwrap();
    fs::write(host.path().join("d/e/f"), "").unwrap();
    for (name, target) in links {
        let target = target.replace("ROOT", host.path().to_str().unwrap());
        symlink(target, host.path().join(name)).unwrap();
    }
    let disk = Disk::new(host.path()).unwrap();
    (host, disk)
}

fn refusal(disk: &Disk, text: &str) -> Option<Error> {
    block_on(disk.open(&Call::new(), &path(text))).err()
}

#[test]
fn confinement_a_link_is_reported_with_the_path_that_it_leads_to() {
    let (_host, disk) = folder(&[
        ("d/near", "./e"),
        ("d/e/up", "../../d/e/f"),
        ("absolute", "ROOT/d"),
        ("out", ".."),
        ("twisted", "d/near/../e"),
    ]);
    for (asked, link, rewritten) in [
        ("/d/near/f", "/d/near", Some("/d/e/f")),
        ("/d/e/up", "/d/e/up", Some("/d/e/f")),
        ("/absolute/e/f", "/absolute", Some("/d/e/f")),
        ("/out/f", "/out", None),
        ("/twisted/f", "/twisted", None),
    ] {
        let report = refusal(&disk, asked).unwrap().link().cloned().unwrap();
        assert_eq!((report.at, report.rewritten), (path(link), rewritten.map(path)), "{asked}");
    }
}

#[test]
fn what_is_no_link_is_told_apart_from_one() {
    let (_host, disk) = folder(&[]);
    assert_eq!(refusal(&disk, "/d/e/f"), None);
    assert_eq!(refusal(&disk, "/d/e"), Some(Error::is_a_directory(&path("/d/e"))));
    for missing in ["/d/gone", "/gone/f", "/d/e/f/below"] {
        assert_eq!(refusal(&disk, missing), Some(Error::not_found(&path(missing))));
    }
    assert_eq!(block_on(disk.ls("/d/e/f")).unwrap_err().kind(), ErrorKind::NotADirectory);
    block_on(disk.write("/d/new/f", "")).unwrap();
}

#[test]
fn a_change_waits_for_a_writer_that_has_mounted_its_folder() {
    let (host, disk) = folder(&[]);
    let other_writer = fs::File::open(host.path().join("d")).unwrap();
    other_writer.lock().unwrap();
    let call = Call::new().within(Duration::from_millis(200));
    let waited = block_on(WriteFile::new(path("/d/f"), "").run(&disk, &call));
    assert_eq!(waited.unwrap_err().kind(), ErrorKind::TimedOut);
    block_on(disk.write("/f", "")).unwrap();
}
