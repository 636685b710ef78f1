from pathlib import Path

import gymnasium
import pytest
from click.testing import CliRunner

import worlds
from browsers import browser, page  # noqa: F401
from navarena_gym.cli.main import main

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


@pytest.fixture(autouse=True)
def no_data_nearby(tmp_path_factory, monkeypatch):
    """A developer's own data folder must not change what a test sees."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    for name in ("NAVARENA_DATA_DIR", "VLNCE_ROOT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def reference():
    if not REFERENCE.is_dir():
        pytest.skip("Habitat's recordings and the published episode files are not in ../shared")
    return REFERENCE


@pytest.fixture
def data_root(tmp_path):
    return worlds.write_data_folder(tmp_path / "data")


@pytest.fixture
def make_r2r(data_root):
    """Makes R2R-CE on the tiny data folder, with no pictures unless they are asked for."""

    def make(**arguments):
        return gymnasium.make("NavArena/R2R-CE-v0", **{"data_root": data_root, "sensors": [], **arguments}).unwrapped

    return make


@pytest.fixture
def explore():
    """The flags that choose the example of a user's task."""
    return [
        "--import",
        str(Path(__file__).resolve().parents[1] / "examples/own_task.py"),
        "--env",
        "Example/Explore-v0",
    ]


@pytest.fixture
def navarena():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def use_threads(monkeypatch):
    """Sets the number of threads for one test, whatever the machine has."""
    return lambda count: monkeypatch.setattr("navarena_gym.kernels.threads._chosen_count", count)
