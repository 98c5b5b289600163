//! A path parses to just the names that it spells, or is refused for a stated cause.
//! The input is two paths, a line each.
#![no_main]

use leashfs::{ErrorKind, VPath, limits};
use leashfs_model::naive;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (first, second) = input.split_once('\n').unwrap_or((input, ""));
    let (Some(a), Some(b)) = (parse(first), parse(second)) else { return };
    let [of_a, of_b] = [first, second].map(names);
    assert_eq!(a.cmp(&b), of_a.cmp(&of_b));
    assert_eq!(a.starts_with(&b), of_a.starts_with(&of_b));
    assert_eq!(names(a.join(&b).as_str()), [of_a, of_b].concat());
    assert_eq!(a.join(&b).strip_prefix(&a), Some(b));
});

fn parse(text: &str) -> Option<VPath> {
    let parsed = VPath::parse(text);
    assert_eq!(parsed.is_ok(), is_valid(text), "{parsed:?}");
    let shown = parsed.as_ref().map_or_else(ToString::to_string, ToString::to_string);
    assert!(!shown.contains(|c: char| c.is_control() && c != '\t'), "{shown:?}");
    let path = parsed.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidPath)).ok()?;
    assert_eq!(path.as_str(), format!("/{}", names(text).join("/")));
    assert_eq!(VPath::parse(path.as_str()).unwrap(), path);
    match path.parent() {
        Some(parent) => assert_eq!(parent.child(path.name().unwrap()), path),
        None => assert!(path.is_root()),
    }
    Some(path)
}

fn is_valid(text: &str) -> bool {
    let drive = text.strip_prefix(|c: char| c.is_ascii_alphabetic());
    let is_windows = text.starts_with(r"\\")
        || drive.is_some_and(|it| it == ":" || it.starts_with(":/") || it.starts_with(r":\"));
    let is_name = |name: &&str| {
        *name != ".."
            && !name.contains('\0')
            && name.len() <= limits::NAME_BYTES
            && !naive::fold(name).starts_with(".leashfs-tmp-")
    };
    !is_windows
        && text.split('/').next() != Some("~")
        && text.strip_prefix('/').unwrap_or(text).len() < limits::PATH_BYTES
        && names(text).len() <= limits::PATH_DEPTH
        && names(text).iter().all(is_name)
}

fn names(text: &str) -> Vec<&str> {
    text.split('/').filter(|name| !["", "."].contains(name)).collect()
}
