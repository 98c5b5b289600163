"""The filesystem that you hand to an AI agent: backends mounted into one tree, behind rules that hold."""

from leashfs._native import VERSION as __version__
from leashfs.agent import Agent, Checkpointer, Progress
from leashfs.backends import Backend, Composite, Disk, Sandbox, State, Store
from leashfs.config import Config
from leashfs.errors import (
    ApprovalRequiredError,
    ConfigError,
    ConflictError,
    DeniedError,
    InvalidError,
    LeashError,
    NotFoundError,
    PathError,
)
from leashfs.overlay import Overlay
from leashfs.rules import Guard, Policy, Rule, Verdict
from leashfs.scopes import Scopes

__all__ = [
    "Agent",
    "ApprovalRequiredError",
    "Backend",
    "Checkpointer",
    "Composite",
    "Config",
    "ConfigError",
    "ConflictError",
    "DeniedError",
    "Disk",
    "Guard",
    "InvalidError",
    "LeashError",
    "NotFoundError",
    "Overlay",
    "PathError",
    "Policy",
    "Progress",
    "Rule",
    "Sandbox",
    "Scopes",
    "State",
    "Store",
    "Verdict",
    "__version__",
]
