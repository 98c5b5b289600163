"""A chat model that follows a script, and a conversation with a real graph."""

import asyncio
from itertools import count
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.types import Command

APPROVE = {"type": "approve"}
_IDS = count()


def call(name: str, **args: Any) -> ToolCall:
    return {"name": name, "args": args, "id": f"call-{next(_IDS)}", "type": "tool_call"}


def read(path: str) -> ToolCall:
    return call("read_file", file_path=path)


def write(path: str, content: str = "new\n") -> ToolCall:
    return call("write_file", file_path=path, content=content)


def action(call: ToolCall) -> dict[str, Any]:
    return {"name": call["name"], "args": call["args"]}


def task(subagent: str) -> ToolCall:
    return call("task", description="Go on.", subagent_type=subagent)


class Script(BaseChatModel):
    """Each turn is a call, a list of calls, or a final text. Past the last one, it says that it is done."""

    turns: list[Any]
    results: list[ToolMessage] = []  # noqa: RUF012
    """Every tool result that it was shown, in order."""
    prompts: list[str] = []  # noqa: RUF012
    offered: list[str] = []  # noqa: RUF012

    def __init__(self, *turns: Any) -> None:
        super().__init__(turns=list(turns))

    @property
    def _llm_type(self) -> str:
        return "script"

    def bind_tools(self, tools: Any, **_: Any) -> "Script":
        self.offered = [tool.name for tool in tools]
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        seen = {result.tool_call_id for result in self.results}
        self.results += [it for it in messages if isinstance(it, ToolMessage) and it.tool_call_id not in seen]
        self.prompts.append("\n".join(it.text for it in messages))
        turn = self.turns.pop(0) if self.turns else "Done."
        calls = turn if isinstance(turn, list) else [turn]
        message = AIMessage(turn) if isinstance(turn, str) else AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])

    @property
    def statuses(self) -> list[str]:
        return [result.status for result in self.results]

    @property
    def texts(self) -> list[str]:
        return [result.text for result in self.results]


class Chat:
    def __init__(self, graph: Any, thread: str = "thread", *, is_async: bool) -> None:
        self.graph, self.is_async, self.config = graph, is_async, {"configurable": {"thread_id": thread}}
        self.state: dict[str, Any] = {}

    def start(self, **state: Any) -> "Chat":
        return self._send({"messages": [("user", "Go.")], **state})

    def resume(self, *decisions: Any) -> "Chat":
        return self._send(Command(resume={"decisions": list(decisions)}))

    def _send(self, given: Any) -> "Chat":
        run = self.graph.ainvoke if self.is_async else self.graph.invoke
        self.state = asyncio.run(run(given, self.config)) if self.is_async else run(given, self.config)
        return self

    @property
    def requests(self) -> list[dict[str, Any]]:
        """What the one open prompt asks about."""
        [prompt] = self.state.get("__interrupt__", [None])
        return prompt.value["action_requests"] if prompt else []

    @property
    def files(self) -> dict[str, str]:
        return {path: data["content"] for path, data in self.state.get("files", {}).items()}
