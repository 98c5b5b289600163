//! What a move and a copy ask of their destination.

use crate::{
    Affected, Call, Error, ErrorKind, Filesystem, Guarded, Result, VPath, carry::ask_to_arrive,
    limits,
};

/// One end of a move or a copy, with its links followed.
pub(super) struct End {
    pub call: Call,
    pub path: VPath,
    pub awaited: Vec<Guarded>,
}

/// Fails as the arrival of `entries` at `path` would, and changes nothing.
pub(super) async fn ask(
    fs: &dyn Filesystem,
    call: &Call,
    path: &VPath,
    entries: &[Affected],
    overwrite: bool,
) -> Result<End> {
    let ask = |call: Call, path: VPath| async move {
        let (_, awaited) = ask_to_arrive(fs, &call, &path, entries, overwrite).await?;
        Ok(End { call, path, awaited })
    };
    let end = call.follow(path, ask).await?;
    if entries.iter().any(|entry| end.path.join(&entry.path).is_past_limits()) {
        return Err(too_deep().at(path));
    }
    Ok(end)
}

pub(super) fn too_deep() -> Error {
    let (depth, bytes) = (limits::PATH_DEPTH, limits::PATH_BYTES);
    let reason = format!("an entry would lie past the limit of {depth} levels or {bytes} bytes");
    Error::new(ErrorKind::TooLarge, reason)
}
