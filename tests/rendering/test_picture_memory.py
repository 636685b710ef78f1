import gymnasium
import numpy as np
import pytest

from navarena_gym.rendering.picture_memory import empty_pictures

SHAPE = (300, 301, 3)


def test_memory_is_reused_once_nothing_refers_to_it():
    address = empty_pictures(SHAPE, np.uint8).ctypes.data
    decoy = np.empty(SHAPE, np.uint8)  # It would take that memory if it had merely been freed.
    assert empty_pictures(SHAPE, np.uint8).ctypes.data == address != decoy.ctypes.data


def as_tensor(picture):
    return pytest.importorskip("torch").from_numpy(picture)[5:]


@pytest.mark.parametrize("hold", [lambda picture: picture[5:, ::2].T, lambda picture: picture[0].data, as_tensor])
def test_memory_is_not_reused_while_any_view_of_it_lives(hold):
    picture = empty_pictures(SHAPE, np.uint8)
    picture[:] = 7
    held = hold(picture)
    del picture
    for _ in range(4):
        empty_pictures(SHAPE, np.uint8)[:] = 9
    assert (np.asarray(held) == 7).all()


@pytest.mark.parametrize("num_envs", [None, 2])
def test_an_observation_that_is_held_never_changes(data_root, num_envs):
    arguments = {"id": "NavArena/R2R-CE-v0", "data_root": data_root}
    env = gymnasium.make_vec(num_envs=num_envs, **arguments) if num_envs else gymnasium.make(**arguments)
    held = {key: value[..., 1:, :, :] for key, value in env.reset(seed=0)[0].items() if key in ("rgb", "depth")}
    copies = {key: value.copy() for key, value in held.items()}
    for _ in range(5):
        latest = env.step([2] * num_envs if num_envs else 2)[0]
    np.testing.assert_equal(held, copies)
    assert not np.array_equal(latest["depth"][..., 1:, :, :], copies["depth"])
