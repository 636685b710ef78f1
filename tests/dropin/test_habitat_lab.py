"""The real habitat-lab on top of the drop-in. `.ci/habitat-lab-check` installs it and runs these."""

import gzip
import importlib.util
import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SCAN = HERE.parent / "parity/scan1"
RECORDING = SCAN / "recordings/r2r_scan.json.gz"

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("habitat"), reason="habitat-lab is not installed")


def check_replay(navarena_run, data_root):
    navarena_run(HERE / "replay_in_habitat_lab.py", data_root, RECORDING, "endings.json")
    endings = json.loads(Path("endings.json").read_text())
    recorded = json.loads(gzip.decompress(RECORDING.read_bytes()))
    assert len(endings) == len(recorded) == 30
    for episode in recorded:
        ending = endings[episode["episode_id"]]
        assert ending["end"] == pytest.approx(episode["positions"][-1], abs=1e-4)
        assert ending["collisions"] == sum(episode["collided"])
        for name in ("distance_to_goal", "success", "spl"):
            assert ending[name] == pytest.approx(episode["metrics"][name], abs=1e-4)
    return ending["shapes"]


def test_recorded_episodes_get_habitats_scores(navarena_run):
    assert check_replay(navarena_run, SCAN) == {"pointgoal_with_gps_compass": [2]}


def test_they_do_so_with_cameras_too(navarena_run, reference):
    shapes = check_replay(navarena_run, reference / "data")
    assert (shapes["rgb"][2:], shapes["depth"][2:]) == ([3], [1])
