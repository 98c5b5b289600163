"""Where files live, and the operations that every backend has."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from types import MappingProxyType
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar

from leashfs import _native
from leashfs._calls import asynchronous, current
from leashfs.errors import ConfigError
from leashfs.types import (
    Binary,
    Copied,
    Deleted,
    Edited,
    Entry,
    Excerpt,
    Executed,
    FileMatches,
    Made,
    Moved,
    Results,
    Scope,
    Written,
)


class Backend:
    """A tree of files. Each operation releases the GIL, and has an async twin whose name starts with `a`."""

    def __init__(self, files: _native.Files) -> None:
        self._files = files

    def ls(self, path: str = "/", *, depth: int = 1) -> Results[Entry]:
        """Lists a directory, `depth` levels down."""
        return self._files.ls(current(), path, depth)

    def read(
        self,
        path: str,
        *,
        offset: int = 0,
        limit: int | None = None,
        column: int = 0,
        max_bytes: int | None = None,
        encoding: str | None = None,
    ) -> Excerpt | Binary:
        """Reads lines of text, from line `offset` (from 0). By default it stops at 2,000 lines."""
        options = {"offset": offset, "limit": limit, "column": column, "max_bytes": max_bytes, "encoding": encoding}
        return self._files.read(current(), path, options)

    def read_bytes(self, path: str) -> bytes:
        """Reads a whole file."""
        return self._files.read_bytes(current(), path)

    def glob(self, pattern: str, path: str = "/", *, include_ignored: bool = False) -> Results[str]:
        """Finds the files below `path`. A pattern without `/` matches the name at any depth."""
        return self._files.glob(current(), pattern, path, include_ignored)

    def grep(
        self,
        pattern: str,
        path: str = "/",
        *,
        glob: str | None = None,
        output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches",
        max_count: int | None = 1000,
        regex: bool = False,
        ignore_case: bool = False,
        context: int = 0,
        include_ignored: bool = False,
    ) -> Results[FileMatches]:
        """Finds lines, literally unless `regex`. A `max_count` of `None` finds them all."""
        options = {
            "glob": glob,
            "output_mode": output_mode,
            "max_count": max_count,
            "regex": regex,
            "ignore_case": ignore_case,
            "context": context,
            "include_ignored": include_ignored,
        }
        return self._files.grep(current(), pattern, path, options)

    def write(
        self, path: str, content: str | bytes, *, overwrite: bool = True, replacing: bytes | None = None
    ) -> Written:
        """Creates or replaces a file, with its parents. With `replacing`, only a file that holds just that."""
        content = content.encode() if isinstance(content, str) else content
        return self._files.write(current(), path, content, overwrite, replacing)

    def edit(self, path: str, old: str, new: str, *, replace_all: bool = False, encoding: str | None = None) -> Edited:
        """Replaces exact text, which must be unique unless `replace_all`."""
        return self._files.edit(
            current(), path, {"old": old, "new": new, "replace_all": replace_all, "encoding": encoding}
        )

    def multi_edit(
        self, path: str, edits: Iterable[tuple[str, str]], *, dry_run: bool = False, encoding: str | None = None
    ) -> Edited:
        """Makes each `(old, new)` edit on the result of the one before, or none. A dry run gives the diff."""
        return self._files.multi_edit(current(), path, {"edits": list(edits), "dry_run": dry_run, "encoding": encoding})

    def mkdir(self, path: str) -> Made:
        """Creates a directory, with its parents."""
        return self._files.mkdir(current(), path)

    def copy(self, source: str, destination: str, *, overwrite: bool = False) -> Copied:
        """Copies a file or a directory. `destination` is the whole new path."""
        return self._files.copy(current(), source, destination, overwrite)

    def move(self, source: str, destination: str, *, overwrite: bool = False) -> Moved:
        """Moves a file, a link or a directory. `destination` is the whole new path."""
        return self._files.move(current(), source, destination, overwrite)

    def delete(self, path: str) -> Deleted:
        """Deletes a file, a link, or a directory with all that it holds."""
        return self._files.delete(current(), path)

    def execute(
        self,
        command: str,
        *,
        side_effects: Sequence[Scope] = (),
        timeout: float | None = None,
        max_bytes: int | None = None,
    ) -> Executed:
        """Runs a shell command in the `Sandbox` at `/`, for two minutes by default. One that fails raises nothing."""
        options = {"side_effects": side_effects, "timeout": timeout, "max_bytes": max_bytes}
        return self._files.execute(current(), command, options)

    def resolve(self, path: str) -> str:
        """Where a path leads, with links followed. Nothing need be there."""
        return self._files.resolve(current(), path)

    als = asynchronous(ls)
    aread = asynchronous(read)
    aread_bytes = asynchronous(read_bytes)
    aglob = asynchronous(glob)
    agrep = asynchronous(grep)
    awrite = asynchronous(write)
    aedit = asynchronous(edit)
    amulti_edit = asynchronous(multi_edit)
    amkdir = asynchronous(mkdir)
    acopy = asynchronous(copy)
    amove = asynchronous(move)
    adelete = asynchronous(delete)
    aexecute = asynchronous(execute)
    aresolve = asynchronous(resolve)

    def _swapping_states(self, swap: "Swap", mount: str) -> "Backend":
        """The same stack with `swap(state, its mount)` for each `State`. The root's mount is the empty string."""
        return self


