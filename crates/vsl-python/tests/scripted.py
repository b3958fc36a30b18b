"""A chat model that follows a script, and a way to run an agent in either style."""

import asyncio
import itertools
import os

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

os.environ["LANGSMITH_TRACING_V2"] = "false"
_ids = itertools.count()


class ScriptedChat(BaseChatModel):
    script: list[AIMessage]
    model_name: str = "scripted"
    asked: int = 0

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.asked += 1
        reply = self.script.pop(0) if self.script else AIMessage("Done.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def calls(tool, times=1, /, **args):
    made = [{"name": tool, "args": args, "id": f"call-{next(_ids)}"} for _ in range(times)]
    return AIMessage("", tool_calls=made)


class Loop:
    def __init__(self, style, script, **options):
        self.style = style
        self.model = ScriptedChat(script=list(script))
        self.graph = create_agent(self.model, **options)

    def run(self, given=None, thread="t1", config=None):
        given = given or {"messages": [("user", "Go.")]}
        config = config or {"configurable": {"thread_id": thread}}
        if self.style == "sync":
            return self.graph.invoke(given, config)
        return asyncio.run(self.graph.ainvoke(given, config))


def answers(state):
    return [message for message in state["messages"] if isinstance(message, ToolMessage)]
