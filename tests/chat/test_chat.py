import base64
import json
import re
import socket
from pathlib import Path

import pytest

from chat.scripted_model import ScriptedServer, WatchedChat, calling, oracles_next_moves, parts_of, text_of
from navarena_agents.chat.journey import UnreadableError
from navarena_agents.chat.moves import decision_in, moves_in_words, read_moves
from navarena_agents.chat.prompt import action_names
from navarena_gym import Action, NavArenaError, Protocol
from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.results.run_folder import RunFolder

SMALL = {"rgb_size": (24, 32), "depth_size": (48, 48), "goal_size": (16, 16)}
KEY = "a-key-that-no-file-may-hold"
STOP = {"tools": calling(["stop"]), "text": "Action: stop", "waypoints": "Action: stop"}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ScriptedServer() as scripted:
        yield scripted
        scripted.released.set()
        scripted.shutdown()


@pytest.fixture
def chat(server):
    def run(task="PointNav-v0", settings=None, env_args=None, **agent_args):
        arguments = {"base_url": server.url, "model": "scripted"} | agent_args
        settings = {"num_episodes": 1, "env_args": SMALL | (env_args or {}), "agent_args": arguments} | (settings or {})
        return evaluate(f"NavArena/{task}", WatchedChat, "out", **settings)

    return run


def records():
    return list(RunFolder("out").records())


def all_files():
    return b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


@pytest.mark.parametrize("task", ["R2R-CE-v0", "ObjectNav-v0", "ImageNav-v0", "GOAT-v0"])
@pytest.mark.parametrize("mode", ["tools", "text"])
def test_a_model_that_answers_with_the_oracles_moves_succeeds(chat, server, mode, task):
    def oracle(request):
        episode, moves = WatchedChat.episode, oracles_next_moves()
        goal = episode.describe_goals()[-1]
        if goal.text not in text_of(request) or not (goal.picture is None or parts_of(request, "image_url")):
            return 400, "The goal was not told."
        if mode == "tools":
            return calling("observe", moves)
        return "I see it.\nAction: " + ", then ".join(moves_in_words(moves, episode.protocol))

    server.script = oracle
    results = chat(task, {"track": "full"}, mode=mode)
    assert results["metrics"]["success"]["mean"] == 1
    calls = len(server.requests)
    assert results["usage"] == {
        "calls": calls,
        "unreadable_answers": 0,
        "prompt_tokens": 100 * calls,
        "completion_tokens": 7 * calls,
    }
    assert f"right is {WatchedChat.episode.turn_angle:g} degrees" in text_of(server.requests[0])