Swap: TypeAlias = Callable[["State", str], Backend]


def handle_of(backend: Backend) -> _native.Files:
    if not isinstance(backend, Backend):
        raise ConfigError(f"a {type(backend).__name__} is no leashfs backend; use one such as `leashfs.Disk(folder)`")
    return backend._files


class Disk(Backend):
    """A folder of the host. No call reaches outside it."""

    def __init__(self, root: str | PathLike[str]) -> None:
        super().__init__(_native.disk(root))


class Sandbox(Backend):
    """A folder of the host in which `execute` runs commands, under bubblewrap. Only a `Guard` grants the network."""

    def __init__(self, root: str | PathLike[str]) -> None:
        super().__init__(_native.sandbox(root))


class Store(Backend):
    """Files in a database that processes share: `sqlite:FILE` or `postgres://USER:PASSWORD@HOST/DATABASE`.

    The first call connects, and creates the tables if need be.
    """

    def __init__(self, url: str, *, namespace: str = _native.Store.DEFAULT_NAMESPACE) -> None:
        self._hold(_native.Store(url).namespace(namespace))

    def _hold(self, store: _native.Store) -> Self:
        self._store, self._files = store, store.files()
        return self

    def namespace(self, name: str) -> Self:
        """Another tree in the same database, on the same connections. No call reaches from one into another."""
        return copy.copy(self)._hold(self._store.namespace(name))


def store_of(store: object) -> _native.Store:
    if not isinstance(store, Store):
        raise ConfigError(f"a {type(store).__name__} is no leashfs store; use `leashfs.Store(url)`")
    return store._store


Rewinder = TypeVar("Rewinder", _native.State, _native.Overlay)


class Rewindable(Backend, Generic[Rewinder]):
    """A backend with snapshots. Each costs what has changed, not what the tree holds."""

    _rewinder: Rewinder

    def _hold(self, rewinder: Rewinder) -> Self:
        self._rewinder, self._files = rewinder, rewinder.files()
        return self

    def snapshot(self, name: str) -> None:
        """Remembers things as they are now, under a new name."""
        self._rewinder.snapshot(current(), name)

    def rewind(self, snapshot: str) -> None:
        """Goes back to a snapshot, which stays."""
        self._rewinder.rewind(current(), snapshot)

    def snapshots(self) -> list[str]:
        """The names of the snapshots, in order."""
        return self._rewinder.snapshots(current())

    def delete_snapshot(self, name: str) -> None:
        """Forgets a snapshot, and frees what it alone held."""
        self._rewinder.delete_snapshot(current(), name)

    asnapshot = asynchronous(snapshot)
    arewind = asynchronous(rewind)
    asnapshots = asynchronous(snapshots)
    adelete_snapshot = asynchronous(delete_snapshot)


class State(Rewindable[_native.State]):
    """Files in memory, up to `quota` bytes."""

    def __init__(self, *, quota: int = _native.State.DEFAULT_QUOTA) -> None:
        self._hold(_native.State(quota))

    def branch(self, snapshot: str) -> Self:
        """An independent state that starts from a snapshot, and knows the same snapshots."""
        return copy.copy(self)._hold(self._rewinder.branch(current(), snapshot))

    abranch = asynchronous(branch)

    def dump(self) -> dict[str, Any]:
        """All of it, in a versioned form that JSON can hold."""
        return self._rewinder.dump()

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        """The state that `dump` described."""
        return cls()._hold(_native.State.load(dict(stored)))

    def _swapping_states(self, swap: Swap, mount: str) -> Backend:
        return swap(self, mount)


class Composite(Backend):
    """Backends mounted into one tree. The longest path wins; with no mount at `/`, nothing lives outside them."""

    def __init__(self, mounts: Mapping[str, Backend]) -> None:
        super().__init__(_native.composite([(path, handle_of(backend)) for path, backend in mounts.items()]))
        self.mounts: Mapping[str, Backend] = MappingProxyType(dict(mounts))

    def _swapping_states(self, swap: Swap, mount: str) -> Backend:
        below = {path: f"{mount}/{path.strip('/')}".rstrip("/") for path in self.mounts}
        return Composite({path: it._swapping_states(swap, below[path]) for path, it in self.mounts.items()})
