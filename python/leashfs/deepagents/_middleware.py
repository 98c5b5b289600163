"""What takes the place of Deep Agents' filesystem middleware."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from uuid import uuid4

from deepagents.backends.protocol import BackendProtocol
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.agents.middleware.types import ExtendedModelResponse, ModelRequest
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER
from langgraph.config import get_config
from langgraph.types import Command

from leashfs._calls import asynchronous, current
from leashfs.agent import Agent
from leashfs.deepagents import _framework
from leashfs.deepagents._approvals import Approvals, Question, bare, refusal
from leashfs.deepagents._fence import Fence
from leashfs.deepagents._state import (
    DIRECTORIES,
    FILES,
    OFFLOADED,
    QUESTIONS,
    THREAD,
    IsolatedState,
    SharingState,
    changes,
)
from leashfs.deepagents._tools import FileTool
from leashfs.errors import ApprovalRequiredError, ConfigError, InvalidError
from leashfs.types import ToolResult

_SETTINGS = (
    "_custom_system_prompt",
    "_custom_tool_descriptions",
    "_tool_token_limit_before_evict",
    "_human_message_token_limit_before_evict",
)
_UNAPPROVED = "this call needs an approval for things as they are now, so it did not run; make it again to ask for one"

_CLEARED: ContextVar[tuple["Leash", Question, Any] | None] = ContextVar("leashfs_cleared", default=None)
"""Carries a call's approval past the other middleware, to its tool."""


