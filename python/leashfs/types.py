"""The plain dicts that cross the API. Each has the shape of its JSON on the command line."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, NotRequired, TypeAlias, TypedDict, TypeVar

T = TypeVar("T")

Kind: TypeAlias = Literal["file", "directory", "link", "special"]
Operation: TypeAlias = Literal["read", "write", "delete"]
Mode: TypeAlias = Literal["allow", "deny", "interrupt"]
DecisionKind: TypeAlias = Literal["approve", "edit", "reject", "respond"]
Scope: TypeAlias = Literal[
    "read-in-cwd",
    "read-in-tmp",
    "read-out-cwd",
    "write-in-cwd",
    "write-in-tmp",
    "write-out-cwd",
    "delete-in-cwd",
    "delete-out-cwd",
    "query-git-log",
    "mutate-git-log",
    "network",
    "mcp",
    "unknown",
]


class Gap(TypedDict):
    """A place that could not be read."""

    path: str
    reason: str


class Results(TypedDict, Generic[T]):
    """What a listing or a search found, in path order, and why that may not be all."""

    items: list[T]
    truncated: bool
    timed_out: bool
    skipped_ignored: bool
    gaps: list[Gap]


class Entry(TypedDict):
    path: str
    kind: Kind
    size: NotRequired[int]
    modified: NotRequired[str]
    skipped: NotRequired[bool]


class Position(TypedDict):
    offset: int
    column: int


class Excerpt(TypedDict):
    """Lines of a text file, without their ends. `next` is where to go on, if more follows."""

    kind: Literal["text"]
    start: Position
    lines: list[str]
    next: Position | None
    undecodable: bool


class Binary(TypedDict):
    kind: Literal["binary"]
    media_type: str
    size: int


class Line(TypedDict):
    number: int
    text: str
    is_match: bool


class FileMatches(TypedDict):
    path: str
    count: NotRequired[int]
    lines: NotRequired[list[Line]]


class Written(TypedDict):
    path: str
    size: int


class Edited(TypedDict):
    path: str
    replacements: int | None
    diff: NotRequired[str]


class Made(TypedDict):
    path: str
    created: bool


class Moved(TypedDict):
    source: str
    destination: str
    entries: int


class Copied(Moved):
    left_out: NotRequired[list[str]]


class Deleted(TypedDict):
    path: str
    entries: int


class Changed(TypedDict):
    """An entry of an overlay that differs from what was below. `None` stands for nothing there."""

    path: str
    was: Kind | None
    now: Kind | None


class Executed(TypedDict):
    """How a command ended. `exit_code` is `None` if its time ran out, and `omitted` counts bytes of output."""

    output: str
    omitted: int
    exit_code: int | None
    read_only: bool
    offline: bool


class Explanation(TypedDict):
    """The verdict on an entry, with links resolved. Rules go by their names, such as `rule 2`."""

    path: str
    mode: Mode
    rule: str | None
    overridden: list[str]


class Diagnostic(TypedDict):
    """A mistake in a policy, with its cause and its fix."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    labels: list[dict[str, Any]]
    example: dict[str, Any] | None
    help: str


class Definition(TypedDict):
    """A tool as a model is offered it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(TypedDict):
    name: str
    args: dict[str, Any]
    id: NotRequired[str | None]


class Image(TypedDict):
    kind: Literal["image"]
    media_type: str
    size: int
    base64: str


class Failure(TypedDict):
    kind: str
    path: NotRequired[str]
    reason: str


class ToolResult(TypedDict):
    """What the model gets for one call: `content`, also if there is an `error`."""

    name: str
    id: NotRequired[str]
    content: str
    error: NotRequired[Failure]
    image: NotRequired[Image]


class Gate(TypedDict):
    allowed_decisions: Sequence[DecisionKind]


InterruptOn: TypeAlias = Mapping[str, bool | Gate]


class NotOffered(TypedDict):
    not_offered: str
    """Why "always" could not hold."""


class ActionRequest(TypedDict):
    """A call that needs a decision. `preview` is a diff, or the entries of a delete."""

    name: str
    args: dict[str, Any]
    description: str
    rule: str
    guarded: list[str]
    preview: str | None
    scopes: NotRequired[list[Scope]]
    """Those that ask, and that "always" would allow."""
    always: NotRequired[Literal["offered"] | NotOffered]


class ReviewConfig(TypedDict):
    action_name: str
    allowed_decisions: list[DecisionKind]


class Interrupt(TypedDict):
    """The question to a person."""

    id: str
    action_requests: list[ActionRequest]
    review_configs: list[ReviewConfig]


class Decision(TypedDict):
    type: DecisionKind
    always: NotRequired[bool]
    """With `approve`: allow the request's scopes in this project from now on."""
    edited_action: NotRequired[ToolCall]
    message: NotRequired[str]


class Answer(TypedDict):
    """One decision for each request. With the interrupt's `id`, it can't land on a newer question."""

    decisions: Sequence[Decision]
    id: NotRequired[str]
