import functools
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from navarena_gym.benchmark import Agent, evaluate
from navarena_gym.benchmark.running.evaluation import Execution
from navarena_gym.core.errors import SettingError

QUICK_TO_NOTICE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_failure_threshold": 5,
}
RAY_MEMORY = {"object_store_memory": 100_000_000}


def started():
    lines = Path("started").read_text().splitlines()
    Path("started").unlink()
    return [line.split()[0] for line in lines]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start_until_it_hangs(command, episode_id):
    """Returns the process, and the id of the one that is stuck in the episode."""
    (hang := Path(f"hang-{episode_id}")).touch()
    process = subprocess.Popen([sys.executable, "-m", "navarena_gym", *command])
    wait_until(lambda: hang.read_text() or process.poll() is not None)
    return process, int(hang.read_text())


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return status.strip()[:1] not in ("", "Z")


@pytest.fixture
def uninterrupted(navarena, command, outcome):
    navarena(*command, "--output-dir", "whole")
    started()
    return outcome("whole")


def test_three_workers_give_what_one_does(navarena, command, outcome, uninterrupted, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,7")
    navarena(*command, "--workers", 3, "--devices", "0,2", "--output-dir", "out")
    assert {line.split()[1] for line in Path("started").read_text().splitlines()} <= {"4", "7"}
    assert sorted(started()) == list("012345")
    assert outcome("out") == uninterrupted


@pytest.mark.parametrize(
    ("visible", "devices", "meant"),
    [
        (None, ["4", "7"], ["4", "7"]),
        ("3, 1", [1, 0], ["1", "3"]),
        ("GPU-a1,GPU-b2", ["1", "GPU-a1"], ["GPU-b2", "GPU-a1"]),
        ("4,5", ["4"], None),
        ("2,-1,3", ["1"], None),
        ("", ["0"], None),
    ],
)
def test_devices_count_within_those_that_are_visible(monkeypatch, visible, devices, meant):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    if meant:
        assert Execution(devices=devices).cuda_devices == meant
    else:
        with pytest.raises(SettingError, match="CUDA_VISIBLE_DEVICES"):
            Execution(devices=devices)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_kill_and_a_resume_give_the_uninterrupted_result(navarena, command, outcome, uninterrupted, workers):
    process, stuck = start_until_it_hangs([*command, "--workers", workers, "--output-dir", "out"], 1)
    assert "in use" in navarena(*command, "--resume", "--output-dir", "out", status=1)
    process.kill()
    process.wait()
    wait_until(lambda: not is_running(stuck))
    Path("hang-1").unlink()
    finished = len(Path("out/episodes.jsonl").read_text().splitlines())
    for name in ("episodes.jsonl", "unfinished.jsonl"):
        with Path("out", name).open("a") as file:
            file.write('{"torn in mid-li')
    started()

    assert "--resume" in navarena(*command, "--output-dir", "out", status=1)
    assert "unfinished" in navarena("score", "out", status=1)
    assert "seed: 0, not 1" in navarena(*command, "--resume", "--seed", 1, "--output-dir", "out", status=1)
    navarena(*command, "--resume", "--output-dir", "out")
    assert outcome("out") == uninterrupted
    assert len(started()) == 6 - finished < 6


@pytest.mark.parametrize("mishap", ["raise", "die"])
def test_a_failure_stays_in_the_denominator_until_it_is_retried(navarena, command, outcome, uninterrupted, mishap):
    Path(f"{mishap}-2").touch()
    assert "1 episode failed" in navarena(*command, "--workers", 2, "--output-dir", "out", status=1)
    results, records = outcome("out")
    assert (results["episodes"], results["metrics"]["success"]["episodes"]) == (6, 6)
    assert [record["episode_id"] for record in records if record["status"] == "failed"] == ["2"]
    assert {"raise": "out of cheese", "die": "The worker died"}[mishap] in records[1]["error"]
    Path(f"{mishap}-2").unlink()
    started()
    navarena(*command, "--resume", "--output-dir", "out", status=1)
    navarena(*command, "--resume", "--retry-failed", "--output-dir", "out")
    assert (started(), outcome("out")) == (["2"], uninterrupted)


def test_failures_in_a_row_stop_the_run(navarena, command):
    for number in range(6):
        Path(f"raise-{number}").touch()
    assert "5 failures in a row" in navarena(*command, "--output-dir", "out", status=1)
    assert len(started()) == 5 and not Path("out/results.json").exists()


def test_shards_merge_into_the_whole(navarena, command, outcome, uninterrupted):
    for index in range(1, 5):
        assert "partial" in navarena(*command, "--shard", f"{index}/4", "--output-dir", index)
    assert "exactly once" in navarena("merge", 1, 2, 3, 3, "--output-dir", "out", status=1)
    navarena(*command, "--shard", "1/4", "--seed", 5, "--output-dir", "other")
    assert "seed" in navarena("merge", "other", 2, 3, 4, "--output-dir", "out", status=1)
    navarena("merge", 3, 1, 4, 2, "--output-dir", "out")
    assert outcome("out") == uninterrupted


def test_a_ray_cluster_that_loses_a_node(navarena, command, outcome, uninterrupted, explore, request):
    from ray.cluster_utils import Cluster

    # Ray leaves a handler of its own, under which a later test's forked workers could not be terminated.
    request.addfinalizer(functools.partial(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM)))

    cluster = Cluster(
        initialize_head=True,
        head_node_args={"num_cpus": 1, "include_dashboard": False, "_system_config": QUICK_TO_NOTICE, **RAY_MEMORY},
    )
    try:
        doomed = cluster.add_node(num_cpus=1, **RAY_MEMORY)
        on_ray = [*command, "--ray-address", cluster.address, "--output-dir", "out"]
        # Both workers get stuck, so one of them is on the doomed node.
        Path("hang-2").touch()
        process, _ = start_until_it_hangs(on_ray, 0)
        wait_until(Path("hang-2").read_text)
        cluster.remove_node(doomed, allow_graceful=False)
        wait_until(Path("out/episodes.jsonl").read_text)
        for number in (0, 2):
            Path(f"hang-{number}").unlink()
        assert process.wait(300) == 1
        assert (outcome("out")[0]["episodes"], outcome("out")[0]["failed_episodes"]) == (6, 1)
        subprocess.run(
            [sys.executable, "-m", "navarena_gym", *on_ray, "--resume", "--retry-failed"], check=True, timeout=300
        )
        # A task of the user's own, on the node that is left. Starting another cluster for it would take long.
        exploring = ["eval", *explore, "--agent-class", "Random", "--num-episodes", "3", "--output-dir"]
        on_ray = [*exploring, "explored", "--ray-address", cluster.address]
        subprocess.run([sys.executable, "-m", "navarena_gym", *on_ray], check=True, timeout=300)
    finally:
        cluster.shutdown()
    navarena(*exploring, "explored here")
    assert outcome("explored") == outcome("explored here") and "coverage" in outcome("explored")[0]["metrics"]
    assert outcome("out") == uninterrupted


