"""The file tools as LangChain tools."""

import inspect
from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from leashfs._calls import asynchronous
from leashfs.errors import LeashError
from leashfs.types import ToolResult


class FileTool(BaseTool):
    """Its arguments go to Rust as they came, and are checked there."""

    handle_tool_error: bool = True
    perform: Callable[[dict[str, Any]], ToolResult]
    origin: Any = None
    """What built its graph, and can build it again as a subagent."""

    def _run(self, /, **args: Any) -> Any:
        try:
            result = self.perform({"name": self.name, "args": args})
        except LeashError as error:
            raise ToolException(f"Error: {error}") from error
        if "error" in result:
            raise ToolException(result["content"])
        if image := result.get("image"):
            return [{"type": "image", "base64": image["base64"], "mime_type": image["media_type"]}]
        return result["content"]

    # LangChain would work it out again for every call.
    _run.__signature__ = inspect.signature(_run)  # type: ignore[attr-defined]

    async def _arun(self, /, **args: Any) -> Any:
        return await asynchronous(self._run)(**args)
