"""The size of a long run's report, and how long Chromium takes to show it.

An agent wanders through RxR-CE's generated episodes until its 500 steps run out, which gives the longest walks. Its
records are repeated to the size of a real split.
"""

import itertools
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.results.report.run_report import render_report
from navarena_gym.benchmark.results.run_folder import RunFolder

EPISODES_RUN, EPISODES_SHOWN = 50, (5_000, 11_000)


class Wanderer:
    sensors = ()

    def __init__(self, config=None):
        self.rng = np.random.default_rng(0)

    def reset(self, episode):
        pass

    def act(self, observation):
        return int(self.rng.choice([1, 2, 3], p=[0.7, 0.15, 0.15]))


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        evaluate(
            "NavArena/RxR-CE-v0", Wanderer, env_args={"split": "demo"}, num_episodes=EPISODES_RUN, output_dir=folder
        )
        run, path = RunFolder(folder), Path(folder, "long.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in EPISODES_SHOWN:
            # The report sorts by this distance. Copies that came out side by side would compress to nothing.
            records = (
                record | {"episode_id": str(number), "metrics": record["metrics"] | {"distance_to_goal": number / 1000}}
                for number, record in zip(range(count), itertools.cycle(run.records()))
            )
            path.write_text(render_report(run.results(), records, run.floors()), "utf-8")
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.locator(".row").first.click()
            page.locator(".detail svg").wait_for()
            seconds = time.perf_counter() - start
            print(f"{count:,} episodes: {path.stat().st_size / 1e6:.1f} MB, and {seconds:.1f} s until a map is open")


if __name__ == "__main__":
    main()
