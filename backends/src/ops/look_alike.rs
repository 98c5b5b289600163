//! When a path is not found, finds the one that looks the same, if the caller may see it.

use std::sync::{Arc, Mutex, PoisonError};

use crate::{
    Call, Error, ErrorKind, Filesystem, Found, Kind, Result, VPath, Visitor, Want, name::appearance,
};

pub(super) async fn explain<T>(
    fs: &dyn Filesystem,
    call: &Call,
    asked: &VPath,
    result: Result<T>,
) -> Result<T> {
    let error = match result {
        Err(error) if error.kind() == ErrorKind::NotFound => error,
        other => return other,
    };
    let names = asked.names().map(|name| appearance(name).into_owned()).collect();
    let hunt = Arc::new(Hunt { names, found: Mutex::default() });
    let start = Level { hunt: hunt.clone(), dir: VPath::root(), depth: 0 };
    let walked = fs.walk(&call.clone().approving([]), &VPath::root(), Arc::new(start)).await;
    match hunt.found.lock().unwrap_or_else(PoisonError::into_inner).as_slice() {
        [found] if walked.is_ok() && found != asked => Err(error.because(hint(found))),
        _ => Err(error),
    }
}

fn hint(found: &VPath) -> String {
    let spelling = match found.as_str().is_ascii() {
        true => String::new(),
        false => format!(", spelled {}", found.as_str().escape_default()),
    };
    format!("no such file or directory, but there is one that looks the same: {found}{spelling}")
}

struct Hunt {
    names: Vec<String>,
    found: Mutex<Vec<VPath>>,
}

struct Level {
    hunt: Arc<Hunt>,
    dir: VPath,
    depth: usize,
}

impl Visitor for Level {
    fn want(&self, name: &str, kind: Kind) -> Want {
        match &self.hunt.names[self.depth..] {
            [last] if *last == appearance(name) => Want::Mention,
            [next, _, ..] if kind == Kind::Directory && *next == appearance(name) => {
                Want::Enter(Arc::new(Self {
                    hunt: self.hunt.clone(),
                    dir: self.dir.child(name),
                    depth: self.depth + 1,
                }))
            }
            _ => Want::Nothing,
        }
    }

    fn take(&self, name: &str, _: Found<'_>) {
        self.hunt.found.lock().unwrap_or_else(PoisonError::into_inner).push(self.dir.child(name));
    }

    fn miss(&self, _: &str, _: Error) {}
}