class Leash(FilesystemMiddleware[Any, Any]):
    """Brings our tools and asks for approvals. Offloading stays as it is in the base class."""

    name = "FilesystemMiddleware"

    def __init__(
        self, fence: Fence, framework: BackendProtocol, withheld: set[str], stock: FilesystemMiddleware[Any, Any] | None
    ) -> None:
        super().__init__(backend=framework, tools=["read_file"])
        if stock:
            for setting in _SETTINGS:
                setattr(self, setting, getattr(stock, setting))
        self.state_schema = IsolatedState if fence.is_isolated else SharingState
        self.fenced_subagents: set[str] = set()
        self._keepers, guard = fence.tree.keepers, fence.guard()
        self._offloaded = _framework.offloaded_reader()._agent
        self._offloading_places = _framework.offloading_places(fence.tree.artifacts_root)
        self.tools = [
            FileTool(
                name=tool["name"],
                description=self._custom_tool_descriptions.get(tool["name"], tool["description"]),
                args_schema=tool["parameters"],
                perform=self._perform,
            )
            for tool in Agent(guard, caller_holds_plans=True).definitions()
            if tool["name"] not in withheld
        ]
        self._file_tools = [tool.name for tool in self.tools]
        self._approvals = Approvals(guard, fence.gates(), self._file_tools)

    def _unsupported_tools_and_execution_state(self, tool_names: set[str | None]) -> Any:
        """The base class would hide `execute`, because the framework's handle runs no commands."""
        return super()._unsupported_tools_and_execution_state(tool_names - set(self._file_tools))

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        # Only a run can tell: a server or a parent graph may bring the checkpointer.
        if self._approvals.can_pause and not get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER):
            raise ConfigError("calls can pause for approval, but the graph has no checkpointer; pass `checkpointer=`")
        update: dict[str, Any] = {} if state.get(THREAD) else {THREAD: uuid4().hex}
        for keeper in self._keepers:
            for channel, entries in keeper.seeding(state).items():
                update.setdefault(channel, {}).update(entries)
        return update or None

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return self.before_agent(state, runtime)

    # As the model answers: which of its calls need a person?

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return self._with_questions(request, super().wrap_model_call(request, handler))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return await asynchronous(self._with_questions)(request, await super().awrap_model_call(request, handler))

    def _with_questions(self, request: ModelRequest[Any], response: Any) -> Any:
        if not self._approvals.can_pause:
            return response
        extended = response if isinstance(response, ExtendedModelResponse) else ExtendedModelResponse(response)
        answer = extended.model_response
        messages = [answer] if isinstance(answer, AIMessage) else answer.result
        state = {**request.state, "messages": [*request.state["messages"], *messages]}
        calls = _open_calls(messages)
        questions = [
            self._approvals.question(call, state, request.runtime)
            for index, call in enumerate(calls)
            if self._could_need_a_person(call, calls[:index])
        ]
        command = extended.command or Command()
        update = {**(command.update or {}), QUESTIONS: questions}
        return replace(extended, command=replace(command, update=update))

    def _could_need_a_person(self, call: ToolCall, earlier: list[ToolCall]) -> bool:
        try:
            return not self._is_offloaded(call) and not self._collides(call, earlier)
        except InvalidError:
            return False

    # Before any of them runs: ask.

    def after_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        calls, questions = _open_calls(state["messages"]), state.get(QUESTIONS) or []
        asking = [it for it in questions if it["asks"] and any(_is_about(it, call) for call in calls)]
        if not asking:
            return None
        decided = self._approvals.ask(asking, state)
        others = [it for it in questions if it not in asking]
        return {
            "messages": [it for it in decided if isinstance(it, ToolMessage)],
            QUESTIONS: others + [it for it in decided if not isinstance(it, ToolMessage)],
        }

    async def aafter_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await asynchronous(self.after_model)(state, runtime) if state.get(QUESTIONS) else None

    # Each call: run it as it was decided.

    def wrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        cleared = self._cleared(request)
        if isinstance(cleared, ToolMessage):
            return cleared
        token = _CLEARED.set((self, cleared, request.state))
        try:
            result = super().wrap_tool_call(self._as_decided(request, cleared), handler)
        finally:
            _CLEARED.reset(token)
        return self._finished(request, cleared, result)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        cleared = await asynchronous(self._cleared)(request)
        if isinstance(cleared, ToolMessage):
            return cleared
        token = _CLEARED.set((self, cleared, request.state))
        try:
            result = await super().awrap_tool_call(self._as_decided(request, cleared), handler)
        finally:
            _CLEARED.reset(token)
        return self._finished(request, cleared, result)

    def _cleared(self, request: ToolCallRequest) -> Question | ToolMessage:
        call, questions = request.tool_call, request.state.get(QUESTIONS) or []
        question: Question | None = next((it for it in questions if _is_about(it, call)), None)
        calls = _open_calls(request.state["messages"])
        edits = {it["call"]["id"]: it["edit"] for it in questions if "edit" in it}
        earlier = [edits.get(it["id"], it) for it in calls[: [*calls, call].index(call)] if it["id"] != call["id"]]
        try:
            if self._collides(edits.get(call["id"], call), earlier):
                return refusal(call, "an earlier call of this turn changes the same path; make this one again after it")
            if question is None:
                is_gated = not self._is_offloaded(call) and self._approvals.is_gated(
                    call, request.state, request.runtime
                )
                question = Question(call=call, is_gated=is_gated, plan=None, asks=None)
                return refusal(call, _UNAPPROVED) if is_gated else question
        except InvalidError as error:
            return refusal(call, str(error))
        if not question["asks"]:
            return question
        # Things changed while the person looked. A second pause at once could not be resumed in the usual way.
        if question is not next(it for it in questions if it["asks"]):
            return refusal(call, _UNAPPROVED)
        [decided] = self._approvals.ask([question], request.state)
        return refusal(call, _UNAPPROVED) if not isinstance(decided, ToolMessage) and decided["asks"] else decided

    def _as_decided(self, request: ToolCallRequest, question: Question) -> ToolCallRequest:
        return self._approvals.hitl._apply_edit(request, question["edit"]) if "edit" in question else request

    def _finished(self, request: ToolCallRequest, question: Question, result: Any) -> Any:
        call = question.get("edit", request.tool_call)
        is_subagent = call["name"] == "task" and call["args"].get("subagent_type") in self.fenced_subagents
        if is_subagent and isinstance(result, Command) and isinstance(result.update, dict):
            # A subagent returns all its files. That would undo its deletes, and the changes of its siblings.
            returned = result.update.keys() & {FILES, DIRECTORIES, OFFLOADED}
            changed = {name: changes(request.state.get(name) or {}, result.update[name]) for name in returned}
            result = replace(result, update={**result.update, **changed})
        return self._approvals.hitl._annotate_edited_result(result, request, question.get("edit"))

    def _perform(self, call: Any) -> ToolResult:
        owner, question, state = _CLEARED.get() or (None, None, {})
        if self._is_offloaded(call):
            progress = self._offloaded.start(current(), [call])
        elif owner is not self or question is None:
            progress = self._approvals.agent({}, is_gated=True).start(current(), [call])
        elif question["plan"] and call == bare(question.get("edit", question["call"])):
            agent = self._approvals.agent(state, question["is_gated"])
            progress = agent.apply(current(), question["plan"], {"decisions": []})
        else:
            is_gated = question["is_gated"] or call["name"] != question["call"]["name"]
            progress = self._approvals.agent(state, is_gated).start(current(), [call])
        if progress["interrupt"]:
            raise ApprovalRequiredError(_UNAPPROVED, "approval_required")
        result: ToolResult = progress["results"][0]
        return result

    def _is_offloaded(self, call: Mapping[str, Any]) -> bool:
        return call["name"] in self._file_tools and self._offloaded.names_within(bare(call), self._offloading_places)

    def _collides(self, call: Mapping[str, Any], earlier: list[Any]) -> bool:
        """The calls of a turn run at once, each on its own copy of the graph's state, so one change could undo another."""
        others = [bare(it) for it in earlier if it["name"] in self._file_tools]
        return call["name"] in self._file_tools and bool(others) and self._offloaded.collides(bare(call), others)


def _open_calls(messages: list[Any]) -> list[ToolCall]:
    """The calls of the model's last message that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            return [call for call in message.tool_calls if call["id"] not in answered]
        answered.add(getattr(message, "tool_call_id", None))
    return []


def _is_about(question: Question, call: ToolCall) -> bool:
    return question["call"]["id"] == call["id"] and bare(question["call"]) == bare(call)
