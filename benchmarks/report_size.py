"""The size of a long run's report, and how long Chromium takes to show it.

An agent wanders through RxR-CE's generated episodes until its 500 steps run out, which gives the longest walks. Its
records are repeated to the size of a real split. Then each gets a transcript of 100 turns, in words drawn at random
from the instructions. Times are CPU seconds, of this process and of Chromium's renderer.
"""

import itertools
import shutil
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from playwright.sync_api import sync_playwright

from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.results.notes import as_note, store_pictures
from navarena_gym.benchmark.results.report.run_report import render_report
from navarena_gym.benchmark.results.run_folder import RunFolder

EPISODES_RUN, WORDS_A_TURN = 50, 60
EPISODES_AND_TURNS = ((11_000, 0), (2_000, 100))


class Wanderer:
    sensors = ()

    def __init__(self, config=None):
        self.rng = np.random.default_rng(0)

    def reset(self, episode):
        pass

    def act(self, observation):
        return int(self.rng.choice([1, 2, 3], p=[0.7, 0.15, 0.15]))


def transcripts(records, turns):
    words, rng = np.array(" ".join(record["instruction"] for record in records).split()), np.random.default_rng(0)
    for _ in range(EPISODES_RUN):
        texts = map(" ".join, rng.choice(words, (turns, WORDS_A_TURN)))
        yield [
            {"step": 5 * turn, "note": {"role": "assistant", "text": text, "picture": path}, "pictures": [path]}
            for turn, text in enumerate(texts)
            for path in [f"pictures/0-0123456789ab/{turn:04d}.jpeg"]
        ]


def time_pictures(record, folder):
    env = gymnasium.make("NavArena/R2R-CE-v0", split="demo", sensors=["rgb"]).unwrapped
    env.reset(seed=0)
    pictures = [env.step(2 if step % 3 else 1)[0]["rgb"] for step in range(200)]
    start = time.process_time()
    store_pictures(record | {"notes": [{"note": as_note(picture)} for picture in pictures]}, folder)
    rate = len(pictures) / (time.process_time() - start)
    size = np.mean([path.stat().st_size for path in folder.glob("pictures/*/*")])
    print(f"Pictures of 224 px are noted and stored at {rate:,.0f} a second, and take {size / 1000:.0f} KB each")


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        evaluate(
            "NavArena/RxR-CE-v0", Wanderer, env_args={"split": "demo"}, num_episodes=EPISODES_RUN, output_dir=folder
        )
        run, path = RunFolder(folder), Path(folder, "long.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        time_pictures(next(run.records()), Path(folder))
        for count, turns in EPISODES_AND_TURNS:
            notes = itertools.cycle(transcripts(run.records(), turns))
            # The report sorts by this distance. Copies that came out side by side would compress to nothing.
            records = (
                record
                | {"episode_id": str(number), "metrics": record["metrics"] | {"distance_to_goal": number / 1000}}
                | {"notes": next(notes)}
                for number, record in zip(range(count), itertools.cycle(run.records()))
            )
            path.write_text(render_report(run.results(), records, run.floors()), "utf-8")
            page = browser.new_page()
            clock = page.context.new_cdp_session(page)
            page.goto(path.as_uri())
            page.locator(".row").first.click()
            page.locator(".note" if turns else ".detail svg").first.wait_for()
            clock.send("Performance.enable")
            spent = {one["name"]: one["value"] for one in clock.send("Performance.getMetrics")["metrics"]}
            size = f"{count:,} episodes with {turns} turns: {path.stat().st_size / 1e6:.1f} MB"
            print(f"{size}, and {spent['ProcessTime']:.1f} s until one is open")


if __name__ == "__main__":
    main()
