import shutil

import gymnasium
import pytest

import worlds
from navarena_gym.core.errors import DataNotFoundError, SettingError


def test_the_data_folder_is_found_by_every_route(data_root, monkeypatch):
    def episode_count(**arguments):
        return len(gymnasium.make("NavArena/R2R-CE-v0", split="val_unseen", **arguments).unwrapped.episodes)

    assert episode_count(data_root=data_root.parent) == 6
    for variable, value in (("NAVARENA_DATA_DIR", data_root), ("VLNCE_ROOT", data_root.parent)):
        with monkeypatch.context() as patch:
            patch.setenv(variable, str(value))
            assert episode_count() == 6
    monkeypatch.setenv("HOME", str(data_root.parent))
    monkeypatch.setenv("USERPROFILE", str(data_root.parent))
    assert episode_count(data_root="~/data") == 6
    monkeypatch.chdir(data_root.parent)
    assert episode_count() == 6


def test_no_data_says_where_it_looked_and_how_to_get_it():
    with pytest.raises(DataNotFoundError, match=r"(?s)Looked for.*third_party.*NAVARENA_DATA_DIR.*signed form"):
        gymnasium.make("NavArena/R2R-CE-v0", split="val_unseen")


def test_an_unknown_split_suggests_one(make_r2r):
    with pytest.raises(DataNotFoundError, match=r"val_unsen.json.gz. Did you mean 'val_unseen'"):
        make_r2r(split="val_unsen")


@pytest.mark.parametrize("release", ["R2R_VLNCE_v1-3", "R2R_VLNCE_v1-2_preprocessed", "r2r_vlnce_v1-2"])
def test_any_release_is_found_and_the_minimal_ones_have_no_dtw(data_root, make_r2r, release):
    shutil.rmtree(data_root / "datasets")
    worlds.write_split(data_root, "val_unseen", [worlds.episode(1)], release)
    env = make_r2r()
    env.reset()
    metrics = env.step(0)[4]["metrics"]
    assert "spl" in metrics and "ndtw" not in metrics


def test_a_missing_scene_is_reported_before_any_episode(data_root, make_r2r):
    for path in data_root.glob("scene_datasets/demo/two.*"):
        path.unlink()
    with pytest.raises(DataNotFoundError, match=r"(?s)1 of the 2 scenes.*two\..*name them in `scenes`"):
        make_r2r()
    assert len(make_r2r(scenes=["one"]).episodes) == 3


@pytest.mark.parametrize("scene", ["../outside.glb", "/elsewhere/outside.glb"])
def test_an_episode_cannot_name_a_scene_outside_the_data(data_root, make_r2r, scene):
    worlds.write_split(data_root, "odd", [worlds.episode(1, scene=scene)])
    with pytest.raises(SettingError, match="inside scene_datasets"):
        make_r2r(split="odd")
