//! Carrying a tree through the primitives: asking what a change would do, loading it, and moving by copy.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    Affected, Call, Change, Check, Consent, Create, Error, ErrorKind, Filesystem, Guarded, Kind,
    Metadata, Rename, Result, VPath, host::clock_tick, limits,
};

/// What a person would have to approve of a change that was [only asked](Error::only_asked).
fn awaited(asked: Result<()>) -> Result<Vec<Guarded>> {
    match asked {
        Err(error) if error.kind() == ErrorKind::ApprovalRequired => Ok(error.guarded().into()),
        other => other.map(|()| Vec::new()),
    }
}

/// The entries that would leave `path` in a move, and what a person must approve of that.
pub(crate) async fn ask_to_leave(
    fs: &dyn Filesystem,
    call: &Call,
    path: &VPath,
) -> Result<(Vec<Affected>, Vec<Guarded>)> {
    let (sender, seen) = mpsc::channel();
    let check = Check::new(move |entries| {
        _ = sender.send(entries.to_vec());
        Err(Error::only_asked())
    });
    let awaited = awaited(fs.apply(call, path, Change::Remove(check.reading(true))).await)?;
    Ok((seen.try_recv().map_err(|_| Error::not_found(path))?, awaited))
}

/// What is at `path`, and what a person must approve. Fails as the arrival of `entries` would.
pub(crate) async fn ask_to_arrive(
    fs: &dyn Filesystem,
    call: &Call,
    path: &VPath,
    entries: &[Affected],
    overwrite: bool,
) -> Result<(Option<Metadata>, Vec<Guarded>)> {
    let (sender, seen) = mpsc::channel();
    let consent = Consent::new(move |entries, occupant| {
        _ = sender.send(occupant);
        Consent::overwriting(overwrite).admit(entries, occupant).and(Err(Error::only_asked()))
    });
    let entries = entries.iter().map(|entry| (entry.clone(), Bytes::new())).collect();
    let awaited = awaited(fs.apply(call, path, Change::Create(Create { entries, consent })).await)?;
    Ok((seen.try_recv().ok().flatten(), awaited))
}

impl Affected {
    /// Refuses to carry more than can be held in memory.
    pub fn ensure_small(entries: &[Self]) -> Result<()> {
        let sizes = || entries.iter().filter_map(|entry| entry.metadata.size);
        if sizes().sum::<u64>() > limits::COPY_BYTES {
            let limit = limits::COPY_BYTES >> 30;
            let reason = format!("holds more than the limit of {limit} GiB; take it in parts");
            return Err(Error::new(ErrorKind::TooLarge, reason));
        }
        sizes().try_for_each(Error::check_file_size)
    }
}

/// Gives each file below `top` its content, and each directory its mode. Errors name paths below `asked`.
pub(crate) async fn load(
    fs: &dyn Filesystem,
    call: &Call,
    top: &VPath,
    asked: &VPath,
    entries: &[Affected],
) -> Result<Arc<[(Affected, Bytes)]>> {
    let mut loaded = Vec::new();
    for entry in entries {
        let call = entry.path.names().fold(call.clone(), |call, name| call.entering(name));
        let one = load_one(fs, &call, &top.join(&entry.path), entry.clone()).await;
        loaded.push(one.map_err(|error| error.of_listed(&asked.join(&entry.path)))?);
    }
    Ok(loaded.into())
}

async fn load_one(
    fs: &dyn Filesystem,
    call: &Call,
    path: &VPath,
    mut entry: Affected,
) -> Result<(Affected, Bytes)> {
    call.check()?;
    if entry.metadata.kind == Kind::Directory {
        entry.metadata.mode = fs.stat(call, path).await?.mode;
        return Ok((entry, Bytes::new()));
    }
    let file = fs.open(call, path).await?;
    Ok((entry, crate::unblock(|| file.into_bytes()).await?.into()))
}

/// A [`Rename`] from one filesystem to another, or within one that can't rename: it copies, and
/// then removes. If the entry changes meanwhile, or the process is killed, both may remain.
pub async fn rename_by_copying(
    source: &dyn Filesystem,
    call: &Call,
    from: &VPath,
    destination: &dyn Filesystem,
    rename: Rename,
) -> Result<()> {
    let (entries, awaited) = ask_to_leave(source, call, from).await?;
    Error::require_approval(awaited)?;
    let Rename { to, call: there, consent } = rename;
    // No file is opened before the rules above have agreed.
    let (occupant, _) = ask_to_arrive(destination, &there, &to, &entries, true).await?;
    consent.admit(&entries, occupant)?;
    if entries.iter().any(|entry| matches!(entry.metadata.kind, Kind::Link | Kind::Special)) {
        let reason = "is or holds a link, pipe, socket or device, which can't leave its filesystem; copy it instead";
        return Err(Error::new(ErrorKind::SpecialFile, reason));
    }
    Affected::ensure_small(&entries)?;
    if let Some(time) = time_to_settle(&entries, Timestamp::now()) {
        crate::unblock(move || std::thread::sleep(time)).await;
    }
    let loaded = load(source, call, from, from, &entries).await?;
    let shown = entries.clone();
    let consent = Consent::new(move |_, occupant| consent.admit(&shown, occupant));
    destination.apply(&there, &to, Change::Create(Create { entries: loaded, consent })).await?;

    let unchanged = Check::new(move |now| match now == entries {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Changed, "it changed meanwhile")),
    });
    source.apply(&call.unstoppable(), from, Change::Remove(unchanged)).await.map_err(|error| {
        let reason = format!("was copied, but stays here too: {}", error.reason());
        Error::new(ErrorKind::Io, reason)
    })
}

/// How long it takes until any change to these files would show in their times.
fn time_to_settle(entries: &[Affected], now: Timestamp) -> Option<Duration> {
    let unsettled = entries.iter().filter_map(|entry| entry.metadata.modified).filter_map(|time| {
        let tick = clock_tick(time.subsec_nanosecond() == 0);
        (now.duration_since(time).unsigned_abs() < tick).then_some(tick)
    });
    unsettled.max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_waits_for_a_clock_that_counts_in_seconds() {
        let at = |millisecond| Timestamp::from_millisecond(millisecond).unwrap();
        for (modified, waits) in
            [(10_499, Some(20)), (10_400, None), (10_000, Some(3000)), (7_000, None)]
        {
            let file =
                Affected { path: VPath::root(), metadata: Metadata::file(0, Some(at(modified))) };
            assert_eq!(time_to_settle(&[file], at(10_500)), waits.map(Duration::from_millis));
        }
    }
}
