import functools
import http.server
import json
import shlex
import shutil
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

import worlds
from navarena_gym.cli.main import main
from navarena_gym.envs.registration import built_in_id
from navarena_gym.storage.json_files import read_json
from navarena_gym.storage.locks import lock_output

R2R = "R2R_VLNCE_v1-3_preprocessed"


@pytest.fixture
def mirror(tmp_path, data_root, monkeypatch):
    """A local server that stands in for Google Drive. It has R2R-CE, and a page of refusal in place of RxR-CE."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shutil.make_archive(tmp_path / R2R, "zip", data_root / "datasets", R2R)
    (tmp_path / "RxR_VLNCE_v0.zip").write_text("<html>Too many users have downloaded this file</html>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetch_unpacks_once_and_keeps_what_is_there(navarena, mirror, tmp_path):
    mine = worlds.write_json(Path("data/datasets", R2R, "mine/mine.json"), {})
    assert "Unpacked" in navarena("data", "fetch", R2R, "--mirror", mirror)
    assert Path("data/datasets", R2R, "val_unseen/val_unseen_gt.json.gz").is_file() and mine.is_file()
    (tmp_path / f"{R2R}.zip").unlink()
    assert "already" in navarena("data", "fetch", R2R, "--mirror", mirror)


def test_a_failed_download_gives_the_manual_steps_and_leaves_no_litter(navarena, mirror):
    output = navarena("data", "fetch", "--mirror", mirror, "--data-root", "new place", status=1)
    assert "To get RxR_VLNCE_v0 by hand" in output
    assert [path.name for path in Path("new place/datasets").iterdir()] == [R2R]
    assert "by hand" in navarena("data", "fetch", "R2R_VLNCE_v1-3", "--mirror", mirror, status=1)


def test_fetch_removes_what_a_killed_download_left(navarena, mirror):
    worlds.write_json(Path(f"data/datasets/.download-{R2R}.x1y2/unpacked/val_unseen/val_unseen.json"), {})
    navarena("data", "fetch", R2R, "--mirror", mirror)
    assert [path.name for path in Path("data/datasets").iterdir()] == [R2R]


@pytest.mark.parametrize(
    ("output", "command"),
    [
        (f"out/datasets/{R2R}", ["fetch", R2R, "--data-root", "out"]),
        ("out", ["export", "--env", "NavArena/PointNav-v0", "--split", "val_seen", "--output-dir", "out"]),
        ("out/house-1-0-0", ["splats", "house-1-0-0", "--output-dir", "out"]),
    ],
    ids=["fetch", "export", "splats"],
)
def test_a_second_writer_is_refused(navarena, mirror, output, command):
    with lock_output(output):
        mirrored = ["--mirror", mirror] if "fetch" in command else []
        assert "is in use" in navarena("data", *command, *mirrored, status=1)


def test_fetch_without_gdown_gives_the_manual_steps(navarena, mirror, monkeypatch):
    monkeypatch.setitem(sys.modules, "gdown", None)
    output = navarena("data", "fetch", "--mirror", mirror, status=1)
    assert "navarena-gym[download]" in output and f"{R2R}.zip and unzip it" in output


def test_check_passes_a_sound_folder(navarena, data_root):
    assert "val_unseen.json.gz" in navarena("data", "check", "--data-root", data_root)


def test_check_names_each_kind_of_problem(navarena, data_root):
    episodes = [
        worlds.episode("walled-in", goal=(5.5, 0, 3.5)),
        worlds.episode("adrift", start=(90, 0, 0)),
        worlds.episode("elsewhere", scene="mp3d/absent/absent.glb"),
    ]
    worlds.write_split(data_root, "odd", episodes)
    worlds.write_split(data_root, "torn", []).write_bytes(b"\x1f\x8b")
    (data_root / "scene_datasets/demo/two.glb").unlink()
    worlds.write_split(data_root, "cut", [worlds.episode(1, scene="demo/cut.glb")])
    (data_root / "scene_datasets/demo/cut.glb").write_bytes(
        (data_root / "scene_datasets/demo/one.glb").read_bytes()[:999]
    )
    output = navarena("data", "check", "--data-root", data_root, status=1)
    for expected in (
        "episode walled-in in demo/one.glb: The goal cannot be reached, since it is on a part of the floor",
        "episode adrift in demo/one.glb: The start is far from any floor",
        "Missing scenes:\n  mp3d/absent/absent.glb",
        "signed form",
        "default body:\n  demo/two.glb",
        "cut.glb: ",
        "torn.json.gz: the file is truncated",
    ):
        assert expected in output


def test_check_without_data_says_where_it_looked(navarena):
    assert "third_party" in navarena("data", "check", status=1)


@pytest.mark.parametrize(
    ("task", "split", "more"),
    [
        ("RxR-CE", "demo", ()),
        ("ObjectNav", "minival", ()),
        *((task, "train", ("--num-houses", 1)) for task in ("PointNav", "VLN", "VLN-v1", "InstanceImageNav")),
    ],
)
def test_an_exported_split_gives_the_same_records(navarena, task, split, more):
    env = built_in_id(task)
    output = navarena("data", "export", "--env", env, "--split", split, *more, "--output-dir", "my copy")
    oracle = ("--agent-class", "Oracle", "--track", "full", "--num-episodes", 10)
    assert "generated data" in navarena("eval", *shlex.split(output.splitlines()[-1]), *oracle, "--output-dir", "a")
    navarena("eval", "--env", env, "--split", split, *oracle, "--output-dir", "b")
    copied, built_in = (
        {
            record["episode_id"]: record
            for record in map(json.loads, Path(run, "episodes.jsonl").read_text().splitlines())
        }
        for run in "ab"
    )
    for record in (*copied.values(), *built_in.values()):
        del record["navmesh"]["source"]
    assert copied == built_in


def test_exported_episodes_have_the_distance_that_vln_ce_reads(navarena):
    flags = ("--env", "NavArena/VLN-v0", "--split", "train", "--num-houses", 1)
    output = navarena("data", "export", *flags, "--output-dir", "copy")
    navarena(
        "eval",
        *shlex.split(output.splitlines()[-1]),
        "--agent-class",
        "Random",
        "--num-episodes",
        1,
        "--output-dir",
        "a",
    )
    record = json.loads(Path("a/episodes.jsonl").read_text())
    episodes = read_json(Path("copy/datasets/generated/VLN/train/train.json.gz"))["episodes"]
    (exported,) = (episode for episode in episodes if episode["episode_id"] == record["episode_id"])
    assert exported["info"]["geodesic_distance"] == pytest.approx(record["distances"][0], abs=1e-3)


def test_an_endless_split_cannot_be_exported_whole(navarena):
    arguments = ("--env", "NavArena/PointNav-v0", "--split", "train", "--output-dir", "copy")
    assert "--num-houses" in navarena("data", "export", *arguments, status=1)


def test_check_folds_no_name_at_80_columns(data_root):
    arguments = ["data", "check", "--data-root", str(data_root)]
    lines = CliRunner().invoke(main, arguments, env={"COLUMNS": "80"}).stdout.splitlines()
    assert "datasets/R2R_VLNCE_v1-3_preprocessed" in lines
    assert any(line.split()[::3] == ["val_unseen/val_unseen.json.gz", "none"] for line in lines)
