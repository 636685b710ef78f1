import math

import numpy as np
import pytest
from fastdtw import dtw, fastdtw

from navarena_gym.metrics.dtw import exact_dtw, fast_dtw
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory


def along_x(xs):
    return np.array([(x, 0, 0) for x in xs], float).reshape(-1, 3)


def score(xs, goal, stop=True, distances=None, reference=None):
    xs = [*xs, xs[-1]] if stop else xs
    steps = len(xs) - 1
    return navigation_metrics(
        Trajectory(
            positions=along_x(xs),
            headings=np.zeros(steps + 1),
            tilts=np.zeros(steps + 1),
            distances=np.full(steps + 1, distances) if distances else np.abs(np.subtract(xs, goal or 0)),
            actions=np.array([1] * (steps - stop) + [0] * stop),
            collisions=np.zeros(steps, bool),
            goals=along_x([] if goal is None else [goal]),
            success_distance=3.0,
            reference_locations=reference and along_x(reference),
        )
    )


def test_a_walk_that_overshoots():
    assert score([0, 5, 10, 12], goal=10) == pytest.approx(
        {
            "success": 1,
            "spl": 10 / 12,
            "soft_spl": 0.8 * 10 / 12,
            "distance_to_goal": 2,
            "oracle_success": 1,
            "oracle_navigation_error": 0,
            "path_length": 12,
            "steps_taken": 4,
        }
    )


def test_success_needs_a_stop_strictly_inside_the_radius():
    assert score([0, 7], goal=10)["success"] == 0
    unstopped = score([0, 10], goal=10, stop=False)
    assert (unstopped["success"], unstopped["oracle_success"]) == (0, 1)


def test_standing_still_adds_no_point_to_dtw():
    metrics = score([0, 1, 1, 1, 3], goal=3, reference=[0, 2, 3])
    assert metrics["ndtw"] == metrics["sdtw"] == metrics["ndtw_exact"] == pytest.approx(math.exp(-1 / 9))


def test_an_unreachable_goal_scores_nothing_and_stays_finite():
    metrics = score([0, 1], goal=2, distances=math.inf)
    assert [metrics[name] for name in ("success", "spl", "soft_spl", "oracle_success")] == [0] * 4
    assert metrics["distance_to_goal"] == 1


def test_starting_at_the_goal():
    assert score([0], goal=0)["spl"] == score([0], goal=0)["soft_spl"] == 1
    wandered = score([0, 1], goal=0)
    assert (wandered["success"], wandered["spl"], wandered["soft_spl"]) == (1, 0, 0)


def test_no_goal_gives_no_metrics():
    assert score([0, 1], goal=None) == {}


def test_both_kinds_of_dtw_match_the_fastdtw_package():
    rng, approximations = np.random.default_rng(0), 0
    for _ in range(100):
        path, reference = (rng.normal(size=(rng.integers(1, 50), 3)).cumsum(axis=0) for _ in range(2))
        assert fast_dtw(path, reference) == pytest.approx(fastdtw(path, reference, dist=math.dist)[0])
        assert exact_dtw(path, reference) == pytest.approx(dtw(path, reference, dist=math.dist)[0])
        approximations += fast_dtw(path, reference) > exact_dtw(path, reference) + 1e-6
    assert approximations
