import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import worlds
from navarena_gym.scenes.meshes.glb_writer import write_glb


@pytest.fixture
def navarena_run():
    """Runs `navarena run` as a user does, in a process of its own."""

    def run(*words, status=0, **variables):
        command = [sys.executable, "-m", "navarena_gym", "run", *map(str, words)]
        result = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **variables})
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def hs(monkeypatch):
    """The drop-in's `habitat_sim`, for one test only, and without the patches, which cannot be undone."""
    pytest.importorskip("quaternion")
    from navarena_gym.dropin import loading

    class Finder:
        def find_spec(self, name, *_):
            return loading.find_spec(name) if is_supplied(name) else None

    def is_supplied(name):
        return name.partition(".")[0] in ("habitat_sim", "magnum", "_magnum", "corrade")

    for name in list(filter(is_supplied, sys.modules)):
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delenv("NAVARENA_HABITAT_VERSION", raising=False)
    monkeypatch.setattr(sys, "meta_path", [Finder(), *sys.meta_path])
    yield importlib.import_module("habitat_sim")
    for name in list(filter(is_supplied, sys.modules)):
        del sys.modules[name]


@pytest.fixture
def mn(hs):
    return importlib.import_module("magnum")


@pytest.fixture
def scene():
    """The horseshoe, with its navmesh."""
    path = Path("horseshoe.glb").absolute()
    write_glb(worlds.mesh(), path)
    path.with_suffix(".navmesh").write_bytes(worlds.navmesh_bytes())
    return path


@pytest.fixture
def camera(hs):
    def make(uuid="depth", sensor_type="DEPTH", spec_class="CameraSensorSpec", **settings):
        spec = getattr(hs, spec_class)()
        spec.uuid, spec.sensor_type, spec.resolution = uuid, hs.SensorType[sensor_type], [12, 16]
        for name, value in settings.items():
            setattr(spec, name, value)
        return spec

    return make


@pytest.fixture
def make_sim(hs, scene):
    """Makes a simulator whose agent stands at the end of the west arm, 3.5 m from the wall that it faces."""

    def make(*sensors, agent=None, **settings):
        backend, body = hs.SimulatorConfiguration(), hs.AgentConfiguration(**(agent or {}))
        for name, value in {"scene_id": str(scene), **settings}.items():
            setattr(backend, name, value)
        body.sensor_specifications = list(sensors)
        sim = hs.Simulator(hs.Configuration(backend, [body]))
        sim.initialize_agent(0, hs.AgentState([1.5, 0, 4.5]))
        return sim

    return make