def test_a_chosen_waypoint_is_walked_to(chat, server):
    server.answer_with("Action: 99", "The door.\n**Action:** 2 then stop", "Action: stop")
    chat("R2R-CE-v0", mode="waypoints")
    degrees, side, metres = re.search(
        r"^2: (\d+) degrees (\w+), ([\d.]+) m", text_of(server.requests[0]), re.M
    ).groups()
    turns, steps = [Action[side.upper()]] * (int(degrees) // 15), [Action.FORWARD] * round(float(metres) / 0.25)
    assert records()[0]["actions"] == [*turns, *steps, Action.STOP]
    assert "There is no place 99" in text_of(server.requests[1])


def test_the_best_waypoints_lead_to_the_goal_up_the_stairs():
    best = f"{Path(__file__).parents[2] / 'benchmarks/chat_waypoints.py'}:BestPlace"
    results = evaluate("NavArena/VLN-v1", best, "out", episode_ids=["94"], env_args=SMALL | {"split": "val_seen"})
    heights = [position[1] for position in records()[0]["positions"]]
    assert heights[-1] > heights[0] + 2
    assert results["metrics"]["success"]["mean"] == 1
    assert results["usage"]["places_reached"] > 0.85 * results["usage"]["places"]


@pytest.mark.parametrize("mode", STOP)
def test_errors_and_slow_answers_are_tried_again(chat, server, mode):
    faults = [(429, "{}"), (503, "busy"), (200, "<html>")]
    server.answer_with(lambda request: server.released.wait() and None, *faults, STOP[mode])
    results = chat(mode=mode, timeout=0.3, retries=20)
    assert (results["failed_episodes"], results["usage"]["calls"], records()[0]["actions"]) == (0, 1, [Action.STOP])


@pytest.mark.parametrize("mode", STOP)
def test_nonsense_is_put_back_once_and_then_counted_and_never_becomes_a_stop(chat, server, mode):
    server.answer_with(
        "Bananas \ud83d", {"content": None}, calling(("step", "{not json")), calling(["fly"]), calling("dance")
    )
    results = chat(mode=mode, env_args={"success_distance": 999})
    (record,) = records()
    assert (record["status"], record["outcome"], record["actions"]) == ("ok", "gave_up", [])
    assert (results["usage"]["calls"], results["usage"]["unreadable_answers"]) == (6, 3)
    assert results["metrics"]["success"]["mean"] == 0


def test_the_limit_on_turns_ends_an_episode_and_old_pictures_are_dropped_but_not_the_goals(chat, server):
    server.answer_with(calling(["left"], "observe", "look_around"))
    chat("ImageNav-v0", max_turns=4, max_pictures=3, look_around=True)
    assert [len(parts_of(request, "image_url")) for request in server.requests] == [1, 3, 4, 4]
    assert parts_of(server.requests[-1], "image_url")[0] == parts_of(server.requests[0], "image_url")[0]
    assert sum(message["role"] == "assistant" for message in server.requests[-1]["messages"]) == 3
    assert records()[0]["outcome"] == "gave_up"


def test_nothing_is_done_toward_a_goal_that_has_not_been_told(chat, server):
    server.answer_with(calling(["subtask_stop", "forward"], ["forward"]), calling(["stop"]))
    chat("GOAT-v0")
    assert records()[0]["actions"] == [6, Action.STOP]
    assert "Goal 2 of" in text_of(server.requests[1])


def test_the_transcript_has_what_was_sent_and_said_and_no_file_has_the_key(chat, server):
    server.answer_with(f"With {KEY}.\nAction: turn left", "Action: stop")
    chat(mode="text")
    notes = [entry["note"] for entry in records()[0]["notes"]]
    assert [note["role"] for note in notes] == ["system", "user", "assistant", "user", "assistant", "user"]
    assert notes[2]["text"] == "With ***.\nAction: turn left"
    sent = [base64.b64decode(part["url"].partition(",")[2]) for part in parts_of(server.requests[1], "image_url")]
    assert sent == [Path("out", notes[place]["picture"]).read_bytes() for place in (1, 3)]
    assert server.keys == {f"Bearer {KEY}"}
    assert KEY.encode() not in all_files()


def test_a_call_that_fails_for_good_fails_only_its_episode(chat, server):
    server.answer_with(calling("observe"), (400, f"too long for {KEY}"), STOP["tools"])
    chat(settings={"num_episodes": 2})
    assert [record["status"] for record in records()] == ["failed", "ok"]
    assert "too long for ***" in records()[0]["error"]
    assert KEY.encode() not in all_files()


@pytest.mark.parametrize(("status", "cause"), [(401, "refused the key"), (404, "no such model"), (400, "refused")])
def test_a_wrong_key_or_model_stops_the_run_at_once(chat, server, status, cause):
    server.answer_with((status, json.dumps({"error": {"message": f"No: {KEY}"}})))
    with pytest.raises(NavArenaError, match=rf"{cause}.*No: \*\*\*"):
        chat(settings={"num_episodes": 3})
    assert (len(server.requests), records()) == (1, [])


def test_a_wrong_address_stops_the_run_and_with_none_nothing_is_sent(chat, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(NavArenaError, match="needs an endpoint"):
        chat(base_url=None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(NavArenaError, match="cannot be reached"):
            chat(base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", retries=1000)
    assert not server.requests


def test_a_prompt_file_is_filled_in_and_a_changed_one_does_not_resume(chat, server):
    Path("prompt.txt").write_bytes("\ufeffTurns are $turn_angle°.\r\nIt costs $$1.\r\n".encode())
    server.answer_with(STOP["tools"])
    details = chat(prompt="prompt.txt")["run"]["agent_details"]
    assert server.requests[0]["messages"][0]["content"] == "Turns are 10°.\nIt costs $1."
    assert (details["model"], len(details["prompt_sha256"])) == ("scripted", 64)
    for text, refusal in (("Another.", "prompt_sha256"), ("$turn", r"names nothing.*\$turn_angle"), ("", "empty")):
        Path("prompt.txt").write_text(text)
        with pytest.raises(NavArenaError, match=refusal):
            chat(settings={"resume": True}, prompt="prompt.txt")


@pytest.mark.parametrize(
    ("answer", "initials"),
    [
        ("turn left 30 degrees, then move forward 75 cm", "llfff"),
        ("The next action is move forward 0.5 meters.", "ff"),
        ("The next action is turn right 45 degree.", "rrr"),
        ("I think I should stop because I have finished the instruction.", "s"),
        ("<think>Stop? Turn left?</think>\nTurn 20° to the right and go straight for two steps", "rff"),
        ("I could turn left.\n**Action:**\nforward, forward, LEFT\nThen I will stop.", "ffl"),
        ("Actions:\n1. Turn left 15 degrees\n2. Walk 1 m forward", "lffff"),
        ("The door is on the left, so do not stop. Move forward 10 cm and stop at the sofa.", "f"),
        ("Go right up to the wall, then turn left at the door", "l"),
        ("turn around", "l" * 12),
        ("move forward 99999999999999999999 m", "f" * 500),
        *((nonsense, None) for nonsense in ("", "All right", "move forward 3 feet", "look up", "<think>I will stop")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_moves_are_read_from_words(answer, initials):
    arguments = decision_in(answer), Protocol(), action_names(Protocol())
    if initials:
        assert "".join(name[0] for name in read_moves(*arguments)) == initials
    else:
        with pytest.raises(UnreadableError):
            read_moves(*arguments)
