"""Pictures in notes become files, which follow the run wherever it goes."""

import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from navarena_gym.benchmark.results.notes import as_note, shown_note, with_pictures_named
from navarena_gym.benchmark.results.pictures import Picture
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.server.policies.server import serve_agent

AGENT = """
from pathlib import Path
import numpy as np
from PIL import Image

class Talker:
    sensors = []
    def __init__(self, config):
        self.key = config.get("api_key")
    def reset(self, episode):
        self.episode, self.steps = episode, 0
    def act(self, observation):
        self.steps += 1
        rng = np.random.default_rng([self.steps, int(self.episode.episode_id)])
        photo = rng.integers(0, 256, (24, 32, 3), np.uint8)
        self.episode.note({"role": "tool", "text": f"with {self.key}", "picture": photo})
        photo[:] = 0  # It was copied when it was noted.
        self.episode.note({"maps": [Image.new("RGB", (20, 20), "red")]})
        if Path(f"long-{self.episode.episode_id}").exists():
            return "left" if self.steps < 4 else 1 / 0
        return ["forward"] * 2 if self.steps < 2 else "stop"
"""


@pytest.fixture
def evaluate(navarena, data_root):
    Path("talker.py").write_text(AGENT)
    flags = ["eval", "--env", "NavArena/R2R-CE-v0", "--data-root", data_root, "--num-episodes", 2]
    talker = ["--agent-class", "talker.py:Talker", "--agent-arg", "api_key=hunter2hunter2"]
    return lambda *more, agent=talker, status=0: navarena(*flags, *agent, *more, status=status)


def notes_and_files(folder):
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).glob("pictures/*/*")}
    notes = {record["episode_id"]: record["notes"] for record in RunFolder(folder).records()}
    assert {path for listed in notes.values() for one in listed for path in one["pictures"]} == files.keys()
    return notes, files


def test_pictures_are_files_after_a_retry_a_merge_and_scoring_again(evaluate, navarena):
    evaluate("--output-dir", "out")
    notes, files = whole = notes_and_files("out")
    first = next(iter(notes.values()))
    assert [one["step"] for one in first] == [0, 0, 2, 2] and len(files) == 2 * 3, "the same map is stored once"
    assert first[0]["note"] == {"role": "tool", "text": "with ***", "picture": first[0]["pictures"][0]}
    assert np.asarray(Image.open(Path("out", first[0]["note"]["picture"]))).mean() > 100
    assert Image.open(Path("out", first[1]["note"]["maps"][0])).getcolors() == [(400, (255, 0, 0))]

    (mishap := Path(f"long-{next(iter(notes))}")).touch()
    evaluate("--output-dir", "retried", status=1)
    assert len(notes_and_files("retried")[1]) == 5 + 3
    mishap.unlink()
    evaluate("--output-dir", "retried", "--resume", "--retry-failed")
    for shard in (1, 2):
        evaluate("--shard", f"{shard}/2", "--output-dir", shard, "--concurrency", 2)
    navarena("merge", 1, 2, "--output-dir", "merged")
    navarena("score", "merged", "--output-dir", "scored")
    assert [notes_and_files(name) for name in ("retried", "merged", "scored")] == [whole] * 3


def test_a_served_agents_pictures_arrive_as_they_were_noted(evaluate):
    evaluate("--output-dir", "here", agent=["--agent-class", "talker.py:Talker"])
    with serve_agent("talker.py:Talker", port=0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"url=ws://127.0.0.1:{server.socket.getsockname()[1]}"
        evaluate("--output-dir", "there", agent=["--agent-class", "Remote", "--agent-arg", url])
    assert notes_and_files("there") == notes_and_files("here")


def test_a_replay_shows_the_latest_picture_and_words(evaluate, navarena):
    evaluate("--output-dir", "out")
    navarena("replay", "out", "--output", "a.gif")
    band = np.asarray(Image.open("a.gif").convert("RGB"))[-220:]
    assert tuple(band[100, 100]) == (255, 0, 0) and band[:30, 230:].min(axis=2).max() > 200


@pytest.mark.parametrize(
    ("value", "text", "pictures"),
    [
        ("<b>plain</b>", "<b>plain</b>", 0),
        ({"role": "user", "text": "Go", "cost": 0.5, "picture": None}, "Go\ncost: 0.5", 0),
        ({"role": 3}, "role: 3", 0),
        (np.eye(2, dtype=np.uint8), "[[1, 0], [0, 1]]", 0),
        (np.zeros((0, 4, 3), np.uint8), "[]", 0),
        (np.zeros((4, 8, 8, 3), np.uint8), "", 4),
        ({"mask": np.eye(16, dtype=bool), "grey": np.zeros((16, 16, 1), np.uint8)}, "", 2),
        ((np.zeros((8, 8, 4), np.uint8)[::-1], Image.new("CMYK", (4, 4))), "", 2),
    ],
)
def test_any_note_can_be_shown_and_sent_to_another_process(value, text, pictures):
    entry = with_pictures_named({"note": pickle.loads(pickle.dumps(as_note(value)))}, lambda picture: picture.kind)
    assert shown_note(json.loads(json.dumps(entry)))[1:] == (text, ["png"] * pictures)


def test_a_cameras_picture_is_small():
    ramp = np.linspace(0, 255, 224)
    picture = Picture.of(Image.fromarray(np.uint8(np.dstack(np.broadcast_arrays(ramp, ramp[:, None], 9)))))
    assert picture.kind == "jpeg" and len(picture.data) < 10_000
