"""Refusing a Deep Agents whose private parts are not the ones that this package leans on."""

import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

OLDEST, TOO_NEW = "0.7.59", "0.8"

# What is overridden or called by name. A missing import speaks for itself.
HOOKS = {
    "deepagents.backends:FilesystemBackend": "_real_path",
    "deepagents.middleware.filesystem": "_resolve_real_path",
    "deepagents:FilesystemMiddleware": "_unsupported_tools_and_execution_state",
    "deepagents:SubAgentMiddleware": "private_state_keys",
    "langchain.agents.middleware:HumanInTheLoopMiddleware": (
        "_should_interrupt _create_action_and_config _process_decision _apply_edit _annotate_edited_result"
    ),
}


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def unsupported(cause: object) -> ImportError:
    fix = f"pip install 'deepagents>={OLDEST},<{TOO_NEW}'"
    return ImportError(f"leashfs can't fence this installation of Deep Agents: {cause}; {fix}")


@contextmanager
def hooks() -> Iterator[None]:
    try:
        if not _numbers(OLDEST) <= _numbers(version("deepagents")) < _numbers(TOO_NEW):
            raise ImportError(f"it has version {version('deepagents')}")
        for owner, names in HOOKS.items():
            for name in names.split():
                getattr(pkgutil.resolve_name(owner), name)
        yield
    except (ImportError, AttributeError) as error:
        raise unsupported(error) from error
