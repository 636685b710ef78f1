import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import navarena_gym
from navarena_gym.kernels import source_digest as digests
from navarena_gym.kernels.decorators import inlined

SCRIPT = """
from navarena_gym.kernels.decorators import kernel

@kernel
def triple(number):
    return 3 * number

print(triple(1), triple(0.5))
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    return tmp_path / "script.py"


def start(script, **variables):
    environment = os.environ | {"NAVARENA_CACHE_DIR": str(script.parent / "cache")} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, script], env=environment, text=True, **pipes)


def messages_of(process, expected="3 1.5\n"):
    output, messages = process.communicate()
    assert output == expected, messages
    return messages


def test_kernels_compile_once_and_again_if_their_cache_is_damaged_or_their_source_changes(script):
    assert "compiling" in messages_of(start(script))
    assert "compiling" not in messages_of(start(script))
    for path in script.parent.rglob("*.nbc"):
        damaged = bytearray(path.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        path.write_bytes(damaged)
    assert "compiling" in messages_of(start(script))
    script.write_text(SCRIPT.replace("3 *", "4 *"))
    messages_of(start(script), expected="4 2.0\n")


def test_different_cpus_that_fill_one_cache_at_once_share_no_file(script):
    cpus = [{}, {"NUMBA_CPU_NAME": "generic"}, {"NUMBA_CPU_FEATURES": ""}]
    for process in [start(script, **cpu) for cpu in [*cpus, {}]]:
        messages_of(process)
    assert [len(list(folder.iterdir())) for folder in script.parent.glob("cache/kernels/*")] == [2, 2, 2]
    assert "compiling" not in messages_of(start(script, **cpus[1]))


@pytest.mark.parametrize(("home", "cache"), [("file", None), ("home", "file/cache")])
def test_a_temporary_folder_stands_in_for_a_cache_that_cannot_be_written(script, tmp_path, home, cache):
    (tmp_path / "file").touch()  # Nothing can be made below a file, whereas permissions would not stop root.
    variables = {"HOME": str(tmp_path / home), "XDG_CACHE_HOME": "", "TMPDIR": str(tmp_path)}
    messages = messages_of(start(script, NAVARENA_CACHE_DIR=str(tmp_path / cache) if cache else "", **variables))
    assert "cannot write" in messages and list(tmp_path.glob("navarena-*/kernels/*/*.nbc"))
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("module", ["navarena_gym.navmesh.goals", "navarena_agents.scripted.mapper"])
def test_a_kernels_key_covers_what_it_imports_and_can_reach(module, monkeypatch):
    importlib.import_module(module)
    before, read_module = digests.source_digest(module), digests._read_module

    def digest_after_editing(edited):
        monkeypatch.setattr(digests, "_read_module", lambda name: (b"new", []) if name == edited else read_module(name))
        return digests.source_digest(module)

    assert digest_after_editing("navarena_gym.kernels.decorators") != before
    assert digest_after_editing("navarena_gym.core.errors") == before


def test_the_modules_left_out_of_the_key_hold_no_compiled_code():
    for module in digests.IGNORED_MODULES:
        path = Path(navarena_gym.__path__[0], *module.split(".")[1:])
        for file in path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]:
            assert not any(word in file.read_text("utf-8") for word in ("kernels.decorators", "numba.extending")), file


# Permissions would not stop root, so the trial write is sent to a folder that does not exist.
READER = """
import pathlib, runpy, tempfile

real = tempfile.TemporaryFile
tempfile.TemporaryFile = lambda dir: real(dir=dir / "absent" if dir.name == "cache" else dir)
runpy.run_path(str(pathlib.Path(__file__).with_name("script.py")), run_name="__main__")
"""


def test_a_cache_that_cannot_be_written_is_still_read(script, tmp_path):
    messages_of(start(script))
    (tmp_path / "reader.py").write_text(READER)
    messages = messages_of(start(tmp_path / "reader.py", TMPDIR=str(tmp_path)))
    assert "cannot write" in messages and "compiling" not in messages


REHEARSED = """
from navarena_gym.kernels.decorators import kernel

@kernel
def double(number):
    return 2 * number

def rehearse():
    {}
"""
WAITING = """
import rehearsed
from navarena_gym.kernels import ahead

ahead.expect(ahead.WarmUp("rehearsed:rehearse", ("rehearsed",)))
print(rehearsed.double(2), "loaded" if rehearsed.double.stats.cache_hits else "compiled")
"""


@pytest.mark.parametrize(
    ("warm_up", "threads", "how"),
    [("double(1)", "2", "loaded"), ("raise OSError", "2", "compiled"), ("double(1)", "1", "compiled")],
)
def test_another_process_compiles_ahead_if_it_can(script, warm_up, threads, how):
    script.with_name("rehearsed.py").write_text(REHEARSED.format(warm_up))
    script.write_text(WAITING)
    messages_of(start(script, NAVARENA_NUM_THREADS=threads), expected=f"4 {how}\n")


def test_a_subroutine_cannot_be_called_from_python():
    with pytest.raises(TypeError, match="only from a kernel"):
        inlined(lambda number: number + 1)(1)
