from functools import partial
from pathlib import Path
from typing import Any

import pytest

from scripted import Chat


@pytest.fixture
def root(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A project folder, which is also the working directory."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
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


@pytest.fixture(params=["sync", "async"])
def chat(request: pytest.FixtureRequest) -> Any:
    return partial(Chat, is_async=request.param == "async")
