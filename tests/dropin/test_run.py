"""`navarena run`, `install()` and the patches."""

import importlib.util
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("quaternion")

WORKERS = """
import multiprocessing, subprocess, sys

def supplier():
    import habitat_sim
    return habitat_sim.is_navarena_dropin

if __name__ == "__main__":
    {start}
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(method, pool.apply(supplier))
"""
REAL = "__version__ = 'real'"


def python(*words, **variables):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, env={**os.environ, **variables})


def test_a_script_runs_as_under_python_with_its_own_arguments_and_status(navarena_run):
    Path("folder").mkdir()
    Path("folder/sibling.py").touch()
    Path("folder/train.py").write_text("import sibling, sys; print(__name__, sys.argv); sys.exit(7)")
    words = ["folder/train.py", "--help", "-m", "--", "--habitat-version", "two words"]
    assert navarena_run(*words, status=7).stdout == f"__main__ {words}\n"


def test_a_module_gets_even_its_help_flag(navarena_run):
    Path("tool.py").write_text("import sys; print(sys.argv[1:])")
    assert navarena_run("-m", "tool", "--help").stdout == "['--help']\n"
    assert "habitat_sim" in navarena_run("--help").stdout


def test_a_signal_is_the_scripts_own(navarena_run):
    navarena_run("-c", "import os, signal; os.kill(os.getpid(), signal.SIGTERM)", status=-signal.SIGTERM)


def test_mistakes_are_named(navarena_run):
    assert "missing.py" in navarena_run("missing.py", status=2).stderr
    assert "navarena run bash eval.sh" in navarena_run("eval.sh", status=2).stderr
    assert "0.3.3" in navarena_run("--habitat-version", "9", "-c", "", status=2).stderr


def test_a_shell_scripts_python_has_it(navarena_run):
    Path("eval.sh").write_text("python -c 'import habitat_sim; print(habitat_sim.__version__)'")
    assert navarena_run("--habitat-version", "0.1.7", "bash", "eval.sh").stdout == "0.1.7\n"


def test_every_kind_of_worker_has_it(navarena_run):
    Path("workers.py").write_text(WORKERS.format(start=""))
    assert navarena_run("workers.py").stdout == "fork True\nspawn True\nforkserver True\n"


def test_install_does_the_same_from_inside():
    start = "import navarena_gym.dropin as dropin; dropin.install(); dropin.install()"
    Path("workers.py").write_text(WORKERS.format(start=start))
    assert python("workers.py").stdout == "fork True\nspawn True\nforkserver True\n"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_torchruns_ranks_have_it(navarena_run):
    Path("rank.py").write_text("import habitat_sim, os; open(os.environ['RANK'], 'w').write(habitat_sim.__version__)")
    navarena_run("torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2, "rank.py")
    assert Path("0").read_text() == Path("1").read_text() == "0.3.3"


def test_a_real_habitat_sim_is_hidden_only_on_request(navarena_run):
    Path("habitat_sim.py").write_text(REAL)
    code = "import navarena_gym.dropin, habitat_sim; print(habitat_sim.__version__)"
    assert python("-c", code).stdout == "real\n"
    assert navarena_run("-c", code).stdout == "0.3.3\n"
    assert "habitat_sim is already imported" in python("-c", f"{code}; navarena_gym.dropin.install()").stderr


def test_the_python_of_another_environment_keeps_its_own(navarena_run):
    Path("habitat_sim.py").write_text(REAL)
    python("-m", "venv", "--without-pip", "other")
    code = "import habitat_sim; print(habitat_sim.__version__)"
    assert (
        navarena_run("-c", f"import subprocess; subprocess.run(['other/bin/python', '-c', {code!r}])").stdout
        == "real\n"
    )


def test_starting_loads_no_numpy_and_keeps_the_users_sitecustomize(navarena_run):
    Path("site_folder").mkdir()
    Path("site_folder/sitecustomize.py").write_text("import builtins; builtins.MINE = 1")
    path = os.pathsep.join(["site_folder", os.environ.get("PYTHONPATH", "")])
    assert navarena_run("-c", "import sys; print(MINE, 'numpy' in sys.modules)", PYTHONPATH=path).stdout == "1 False\n"


def test_old_code_is_mended(navarena_run):
    Path("vlnce_baselines").mkdir()
    Path("vlnce_baselines/__init__.py").write_text("from vlnce_baselines import trainer")
    Path("vlnce_baselines/trainer.py").write_text("import tensorflow as tf")
    Path("old.py").write_text("""
import json, sys
from dataclasses import dataclass, field
import numpy as np, pytest, vlnce_baselines

assert (np.float, np.int, np.object, np.Inf) == (float, int, object, np.inf)
assert json.dumps([np.float32(0.5), np.int64(2)]) == "[0.5, 2]"
assert getattr(sys.modules.get("tensorflow"), "__file__", True)

@dataclass
class Inner:
    size: int = 1

@dataclass(eq=True)
class Outer:
    hidden: int = field(default=3, repr=False)
    first: Inner = Inner()
    second: Inner = field(default=Inner(2), repr=False)

@dataclass
class Child(Outer):
    third: Inner = Inner(3)

assert Outer().first is Outer.first and Outer(first=5).first == 5
assert repr(Child()) == "Child(first=Inner(size=1), third=Inner(size=3))" and Child().second.size == 2
with pytest.raises(ValueError, match="mutable default"):
    @dataclass
    class StillWrong:
        values: list = []
with pytest.raises(TypeError):
    json.dumps(np.zeros(2))
""")
    navarena_run("old.py")


def test_it_answers_as_the_real_one_was_recorded_to(navarena_run, reference):
    assert "all match" in navarena_run(reference.parent / "check_habitat_sim.py").stdout
