import copy
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from navarena_gym import WAIT
from navarena_gym.core.errors import InvalidActionError, ResetNeededError
from navarena_gym.server import RemoteEnv, RemoteVectorEnv
from navarena_gym.server.http.sessions import Sessions, TooManySessionsError


def test_no_client_meets_anothers_episode_or_the_panels(server):
    first, second = RemoteEnv(server.url), RemoteEnv(server.url)
    first.reset(options={"episode_index": 0})
    first.step(1)
    second.reset(options={"episode_index": 1})
    server.call("step_discrete", action=2)
    twin = copy.deepcopy(first)
    with pytest.raises(ResetNeededError):
        twin.step(1)
    twin.reset()
    twin.close()
    infos = first.step(1)[4], second.step(1)[4]
    assert [info["step_count"] for info in infos] == [2, 1] and infos[0]["episode_id"] != infos[1]["episode_id"]
    assert server.call("evaluate")["metrics"]["steps_taken"] == 1


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_vector_client_is_the_same_environment(server, data_root, mode):
    remote = RemoteVectorEnv(server.url, 3, autoreset_mode=mode)
    local = gymnasium.make_vec("NavArena/R2R-CE-v0", 3, data_root=data_root, autoreset_mode=mode)
    assert (remote.observation_space, remote.action_space) == (local.observation_space, local.action_space)
    got, expected = (one.reset(seed=3, options={"episode_index": np.array([1, 1, 0])}) for one in (remote, local))
    assert data_equivalence(got[0], expected[0]) and got[1]["episode_id"].tolist() == expected[1]["episode_id"].tolist()
    with pytest.raises(InvalidActionError):
        remote.step([1, 1, 9])
    for actions in ([1, WAIT, 0], [2, 1, WAIT], [WAIT] * 3, [0, 1, WAIT if mode == "Disabled" else 1]):
        got, expected = remote.step(actions), local.step(actions)
        assert data_equivalence(got[:4], expected[:4], exact=True)
    scores = (info.get("final_info", info)["metrics"] for info in (got[4], expected[4]))
    assert data_equivalence(*scores) and len(remote.call("observe_camera_pose")) == 3
    remote.close()


def test_a_batch_answers_each_call_by_itself(server):
    first, second = server.ok("/sessions", {"count": 2})["sessions"]
    server.ok("/sessions/close", {"sessions": [second, second]})
    step = {"verb": "gym_step", "inputs": {"action": "left"}}
    calls = [{"session": second, **step}, {"session": first, **step}, {"session": first, "verb": "_begin"}, step]
    gone, stepped, unknown, nameless = server.ok("/sessions/call", {"calls": calls})["results"]
    assert [one["status"] for one in (gone, unknown, nameless)] == [409, 400, 400]
    assert stepped["outputs"]["info"]["step_count"] == 1
    assert server.request("/sessions", {"count": 10**9})[0] == 429
    for route, body in (
        ("", {"count": "2"}),
        ("/call", {"calls": [1]}),
        ("/call", {"calls": [{}] * 999}),
        ("/close", {}),
    ):
        assert server.request(f"/sessions{route}", body)[0] == 400


def test_a_client_whose_session_is_gone_gets_another_at_its_reset(server):
    env = RemoteEnv(server.url)
    env.reset()
    server.ok("/sessions/close", {"sessions": list(env._session._names.values())})
    with pytest.raises(ResetNeededError, match="no such session"):
        env.step(1)
    env.reset()
    assert env.step(1)[4]["step_count"] == 1


def test_sessions_have_a_limit_and_expire():
    now, closed = [0], []
    sessions = Sessions(
        lambda seed: SimpleNamespace(env=SimpleNamespace(close=lambda: closed.append(seed))), 3, 10, lambda: now[0]
    )
    used, kept, idle = sessions.open(3)
    with pytest.raises(TooManySessionsError, match="max-sessions"):
        sessions.open(1)
    now[0] = 8
    sessions.keep([kept])
    assert sessions[used]
    now[0] = 11
    assert sessions.open(1) and len(closed) == 1 and sessions[used] and sessions[kept]
    with pytest.raises(ResetNeededError):
        sessions[idle]
