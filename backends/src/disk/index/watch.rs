//! The kernel's change events.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::File,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    sync::{Arc, Weak},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

use super::node::Node;
use crate::{disk::folder::Folder, name::is_temporary};

/// Searches are numbered. What one found holds for a later one if nothing has put it in doubt since.
#[derive(Debug, Clone, Copy)]
pub(super) struct Era {
    pub now: u64,
    /// The first search whose listings still hold.
    pub listings: u64,
    /// The first search whose checks of files still hold.
    pub files: u64,
}

pub(super) struct Watcher {
    is_wanted: bool,
    events: Option<OwnedFd>,
    /// The table of mounts. No event tells of a mount over a directory or a file.
    mounts: Option<File>,
    /// A directory has two nodes if a mount shows it twice.
    watched: HashMap<i32, Vec<Weak<Node>>>,
    era: Era,
}

impl Watcher {
    pub fn new(is_wanted: bool) -> Self {
        Self {
            is_wanted,
            events: None,
            mounts: None,
            watched: HashMap::new(),
            era: Era { now: 1, listings: 1, files: 1 },
        }
    }

    /// `false` if the system has no watch to give.
    pub fn watch(&mut self, folder: &Folder, node: &Arc<Node>) -> bool {
        if std::mem::take(&mut self.is_wanted) {
            self.mounts = File::open("/proc/self/mountinfo").ok();
            let init = |_| inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok();
            self.events = self.mounts.as_ref().and_then(init);
        }
        let Some(events) = &self.events else { return false };
        let of_files = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let of_names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        // By its handle, because its path may lead elsewhere by now.
        let handle = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
        let added = inotify::add_watch(events, handle, of_files | of_names);
        let Ok(nodes) = added.map(|watch| self.watched.entry(watch).or_default()) else {
            return false;
        };
        nodes.retain(|other| other.as_ptr() != Arc::as_ptr(node));
        nodes.push(Arc::downgrade(node));
        true
    }

    /// Applies every event so far. A change has queued its event by the time that its call returns.
    pub fn catch_up(&mut self, mut doubts_all: bool) -> Era {
        self.era.now += 1;
        doubts_all |= self.mounts.as_ref().is_some_and(has_changed);
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader =
            self.events.as_ref().map(|events| inotify::Reader::new(events, &mut buffer));
        while let Some(next) = reader.as_mut().map(inotify::Reader::next) {
            let event = match next {
                Ok(event) => event,
                Err(errno) => {
                    doubts_all |= errno != Errno::AGAIN;
                    break;
                }
            };
            let (what, name) =
                (event.events(), event.file_name().map(|it| OsStr::from_bytes(it.to_bytes())));
            doubts_all |= what.contains(ReadFlags::QUEUE_OVERFLOW);
            // A new name, or one that is gone, may be a way to write a file known by another.
            let mut may_be_a_link = what.contains(ReadFlags::CREATE);
            let of_names = what.intersects(
                ReadFlags::CREATE | ReadFlags::DELETE | ReadFlags::MOVED_FROM | ReadFlags::MOVED_TO,
            );
            for node in
                self.watched.get(&event.wd()).into_iter().flatten().filter_map(Weak::upgrade)
            {
                let mut memory = node.write();
                may_be_a_link |= what.contains(ReadFlags::MODIFY)
                    && name.is_some_and(|name| memory.entry(name).is_none());
                memory.note_change(name, of_names);
                memory.is_watched &= !what.contains(ReadFlags::IGNORED);
            }
            if may_be_a_link && !name.is_some_and(|it| is_temporary(&it.to_string_lossy())) {
                self.era.files = self.era.now;
            }
            if what.contains(ReadFlags::IGNORED) {
                self.watched.remove(&event.wd());
            }
        }
        if doubts_all {
            (self.era.listings, self.era.files) = (self.era.now, self.era.now);
        }
        self.era
    }

    /// Gives back the watches of directories that are no longer remembered.
    pub fn tidy(&mut self) {
        let Some(events) = &self.events else { return };
        self.watched.retain(|&watch, nodes| {
            nodes.retain(|node| node.strong_count() > 0);
            if nodes.is_empty() {
                _ = inotify::remove_watch(events, watch);
            }
            !nodes.is_empty()
        });
    }
}

/// Whether anything was mounted or unmounted since this was last asked.
fn has_changed(mounts: &File) -> bool {
    poll(&mut [PollFd::new(mounts, PollFlags::PRI)], Some(&Timespec::default())) != Ok(0)
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // Closing it makes the kernel wait for some milliseconds.
        if let Some(events) = self.events.take() {
            blocking::unblock(move || drop(events)).detach();
        }
    }
}
