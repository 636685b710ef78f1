"""The scripts that recorded habitat-sim 0.3.3's geometry types, lenses, objects and shaders, run on the drop-in."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from annotations.annotated_scenes import RECORDINGS
from dropin.gallery import FIRST_ID, NAMES, write_gallery

HERE = Path(__file__).parent
SHINY = ("satin_metal", "bright_metal", "bare", "obj_bare")  # Their highlights are left out.


@pytest.fixture
def script(hs, monkeypatch):
    monkeypatch.setenv("NAVARENA_HABITAT_VERSION", "0.3.3")
    return lambda name: runpy.run_path(str(HERE / name))


def test_geometry_gives_habitats_types_and_values(script):
    evaluate = script("record_geometry.py")["evaluate"]
    for expression, (kind, *numbers) in json.loads((HERE / "geometry.json").read_text()).items():
        assert evaluate(expression) == [kind, *(pytest.approx(one, abs=1e-4, rel=1e-5) for one in numbers)], expression


@pytest.mark.filterwarnings("ignore:There is no navmesh")
def test_added_objects_of_many_materials_look_like_habitats_through_both_lenses(script):
    script("record_gallery.py")["main"](*map(str, write_gallery(Path().absolute())), "ours.npz")
    ours, habitats = dict(np.load("ours.npz")), dict(np.load(RECORDINGS / "gallery.npz"))
    for lens in ("pinhole", "orthographic"):
        assert (np.abs(ours[f"{lens}_depth"] - habitats[f"{lens}_depth"]) < 0.01).mean() >= 0.998
        assert (ours[f"{lens}_semantic"] == habitats[f"{lens}_semantic"]).mean() >= 0.998
        assert np.abs(ours[f"{lens}_rgb"].astype(int) - habitats[f"{lens}_rgb"]).mean() < 6
    gaps = np.abs(ours["pinhole_rgb"].astype(int) - habitats["pinhole_rgb"])
    for number, name in enumerate(NAMES, FIRST_ID):
        assert gaps[:, habitats["pinhole_semantic"] == number].mean() < (26 if name in SHINY else 10), name
    expected = json.loads(habitats["objects"].item(), parse_float=lambda text: pytest.approx(float(text), abs=1e-3))
    assert json.loads(ours["objects"].item()) == expected