class OneAtATime(Agent):
    sensors = ()

    def reset(self, episode):
        self.rng = np.random.default_rng(episode.seed)

    def act(self, observation):
        return self.rng.choice(4, 2, p=[0.03, 0.57, 0.2, 0.2]).tolist()


class InBatches:
    sensors, batch_size = (), 4

    def __init__(self, config):
        self.slots, self.sizes = [OneAtATime(config) for _ in range(4)], config["sizes"]

    def reset_slot(self, slot, episode):
        self.slots[slot].reset(episode)

    def act_batch(self, observations, slots):
        self.sizes.add(len(observations["instruction"]))
        return [self.slots[slot].act(None) for slot in slots]


def test_a_batch_agent_gets_batches_and_the_same_records(data_root, outcome):
    sizes, source = set(), {"env_args": {"data_root": data_root}}
    evaluate("NavArena/R2R-CE-v0", InBatches, "batched", agent_args={"sizes": sizes}, **source)
    evaluate("NavArena/R2R-CE-v0", OneAtATime, "single", **source)
    assert max(sizes) == 4 and outcome("batched")[1] == outcome("single")[1]


def test_a_chunk_can_be_watched_and_annotated(data_root, outcome):
    seen = []

    class Watchful(Agent):
        def reset(self, episode):
            self.episode = episode
            episode.watch(lambda observation: seen.append(observation["depth"][128, 128, 0]))

        def act(self, observation):
            self.episode.note({"logits": np.array([1, np.nan])})
            return [0] if seen else [1, 1, 1]

    evaluate("NavArena/R2R-CE-v0", Watchful, "out", env_args={"data_root": data_root}, num_episodes=1)
    assert seen == pytest.approx([0.325, 0.3])
    assert outcome("out")[1][0]["notes"] == [{"step": step, "note": {"logits": [1, None]}} for step in (0, 3)]


def test_chosen_instances_from_python():
    chosen = ["find_bed-seen-0", "find_mug-new_furniture-2", "find_mug-new_house-0"]
    results = evaluate(
        "NavArena/ObjectNav-v0", "Oracle", "out", env_args={"split": "dev"}, track="full", episode_ids=chosen
    )
    assert {name: group["episodes"] for name, group in results["activities"].items()} == {"find_bed": 1, "find_mug": 1}
    assert results["run"]["partial"] and len(results["tiers"]) == 3
