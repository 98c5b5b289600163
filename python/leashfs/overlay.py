"""Changes kept above a backend, for a person to review."""

import copy
from collections.abc import Iterable
from typing import Self, TypeAlias

from leashfs import _native
from leashfs._calls import asynchronous, current
from leashfs.backends import Backend, Rewindable, State, Store, handle_of, store_of
from leashfs.types import Changed

Paths: TypeAlias = str | Iterable[str] | None
"""Chooses the changes at and below these paths, from the overlay's root. `None` is all of them, and `[]` is none."""


class Overlay(Rewindable[_native.Overlay]):
    """Shows `below` with changes on top, and leaves it untouched until they are committed.

    The changes live in memory, or in `keep_in`: a store's namespace or a state that serves this overlay alone.
    The methods that other backends lack are the operator's. No tool offers them, and no rule binds them.
    """

    _below: Backend | None = None

    def __init__(self, below: Backend, *, keep_in: Store | State | None = None) -> None:
        keep_in = State() if keep_in is None else keep_in
        if isinstance(keep_in, State):
            self._hold(_native.Overlay.in_state(handle_of(below), keep_in._rewinder))
        else:
            self._hold(_native.Overlay.in_store(handle_of(below), store_of(keep_in)))
        self._below = below

    @classmethod
    def _of(cls, overlay: _native.Overlay) -> Self:
        return cls.__new__(cls)._hold(overlay)

    def changes(self, paths: Paths = None) -> list[Changed]:
        """What has changed, in path order."""
        return self._rewinder.changes(current(), _listed(paths))

    def conflicts(self, paths: Paths = None) -> list[str]:
        """The paths for which a commit would refuse now."""
        return self._rewinder.conflicts(current(), _listed(paths))

    def diff(self, paths: Paths = None) -> bytes:
        """A patch that `git apply` accepts. It has the files' own bytes, in whatever encoding."""
        return self._rewinder.diff(current(), _listed(paths))

    def commit(self, paths: Paths = None) -> list[Changed]:
        """Applies the changes below, or none if something there is no longer what a change was based on."""
        return self._rewinder.commit(current(), _listed(paths))

    def discard(self, paths: Paths = None) -> list[Changed]:
        """Drops the changes, and says which they were."""
        return self._rewinder.discard(current(), _listed(paths))

    def branch(self, snapshot: str, name: str) -> Self:
        """A new, independent overlay on the same backend, which starts with a snapshot's changes."""
        return copy.copy(self)._hold(self._rewinder.branch(current(), snapshot, name))

    def on_branch(self, name: str) -> Self:
        """The overlay of a branch that exists. The first one is `main`."""
        return copy.copy(self)._hold(self._rewinder.on_branch(name))

    def branches(self) -> list[str]:
        """The names of the branches, in order."""
        return self._rewinder.branches(current())

    def delete_branch(self, name: str) -> None:
        """Forgets another branch than this one and `main`, with all its changes."""
        self._rewinder.delete_branch(current(), name)

    achanges = asynchronous(changes)
    aconflicts = asynchronous(conflicts)
    adiff = asynchronous(diff)
    acommit = asynchronous(commit)
    adiscard = asynchronous(discard)
    abranch = asynchronous(branch)
    abranches = asynchronous(branches)
    adelete_branch = asynchronous(delete_branch)


def _listed(paths: Paths) -> list[str]:
    if paths is None:
        return ["/"]
    # Taken apart, a string would give `/`, which chooses everything.
    return [paths] if isinstance(paths, str) else list(paths)
