"""What the arguments of every environment take, and what None means for each."""

import tracemalloc

import gymnasium
import pytest

from navarena_gym import NavArenaError, Protocol
from navarena_gym.envs import setup
from navarena_gym.envs.arguments import ARGUMENTS, EnvArguments
from navarena_gym.envs.setup import resolve_setup
from navarena_gym.wrappers import PanoramaObservation

SWITCHED_OFF = {
    "tilt_angle": 30,
    "goal_size": (8, 8),
    "depth_hfov": 60,
    "max_moves": 9,
    "gps_compass": True,
    "forced_stop_steps": 9,
    "forced_stop_stalls": 9,
    "language": "en",
}


@pytest.mark.parametrize("name", [name for name in ARGUMENTS if name != "protocol"])
def test_none_switches_a_setting_off_or_else_is_the_default(name):
    arguments = {"protocol": Protocol(**SWITCHED_OFF)}
    usual, with_none = resolve_setup("RxR-CE", arguments), resolve_setup("RxR-CE", {**arguments, name: None})
    if name in SWITCHED_OFF:
        assert with_none.protocol == Protocol(**SWITCHED_OFF | {name: None})
    else:
        assert with_none == usual


def test_no_tilt_angle_removes_the_look_actions_or_is_refused():
    assert gymnasium.make("NavArena/ObjectNav-v0", sensors=[], tilt_angle=None).action_space.n == 4
    with pytest.raises(NavArenaError, match="cannot be removed"):
        gymnasium.make("NavArena/GOAT-v0", sensors=[], tilt_angle=None)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_none_does_not_take_a_habitat_id_off_habitat(make, monkeypatch):
    def refuse(*arguments):
        raise NavArenaError("Habitat was asked for")

    monkeypatch.setitem(setup._SIMULATORS, "habitat", refuse)
    with pytest.raises(NavArenaError, match="Habitat was asked for"):
        make("NavArena/PointNav-Habitat-v0", simulator=None)


@pytest.mark.parametrize("name", [name for name in ARGUMENTS if name != "render_mode"])  # Gymnasium reads that.
def test_every_argument_refuses_a_value_of_another_kind(name):
    with pytest.raises(NavArenaError):
        gymnasium.make("NavArena/PointNav-v0", **{name: object()})


def test_lists_and_numpy_values_make_the_same_protocol():
    assert Protocol(sensors=["depth"], rgb_size=[8, 8]) in {Protocol(sensors=("depth",), rgb_size=(8, 8))}
    assert EnvArguments.__annotations__.keys() == ARGUMENTS.keys()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make_vec("NavArena/PointNav-v0", 8192, sensors=["rgb"], rgb_size=(1024, 1024)),
        lambda: gymnasium.make_vec("NavArena/PointNav-v0", 8192, sensors=["panorama"], panorama_views=12),
        lambda: gymnasium.make_vec("NavArena/ImageNav-v0", 8192, sensors=[], goal_size=(1024, 1024)),
        lambda: PanoramaObservation(gymnasium.make("NavArena/PointNav-v0", sensors=[], rgb_size=(8192, 8192)), 360),
    ],
)
def test_too_many_pixels_are_refused_before_the_memory_is_spent(make):
    tracemalloc.start()
    try:
        with pytest.raises(NavArenaError, match="4,294,967,296 pixels at once"):
            make()
        assert tracemalloc.get_traced_memory()[1] < 500e6
    finally:
        tracemalloc.stop()
