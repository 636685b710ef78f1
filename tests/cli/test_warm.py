import gymnasium
import numba

from navarena_gym.navmesh import batch_queries, follower, goals
from navarena_gym.rendering.meshes import cpu, gradients, mipmaps, tree
from navarena_gym.scenes.cache import SCENE_CACHE
from navarena_gym.simulators import warm_up
from navarena_gym.storage import disk_cache


def test_after_warming_a_split_no_scene_is_prepared(navarena, data_root, tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)
    monkeypatch.setattr(SCENE_CACHE, "get", lambda key, load: load())
    assert "is ready" in navarena("warm", "--env", "NavArena/R2R-CE-v0", "--data-root", data_root)
    monkeypatch.delattr(disk_cache, "atomic_write")
    env = gymnasium.make("NavArena/R2R-CE-v0", data_root=data_root)
    assert len(env.unwrapped.episodes.scene_ids) > 1
    for episode in env.unwrapped.episodes:
        assert env.reset(options={"episode": episode})[0]["rgb"].any()


def test_it_needs_no_data(navarena):
    assert "is ready" in navarena("warm")
    assert "--env" in navarena("warm", "--split", "train", status=2)


def test_warm_ups_compile_kernels_for_the_types_that_environments_use():
    warm_up.find_paths()
    warm_up.draw_meshes()
    gymnasium.make("NavArena/R2R-CE-v0", split="demo").reset(seed=0)
    finding = batch_queries.snap_points, batch_queries.trace_path, goals.locate_goals, follower._search
    drawing = gradients.fit_gradients, tree._split_all, mipmaps._shrink
    assert [len(kernel.signatures) for kernel in (*finding, *drawing)] == [1] * 7
    # An orthographic camera, which an earlier test may have used, has machine code of its own.
    assert sum(numba.boolean not in signature for signature in cpu._draw_tiles.signatures) == 1
