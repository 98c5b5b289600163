"""`leashfs.toml`."""

from os import PathLike
from typing import Self

from leashfs import _native
from leashfs._calls import asynchronous, current
from leashfs.agent import Agent, Checkpointer
from leashfs.backends import State, Swap
from leashfs.overlay import Overlay
from leashfs.rules import Guard, Policy
from leashfs.types import Diagnostic


class Config:
    """Mounts, rules, gates and subagents. Make one with `load`, `discover` or `starter`."""

    def __init__(self, config: _native.Config) -> None:
        self._config = config

    @classmethod
    def load(cls, file: str | PathLike[str]) -> Self:
        """Loads a file that you chose. It may mount any folder."""
        return cls(_native.Config.load(file))

    @classmethod
    def discover(cls, folder: str | PathLike[str] = ".") -> Self | None:
        """Loads the `leashfs.toml` of a folder, if it has one. It can mount only what lies below it."""
        found = _native.Config.discover(folder)
        return cls(found) if found else None

    @classmethod
    def starter(cls, folder: str | PathLike[str] = ".") -> Self:
        """Mounts a folder at `/`, with common secret files denied and `.git` read-only."""
        return cls(_native.Config.starter(folder))

    @property
    def policy(self) -> Policy:
        return Policy(self._config.policy().rules())

    def guard(self) -> Guard:
        """The mounts behind the rules. Fails if `interrupt_on` gates a tool, which only an agent would heed."""
        return Guard._of(self._config.guard(), lambda swap, mount: self._swapping_states(swap, mount).guard())

    def agent(self, name: str | None = None) -> Agent:
        """The main agent, or a subagent. Its paused calls wait where `leashfs pending` finds them."""
        return Agent._of(self._config.agent(name))

    def checkpointer(self) -> Checkpointer:
        """Where the agents of this configuration keep their paused calls."""
        return Checkpointer(self._config.checkpointer())

    def overlay(self, path: str | None = None) -> Overlay:
        """The overlay that is mounted at `path`, or else the only one. It is behind no rules: keep it from a model."""
        return Overlay._of(self._config.overlay(path))

    def on_branch(self, name: str) -> Self:
        """The same configuration with each overlay on another branch, which has paused calls of its own."""
        return type(self)(self._config.on_branch(name))

    def check(self) -> list[Diagnostic]:
        """What `leashfs check` finds. It walks the mounts for links."""
        return self._config.check(current())

    acheck = asynchronous(check)

    def _swapping_states(self, swap: Swap, mount: str) -> Self:
        def replace(path: str, quota: int) -> _native.Files:
            return swap(State(quota=quota), (mount + path).rstrip("/"))._files

        return type(self)(self._config.replacing_states(replace))
