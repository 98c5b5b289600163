"""Path rules, their analysis, and the guard that enforces them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias

from leashfs import _native
from leashfs._calls import asynchronous, current
from leashfs.backends import Backend, Swap, handle_of
from leashfs.errors import ConfigError, InvalidError
from leashfs.scopes import Scopes
from leashfs.types import Diagnostic, Explanation, Mode, Operation


@dataclass(frozen=True)
class Rule:
    """One line of a policy. `write` covers deletes too."""

    operations: Sequence[Operation]
    paths: Sequence[str]
    mode: Mode

    def __post_init__(self) -> None:
        Policy([self])

    @classmethod
    def allow(cls, operations: Sequence[Operation], paths: Sequence[str]) -> Self:
        return cls(operations, paths, "allow")

    @classmethod
    def interrupt(cls, operations: Sequence[Operation], paths: Sequence[str]) -> Self:
        return cls(operations, paths, "interrupt")

    @classmethod
    def deny(cls, operations: Sequence[Operation], paths: Sequence[str]) -> Self:
        return cls(operations, paths, "deny")


class RuleLike(Protocol):
    """Anything with a rule's fields, such as Deep Agents' `FilesystemPermission`."""

    @property
    def operations(self) -> Sequence[str]: ...
    @property
    def paths(self) -> Sequence[str]: ...
    @property
    def mode(self) -> str: ...


class Verdict(NamedTuple):
    mode: Mode
    rule: str | None
    """Such as `rule 2`. `None` if no rule matches, which allows."""


Rules: TypeAlias = Iterable[RuleLike | Mapping[str, Any]]
"""A `Policy` is one such."""


class Policy:
    """Rules in order. The first that matches decides, and no match allows."""

    _policy: _native.Policy

    def __init__(self, rules: Rules = ()) -> None:
        try:
            self._policy = rules._policy if isinstance(rules, Policy) else _native.Policy(list(map(_fields, rules)))
        except InvalidError as error:
            raise ConfigError(str(error)) from None

    def __iter__(self) -> Iterator[Rule]:
        return (Rule(**fields) for fields in self._policy.rules())

    def verdict(self, operation: Operation, path: str, *, is_directory: bool = False) -> Verdict:
        """What the rules say of a path as it is spelled. `Guard.explain` follows links too."""
        return Verdict(*self._policy.verdict(operation, path, is_directory))

    def check(self) -> list[Diagnostic]:
        """The holes in the rules, as errors, and then the warnings."""
        return self._policy.check()

    def compare(self, other: Rules) -> list[Diagnostic]:
        """What `other` permits and this does not, with examples. Empty only if that is proved to be nothing."""
        return self._policy.compare(Policy(other)._policy)


def _fields(rule: RuleLike | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(rule, Mapping):
        return dict(rule)
    try:
        return {"operations": rule.operations, "paths": rule.paths, "mode": rule.mode}
    except AttributeError:
        raise ConfigError(f"{rule!r} is no rule: it needs `operations`, `paths` and `mode`") from None


class Guard(Backend):
    """A backend behind rules and `scopes`, of which the stricter verdict holds.

    Rules with a hole are refused unless `allow_holes`. `audit` names a log file.
    """

    def __init__(
        self,
        backend: Backend,
        rules: Rules = (),
        *,
        scopes: Scopes | None = None,
        allow_holes: bool = False,
        audit: str | PathLike[str] | None = None,
    ) -> None:
        policy, settings = Policy(rules), None if scopes is None else scopes._scopes
        self._guard = _native.Guard(handle_of(backend), policy._policy, settings, allow_holes, audit)
        self._files = self._guard.files()
        self._remake: Callable[[Swap, str], Backend] | None = lambda swap, mount: Guard(
            backend._swapping_states(swap, mount), policy, scopes=scopes, allow_holes=allow_holes, audit=audit
        )

    @classmethod
    def _of(cls, guard: _native.Guard, remake: Callable[[Swap, str], Backend] | None = None) -> Self:
        made = cls.__new__(cls)
        made._guard, made._files, made._remake = guard, guard.files(), remake
        return made

    def _swapping_states(self, swap: Swap, mount: str) -> Backend:
        return self._remake(swap, mount) if self._remake else self

    def explain(self, access: Literal["read", "write", "edit", "delete"], path: str) -> Explanation:
        """The verdict on what is now at `path`. It looks behind the rules, so keep it from the model."""
        return self._guard.explain(current(), access, path)

    aexplain = asynchronous(explain)
