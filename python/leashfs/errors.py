"""What leashfs raises. The text of each is fit to show to a model."""


class LeashError(Exception):
    """The base of them all, and what a limit, a cancellation or the system raises."""

    default_kind = "io"

    def __init__(self, message: str, kind: str = "", path: str | None = None, rule: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind or self.default_kind
        """The stable name of the cause, such as `not_found`."""
        self.path = path
        """The path that it is about."""
        self.rule = rule
        """The rule that refused or paused the call."""


class InvalidError(LeashError, ValueError):
    """A path, a pattern, an answer or another argument is malformed."""

    default_kind = "invalid_argument"


class ConfigError(InvalidError):
    """Mounts, rules or an agent can't be built as given."""

    default_kind = "invalid_config"


class PathError(LeashError):
    """What is at the path is not what the call needs."""


class NotFoundError(PathError):
    """Nothing is at the path."""


class DeniedError(LeashError):
    """The rules, the mounts or a person refuse the call."""


class ApprovalRequiredError(DeniedError):
    """The call needs a person, and only an `Agent` can wait for one."""


class ConflictError(LeashError):
    """A file or a thread is not as the call expects."""


_CLASSES = {
    kind: error
    for error, kinds in {
        InvalidError: "invalid_path invalid_pattern invalid_argument",
        ConfigError: "invalid_config",
        PathError: "already_exists is_a_directory not_a_directory special_file link",
        NotFoundError: "not_found",
        DeniedError: "denied rejected",
        ApprovalRequiredError: "approval_required",
        ConflictError: "no_match ambiguous_match encoding changed wrong_thread",
    }.items()
    for kind in kinds.split()
}


def of_kind(message: str, kind: str, path: str | None, rule: str | None) -> LeashError:
    """The exception for an error of the Rust side."""
    return _CLASSES.get(kind, LeashError)(message, kind, path, rule)
