import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from navarena_gym import Action
from navarena_gym.benchmark.results.run_folder import RunFolder

mcp = pytest.importorskip("mcp")

COMMAND = (
    "-m navarena_gym mcp --env NavArena/R2R-CE-v0 --num-episodes 3 --env-arg rgb_size=[24,32] --import noisy.py "
    "--agent-arg model=tester --output-dir out --resume"
)


def play(*calls):
    """Return the result of each call, from a new server."""

    async def session():
        strays = []

        async def on_message(message):
            strays.append(message)

        server = mcp.StdioServerParameters(command=sys.executable, args=COMMAND.split(), env=dict(os.environ))
        async with mcp.Client(server, message_handler=on_message) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["next_episode", "observe", "step"]
            named = [(call, {}) if isinstance(call, str) else ("step", {"actions": call}) for call in calls]
            results = [await client.call_tool(*call) for call in named]
        assert not strays
        return results

    return asyncio.run(session())


def text_of(result):
    return " ".join(part.text for part in result.content if part.type == "text")


def test_the_sdks_client_plays_a_run_that_resumes():
    Path("noisy.py").write_text("import os\nprint('Python')\nos.write(1, b'native\\n')")
    early, opening, view, bad, moved, ended, _, _ = play(
        "observe", "next_episode", "observe", ["fly"], ["left", "forward"], ["stop"], "next_episode", ["left"]
    )
    assert [result.is_error for result in (early, opening, view, bad, moved)] == [True, False, False, True, False]
    assert [part.type for part in view.content] == ["text", "image"]
    assert text_of(moved) == "Actions run: 2. The episode goes on. Steps left: at most 498."
    assert text_of(ended) == "The episode is over. Episodes left: 2. Call next_episode."
    (first,) = RunFolder("out").records()
    assert first["instruction"].strip() in text_of(opening)

    *_, last, after = play("next_episode", ["right"], "next_episode", ["stop"], "next_episode")
    assert all(re.search("run is complete", text_of(result)) for result in (last, after))
    assert [(record["actions"], record["outcome"] == "gave_up") for record in RunFolder("out").records()] == [
        ([Action.LEFT, Action.FORWARD, Action.STOP], False),
        ([Action.RIGHT], True),
        ([Action.STOP], False),
    ]
    results = RunFolder("out").results()
    assert (results["run"]["agent_details"]["model"], results["usage"]["calls"]) == ("tester", 6)
