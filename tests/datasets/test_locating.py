import shutil

import gymnasium
import pytest

import worlds
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.datasets.scene_files import SceneFiles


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


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("hm3d_v0.2/val/00800-a/a.basis.glb", "hm3d/val/00800-a/a.basis.glb"),
        ("hm3d/train/00001-a/a.basis.glb", "hm3d_v0.2/train/00001-a/a.basis.glb"),
        ("hm3d_v0.2/minival/00800-a/a.basis.glb", "hm3d/val/00800-a/a.basis.glb"),
        ("/habitat-challenge-data/gibson/Pablo.glb", "gibson/Pablo.glb"),
        ("/home/author/scans/hm3d/val/00800-a/a.basis.glb", "hm3d_v0.2/val/00800-a/a.basis.glb"),
        ("D:/scans/gibson/Pablo.glb", "gibson/Pablo.glb"),
    ],
)
def test_a_scene_is_found_where_users_keep_it_and_keeps_its_id(data_root, make_r2r, written, stored):
    navmesh = (data_root / "scene_datasets" / stored).with_suffix(".navmesh")
    navmesh.parent.mkdir(parents=True)
    navmesh.write_bytes(worlds.navmesh_bytes())
    worlds.write_split(data_root, "odd", [worlds.episode(1) | {"scene_id": written}])
    assert make_r2r(split="odd").reset()[1]["scene_id"] == written


def test_the_hm3d_folder_that_an_episode_names_comes_first(tmp_path):
    for release in ("hm3d", "hm3d_v0.2"):
        (tmp_path / release / "val").mkdir(parents=True)
        (tmp_path / release / "val/a.glb").touch()
    for scene_id in ("hm3d/val/a.glb", "hm3d_v0.2/val/a.glb"):
        assert SceneFiles([tmp_path])(scene_id).mesh_file.path == tmp_path / scene_id


def test_an_absolute_path_is_never_followed_out_of_the_data(data_root, make_r2r, tmp_path):
    (tmp_path / "outside.navmesh").write_bytes(worlds.navmesh_bytes())
    for scene_id in (str(tmp_path / "outside.glb"), "/habitat-challenge-data/../../outside.glb"):
        worlds.write_split(data_root, "odd", [worlds.episode(1) | {"scene_id": scene_id}])
        with pytest.raises(SettingError, match="inside scene_datasets"):
            make_r2r(split="odd")


def test_a_missing_scene_of_the_2019_challenge_is_given_its_place(data_root, make_r2r):
    worlds.write_split(data_root, "odd", [worlds.episode(1) | {"scene_id": "/habitat-challenge-data/gibson/Pablo.glb"}])
    with pytest.raises(DataNotFoundError, match=r"scene_datasets.gibson.Pablo"):
        make_r2r(split="odd")


def test_the_bertidx_release_loads_by_name_with_the_plain_releases_ground_truth(data_root, make_r2r):
    release = "R2R_VLNCE_v1-2_preprocessed"
    worlds.write_split(data_root, "val_unseen", [worlds.episode(1)], release, {"1": {"locations": [[1.5, 0, 4.5]]}})
    episode = worlds.episode(1, instruction={"instruction_text": "Go.", "instruction_tokens": [2, 4, 3]})
    content = {"episodes": [episode], "instruction_vocab": {"word_list": ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "go"]}}
    worlds.write_json(data_root / f"datasets/{release}_BERTidx/val_unseen/val_unseen_bertidx.json.gz", content)
    env = make_r2r(dataset=f"{release}_BERTidx")
    assert env.reset()[0]["instruction"][:4].tolist() == [2, 4, 3, 0]
    assert "ndtw" in env.step(0)[4]["metrics"]


@pytest.mark.parametrize("variable", ["NAVARENA_DATA_DIR", "VLNCE_ROOT"])
@pytest.mark.parametrize("split", [None, "val_unseen"])
def test_a_misspelt_variable_does_not_fall_back_to_other_data(data_root, monkeypatch, variable, split):
    monkeypatch.chdir(data_root.parent)
    monkeypatch.setenv(variable, "dtaa")
    with pytest.raises(DataNotFoundError, match=f"{variable} is .*dtaa"):
        gymnasium.make("NavArena/R2R-CE-v0", split=split)
