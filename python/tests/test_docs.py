"""The Python snippets of the README and the manual run as they stand."""

import re
from pathlib import Path

import pytest

from scripted import Script, write

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/deep-agents.md"])
def test_snippets(page: str, root: Path) -> None:
    snippets = re.findall(r"^```python\n(.*?)^```", (PROJECT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert snippets
    names: dict[str, object] = {"model": Script(write("/workspace/notes.md"))}
    for snippet in snippets:
        exec(compile(snippet, page, "exec"), names)  # noqa: S102
    assert (root / "workspace/notes.md").exists() == (page == "docs/deep-agents.md")
