"""Deep Code's permission scopes."""

from collections.abc import Sequence
from os import PathLike

from leashfs import _native
from leashfs._calls import asynchronous, current
from leashfs.types import Mode, Operation, Scope


class Scopes:
    """The `.deepcode/settings.json` of a project and of the user's `home`, read anew for each verdict.

    Give it to a `Guard`, or ask it about tools of your own.
    """

    def __init__(self, project: str | PathLike[str], *, home: str | PathLike[str] | None = None) -> None:
        self._scopes = _native.Scopes(project, home)

    def decide(self, scopes: Sequence[Scope]) -> Mode:
        """The verdict on a call that has all these scopes."""
        return self._scopes.decide(scopes)

    def scope_of(self, operation: Operation, host_path: str | PathLike[str]) -> Scope:
        """The scope of an operation on a host path, by where that really is. A relative one starts at the project."""
        return self._scopes.scope_of(operation, host_path)

    def allow_always(self, scopes: Sequence[Scope]) -> None:
        """Allows these in the project's settings. Raises `InvalidError`, with the reason, where that could not hold."""
        self._scopes.allow_always(current(), scopes)

    aallow_always = asynchronous(allow_always)
