//! The sizes past which leashfs refuses at once.

use std::time::Duration;

/// Bytes in a path or a pattern.
pub const PATH_BYTES: usize = 4096;
/// Bytes in one name of a path.
pub const NAME_BYTES: usize = 255;
/// Names in a path.
pub const PATH_DEPTH: usize = 256;
/// Links followed in one call.
pub const LINK_HOPS: usize = 40;
/// Bytes in a file that is written, edited or read whole.
pub const FILE_BYTES: u64 = 256 << 20;
/// Bytes in all the files of one copy, or of one move between mounts.
pub const COPY_BYTES: u64 = 1 << 30;
/// Edits in one call.
pub const EDITS: usize = 1000;
/// Alternatives that the braces of one pattern expand to.
pub const BRACE_ALTERNATIVES: usize = 1024;
/// Bytes in a grep pattern.
pub const GREP_PATTERN_BYTES: usize = 64 << 10;
/// Bytes in a compiled regular expression.
pub const REGEX_BYTES: usize = 10 << 20;
/// Lines of context on each side of a match.
pub const CONTEXT_LINES: usize = 100;
/// Bytes that grep holds of one line and its context.
pub const LINE_BYTES: usize = 256 << 20;
/// Bytes in a `.gitignore`. A larger one is not applied.
pub const IGNORE_FILE_BYTES: u64 = 1 << 20;
/// How long a search runs when its call has no deadline.
pub const SEARCH_TIME: Duration = Duration::from_secs(60);
/// How long a call waits for another process to finish a change.
pub const LOCK_WAIT: Duration = Duration::from_secs(60);
/// Calls that one store serves at a time, each on a connection. Further calls wait.
pub const STORE_CALLS: usize = 8;
/// Bytes in a shell command.
pub const COMMAND_BYTES: usize = 100_000;
/// How long a shell command may be given.
pub const COMMAND_TIME: Duration = Duration::from_secs(3600);
/// Entries that the index of one disk remembers. Further directories are searched without it.
pub const INDEX_ENTRIES: usize = 400_000;
/// Bytes in the filters of one disk's index.
pub const INDEX_BYTES: usize = 96 << 20;
