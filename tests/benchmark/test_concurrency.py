"""Several episodes at once in one process. The agents wait for each other, so nothing depends on the clock."""

import asyncio
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import worlds
from navarena_gym import Action
from navarena_gym.benchmark import Agent, evaluate
from navarena_gym.core.errors import SettingError

R2R = "NavArena/R2R-CE-v0"
PATIENCE = 300


@pytest.fixture
def run(data_root, outcome):
    def run(agent, folder="out", **settings):
        evaluate(R2R, agent, folder, **{"env_args": {"data_root": data_root}} | settings)
        return outcome(folder)[1]

    return run


def failed(records):
    return {record["episode_id"]: record["error"] for record in records if record["error"]}


class Plain(Agent):
    sensors = ()

    def reset(self, episode):
        self.episode, self.rng = episode, np.random.default_rng(episode.seed)

    def act(self, observation):
        return self.choose()

    def choose(self):
        if self.episode.episode_id == "4":
            raise RuntimeError("out of cheese")
        self.episode.note(int(self.episode.observe_egocentric()["rgb"].sum()))
        return self.rng.choice(["stop", "forward", "left", "right"], 2, p=[0.1, 0.5, 0.2, 0.2]).tolist()


class Async(Plain):
    async def reset(self, episode):
        await asyncio.sleep(0)
        super().reset(episode)

    async def act(self, observation):
        await asyncio.sleep(0)
        return self.choose()


@pytest.mark.parametrize("agent", [Plain, Async])
def test_records_do_not_depend_on_the_concurrency(run, agent):
    alone = run(agent, "alone")
    assert run(agent, concurrency=4) == alone and list(failed(alone)) == ["4"]
    assert [record["actions"] for record in alone] == [record["actions"] for record in run(Plain, "plain")]


@pytest.mark.parametrize("is_async", [False, True])
def test_the_others_end_while_one_episode_waits(run, is_async):
    others_ended, instances = threading.Semaphore(0), set()

    def wait_for_the_others(agent):
        instances.add(agent)
        assert agent.episode.episode_id != "0" or all(others_ended.acquire(timeout=PATIENCE) for _ in range(5))
        agent.episode.on_end(lambda metrics: others_ended.release())
        return "stop"

    class Waiting(Plain):
        def act(self, observation):
            return asyncio.to_thread(wait_for_the_others, self) if is_async else wait_for_the_others(self)

    assert not failed(run(Waiting, concurrency=2)) and len(instances) == 2


def test_async_agents_share_one_event_loop_and_may_prepare_and_close_in_it(run):
    loops = []

    class Sharing(Agent):
        sensors = ()

        async def act(self, observation=None):
            loops.append(asyncio.get_running_loop())
            return 0

        prepare = close = act

    run(Sharing, concurrency=3)
    assert len(loops) == 3 + 6 + 3 and len(set(loops)) == 1


def test_a_plain_agent_may_run_an_event_loop_and_so_may_the_caller(run):
    class Bridging(Agent):
        sensors = ()

        def act(self, observation):
            return asyncio.run(asyncio.sleep(0, "stop"))

    async def notebook():
        return run(Async, "inside", concurrency=2)

    assert not failed(run(Bridging)) and list(failed(asyncio.run(notebook()))) == ["4"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_past_the_time_limit_fails_only_its_episode(run, is_async, request):
    never = threading.Event()
    request.addfinalizer(never.set)

    class Hanging(Plain):
        def act(self, observation):
            assert not getattr(self, "is_stuck", False)
            if self.episode.episode_id == "0":
                self.is_stuck = not is_async
                return asyncio.sleep(1000) if is_async else never.wait()
            return 0

    ((episode_id, error),) = failed(run(Hanging, concurrency=2, agent_timeout=3)).items()
    assert episode_id == "0" and "did not answer within 3 s" in error


def test_a_worker_that_dies_among_several_episodes_fails_only_the_one_at_fault(navarena, command, outcome):
    Path("die-2").touch()
    navarena(*command, "--workers", 2, "--concurrency", 3, "--output-dir", "out", status=1)
    results, records = outcome("out")
    assert results["episodes"] == 6 and list(failed(records)) == ["2"]
    Path("die-2").unlink()
    navarena(*command, "--concurrency", 2, "--resume", "--retry-failed", "--output-dir", "out")


def test_a_batch_agent_fails_one_slot_by_answering_with_an_error(run):
    class Batched:
        sensors = ()

        def __init__(self, config):
            self.ids = {}

        def reset_slot(self, slot, episode):
            self.ids[slot] = episode.episode_id

        def act_batch(self, observations, slots):
            return [ValueError("no answer") if self.ids[slot] == "3" else "stop" for slot in slots]

    assert failed(run(Batched)) == {"3": "ValueError: no answer\n"}


@pytest.mark.parametrize("actions", ["discrete", "relative"])
def test_an_action_may_be_named_and_an_unknown_name_fails_its_episode(run, data_root, actions):
    class Naming(Plain):
        def act(self, observation):
            return "jump" if self.episode.episode_id == "2" else ["Forward", "left", "stop"]

    records = run(Naming, env_args={"data_root": data_root, "actions": actions})
    assert "'jump'" in failed(records).pop("2") and len(failed(records)) == 1
    assert records[0]["headings"][-1] == pytest.approx(np.radians(15)) and records[0]["actions"][-1] == Action.STOP


@pytest.mark.parametrize("method", ["oracle_action", "reference_path_action"])
def test_the_full_track_can_ask_the_oracle(run, method):
    class Asking(Plain):
        def act(self, observation):
            return getattr(self.episode, method)()

    assert all(record["metrics"]["success"] for record in run(Asking, track="full"))
    assert len(failed(run(Asking, "onboard", num_episodes=2))) == 2


def test_a_sample_is_spread_over_the_scenes_and_is_the_same_for_every_seed(run, data_root):
    scenes = ["demo/one.glb"] * 30 + ["demo/two.glb"] * 3
    worlds.write_split(data_root, "val_unseen", [worlds.episode(n, scene=scene) for n, scene in enumerate(scenes)])

    def sampled(folder, **settings):
        return [(record["scene_id"], record["episode_id"]) for record in run("Random", folder, **settings)]

    four, ten = sampled("four", sample=4), sampled("ten", sample=10)
    assert Counter(scene for scene, _ in four) == {"demo/one.glb": 2, "demo/two.glb": 2}
    assert len(set(ten)) == 10 and set(four) < set(ten) and sampled("other", sample=4, seed=1) == four
    assert sampled("a", sample=10, shard=(0, 2)) + sampled("b", sample=10, shard=(1, 2)) == ten
    assert [number for _, number in sampled("later", first_episode=29, num_episodes=2)] == ["29", "30"]
    with pytest.raises(SettingError, match="--sample"):
        sampled("both", sample=4, num_episodes=2)
