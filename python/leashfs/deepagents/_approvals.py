"""One prompt for all the calls of a turn that need a person.

LangGraph runs a paused node again from its top. So the questions are drawn up once, as the model answers,
and kept in the graph's state: what is approved is then what was shown, however the files have changed since.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NotRequired, TypedDict, cast

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.middleware.human_in_the_loop import Action, ActionRequest, HITLResponse, ReviewConfig
from langchain_core.messages import ToolCall, ToolMessage
from langgraph.types import interrupt
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from leashfs import _native
from leashfs._calls import current
from leashfs.agent import Agent
from leashfs.deepagents._state import THREAD
from leashfs.errors import LeashError
from leashfs.rules import Guard
from leashfs.types import Interrupt


class Question(TypedDict):
    """One call on its way through approval."""

    call: ToolCall
    is_gated: bool
    plan: dict[str, Any] | None
    """For a file tool: what was shown, and then what was decided."""
    asks: tuple[ActionRequest, ReviewConfig] | None
    """`None` once the call may run."""
    edit: NotRequired[Action]


class Approvals:
    def __init__(self, guard: Guard, gates: Mapping[str, Any], file_tools: Sequence[str]) -> None:
        self.hitl: HumanInTheLoopMiddleware[Any] = HumanInTheLoopMiddleware(dict(gates))
        self._gates, self._file_tools = self.hitl.interrupt_on, file_tools
        own: dict[str, Any] = {
            tool: tool in self._gates and {"allowed_decisions": self._gates[tool]["allowed_decisions"]}
            for tool in gates.keys() & set(file_tools)
        }
        for tool in set(file_tools) - gates.keys():
            # A tool such as `move` has the gates of those whose changes it makes, but not their `when`,
            # which was written for other arguments.
            if (allowed := _native.gate_of(own, tool)) is not None:
                self._gates[tool] = {"allowed_decisions": allowed}
        self._agent = Agent(guard, interrupt_on=own, caller_holds_plans=True, show_images=True)._agent
        self.can_pause = bool(self._gates) or guard._files.can_pause()

    def agent(self, state: Mapping[str, Any], is_gated: bool) -> _native.Agent:
        return (self._agent if is_gated else self._agent.without_gates()).on_thread(state.get(THREAD, ""))

    def is_gated(self, call: ToolCall, state: Any, runtime: Any) -> bool:
        gate = self._gates.get(call["name"])
        return gate is not None and self.hitl._should_interrupt(call, gate, state, runtime)

    def question(self, call: ToolCall, state: Any, runtime: Any) -> Question:
        """Finds out, without running it, whether a call needs a person."""
        question = Question(call=call, is_gated=self.is_gated(call, state, runtime), plan=None, asks=None)
        if call["name"] in self._file_tools:
            # What fails here fails again in the tool, where the model hears of it.
            with suppress(LeashError):
                asked, plan = self.agent(state, question["is_gated"]).ask(current(), [bare(call)])
                if asks := _asking(asked):
                    question["plan"], question["asks"] = plan, asks
        if question["is_gated"]:
            gate = self._gates[call["name"]]
            if call["name"] not in self._file_tools:
                question["asks"] = self.hitl._create_action_and_config(call, gate, state, runtime)
            elif question["asks"] and "description" in gate:
                ours, theirs = question["asks"][0], self.hitl._create_action_and_config(call, gate, state, runtime)[0]
                ours["description"] = f"{theirs['description']}\n\n{ours['description']}"
        return question

    def ask(self, questions: Sequence[Question], state: Any) -> list[Question | ToolMessage]:
        """Pauses the graph. Gives each call as it was decided, or the message that stands in for its result."""
        requests, configs = zip(*(question["asks"] for question in questions if question["asks"]), strict=True)

        def checked(answer: Any, has_the_shape: ValidatorFunctionWrapHandler) -> Any:
            has_the_shape(answer)
            if len(answer["decisions"]) != len(questions):
                raise ValueError(f"give one decision for each request: {len(questions)} expected")
            for question, config, decision in zip(questions, configs, answer["decisions"], strict=True):
                self.hitl._process_decision(decision, question["call"], config)
                if question["plan"]:
                    self._agent.check_answer(question["plan"], {"decisions": [decision]})
                elif decision.get("always"):
                    raise ValueError(f'"always" is not offered for {question["call"]["name"]}, which has no scopes')
            return answer

        # LangGraph checks an answer against the schema before it saves it, so a bad one leaves the pause as it was.
        schema: Any = Annotated[HITLResponse, WrapValidator(checked)]
        answer = interrupt({"action_requests": list(requests), "review_configs": list(configs)}, response_schema=schema)
        return [self._decided(*it, state) for it in zip(questions, configs, answer["decisions"], strict=True)]

    def _decided(self, question: Question, config: Any, decision: Any, state: Any) -> Question | ToolMessage:
        decided: Question = {**question, "asks": None}
        if decision["type"] == "edit":
            decided["edit"] = decision["edited_action"]
        if question["plan"]:
            agent = self.agent(state, question["is_gated"])
            try:
                asked, decided["plan"] = agent.record(current(), question["plan"], {"decisions": [decision]})
            except LeashError as error:
                # LangGraph has saved this answer. Raising would leave it to be used in place of the next one.
                cause = str(error).removesuffix("; the request is still pending")
                return refusal(question["call"], f"the decision could not be recorded, so this did not run: {cause}")
            decided["asks"] = _asking(asked)
        return self.hitl._process_decision(decision, question["call"], config)[1] or decided


def bare(call: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": call["name"], "args": call["args"]}


def refusal(call: ToolCall, reason: str) -> ToolMessage:
    return ToolMessage(f"Error: {reason}", name=call["name"], tool_call_id=call["id"], status="error")


def _asking(asked: Interrupt) -> tuple[ActionRequest, ReviewConfig] | None:
    """The question about one call, with all that the reviewer should see in its `description`."""
    if not asked["action_requests"]:
        return None
    request, allowed = asked["action_requests"][0], asked["review_configs"][0]["allowed_decisions"]
    is_command = request["name"] == "execute"
    details = request["args"]["command"] if is_command else request["preview"] or "\n".join(request["guarded"])
    description = f"{request['description']}\n\n{details}" if details else request["description"]
    shown = {key: value for key, value in request.items() if key in ("name", "args", "scopes", "always")}
    return (
        cast(ActionRequest, {**shown, "description": description}),
        ReviewConfig(action_name=request["name"], allowed_decisions=allowed),
    )
