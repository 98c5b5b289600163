import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import pytest

from leashfs import Scopes, Store
from scripted import Chat


@pytest.fixture
def root(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A project folder, which is also the working directory."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    files = {
        "workspace/app.py": "print('hello')  # TODO\n",
        "workspace/.env": "KEY=classified # TODO\n",
        "workspace/secrets/.token": "classified # TODO\n",
        "other.txt": "classified # TODO\n",
    }
    for name, text in files.items():
        file = tmp_path / "root" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    monkeypatch.chdir(tmp_path / "root")
    return tmp_path / "root"


@pytest.fixture
def settings(root: Path) -> Any:
    """Writes the project's Deep Code permissions, and gives its scopes."""

    def write(**permissions: Any) -> Scopes:
        (root / ".deepcode").mkdir(exist_ok=True)
        (root / ".deepcode/settings.json").write_text(json.dumps({"permissions": permissions}))
        return Scopes(root)

    return write


@pytest.fixture(params=["sqlite", "postgres"])
def url(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    """A database. PostgreSQL's is shared by all tests, so each takes a `namespace`."""
    if request.param == "sqlite":
        return f"sqlite:{tmp_path}/store.db"
    return os.environ.get("LEASHFS_TEST_POSTGRES") or pytest.skip("needs PostgreSQL's URL in LEASHFS_TEST_POSTGRES")


@pytest.fixture
def namespace() -> str:
    return uuid4().hex


@pytest.fixture
def connect(url: str, namespace: str) -> Callable[[], Store]:
    """Opens the same store anew, as another worker would."""
    return partial(Store, url, namespace=namespace)


@pytest.fixture(params=["sync", "async"])
def chat(request: pytest.FixtureRequest) -> Any:
    return partial(Chat, is_async=request.param == "async")
