"""Files that live in the graph's state, and so in one conversation."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired

from deepagents.backends.protocol import FileData
from deepagents.backends.utils import file_data_to_string
from deepagents.middleware.filesystem import FilesystemState, _BlobPayloadState
from langchain.agents.middleware.types import PrivateStateAttr
from langgraph._internal._constants import CONFIG_KEY_READ, CONFIG_KEY_SEND
from langgraph.channels.delta import DeltaChannel
from langgraph.config import get_config

from leashfs import _native
from leashfs.backends import Backend, State
from leashfs.errors import InvalidError

FILES = "files"
DIRECTORIES = "leashfs_directories"
OFFLOADED = "leashfs_offloaded"
QUESTIONS = "leashfs_questions"
THREAD = "leashfs_thread"

Update = dict[str, dict[str, Any]]
"""For each channel, the new value of each key that changes, or `None` where it goes."""


def _merged(entries: Mapping[str, Any] | None, updates: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    merged = dict(entries or {})
    for update in updates:
        merged.update(update)
    return {path: entry for path, entry in merged.items() if entry is not None}


class _Common(FilesystemState, _BlobPayloadState):
    leashfs_directories: NotRequired[Annotated[dict[str, bool], DeltaChannel(_merged)]]
    leashfs_questions: NotRequired[Annotated[list[dict[str, Any]], PrivateStateAttr]]
    leashfs_thread: NotRequired[Annotated[str, PrivateStateAttr]]
    """Names one agent's part in one conversation, for the check on stale writes. A run may have no `thread_id`."""


class SharingState(_Common):
    leashfs_offloaded: NotRequired[Annotated[dict[str, FileData], DeltaChannel(_merged)]]


class IsolatedState(_Common):
    """For a subagent with rules of its own: what its parent offloaded may tell of files that it can't read."""

    leashfs_offloaded: NotRequired[Annotated[dict[str, FileData], PrivateStateAttr, DeltaChannel(_merged)]]


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    return {key: after.get(key) for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


class Keeper:
    """Keeps one mount's files under the keys of a channel that start with `prefix`, in Deep Agents' format."""

    def __init__(self, channel: str, prefix: str = "", seed: State | None = None) -> None:
        self.channel, self.prefix, self._seed = channel, prefix, seed or State()
        self._quota = self._seed.dump()["quota"]
        self._latest: tuple[object, _native.State] | None = None

    def backend(self) -> Backend:
        return Backend(_native.delegate(self))

    def load(self) -> _native.State:
        files, directories = stored = self._read(self.channel), self._directories()
        latest = self._latest
        if latest is None or latest[0] != stored:
            entries = [{"directory": {"path": path}} for path in sorted(directories)]
            entries += [_entry(path, data) for path, data in files.items()]
            state = _native.State.load({"version": 1, "quota": self._quota, "entries": entries})
            latest = self._latest = stored, state
        return latest[1]

    def save(self, before: _native.State, after: _native.State) -> None:
        files, directories = _contents(after.dump())
        changed, known = changes(_contents(before.dump())[0], files), self._read(self.channel)
        for path, data in changed.items():
            if data:
                data["created_at"] = known.get(path, data).get("created_at", data["modified_at"])
        update = {self.channel: changed}
        if self.channel == FILES:
            update[DIRECTORIES] = changes(self._directories(), directories)
        get_config()["configurable"][CONFIG_KEY_SEND](list(self._keyed(update).items()))

    def seeding(self, state: Mapping[str, Any]) -> Update:
        """What a conversation that has not had them yet gets of the seed's files. The root's key marks one that has."""
        if f"{self.prefix}/" in state.get(DIRECTORIES, {}):
            return {}
        files, directories = _contents(self._seed.dump())
        files = {path: data for path, data in files.items() if self.prefix + path not in state.get(FILES, {})}
        return self._keyed({FILES: files, DIRECTORIES: {**directories, "/": True}}) if files or directories else {}

    def _read(self, channel: str) -> dict[str, Any]:
        entries = get_config()["configurable"][CONFIG_KEY_READ](channel, True) or {}
        return {key.removeprefix(self.prefix): it for key, it in entries.items() if key.startswith(f"{self.prefix}/")}

    def _directories(self) -> dict[str, bool]:
        return {path: True for path in self._read(DIRECTORIES) if path != "/"} if self.channel == FILES else {}

    def _keyed(self, update: Update) -> Update:
        return {name: {self.prefix + path: it for path, it in own.items()} for name, own in update.items() if own}


def _entry(path: str, data: FileData) -> dict[str, Any]:
    if not isinstance(data, Mapping) or "content" not in data:
        raise InvalidError('each value in `files` must be a dict such as {"content": "text", "encoding": "utf-8"}')
    modified = datetime.fromisoformat(data.get("modified_at") or "1970-01-01T00:00Z").astimezone(UTC).isoformat()
    kind = "base64" if data.get("encoding") == "base64" else "text"
    return {kind: {"path": path, "modified": modified, "content": file_data_to_string(data)}}


def _contents(stored: Mapping[str, Any]) -> tuple[dict[str, FileData], dict[str, bool]]:
    """The files and the directories of a stored state."""
    files, directories = {}, {}
    for [(kind, entry)] in (tagged.items() for tagged in stored["entries"]):
        if kind == "directory":
            directories[entry["path"]] = True
        else:
            encoding = "utf-8" if kind == "text" else "base64"
            files[entry["path"]] = FileData(content=entry["content"], encoding=encoding, modified_at=entry["modified"])
    return files, directories
