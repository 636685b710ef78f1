import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from navarena_gym.core.errors import NavArenaError
from navarena_gym.storage.locks import OutputInUseError, lock_output

# The child lives until the test closes the pipe, long after its parent has been killed.
WRITER_WITH_A_FORKED_CHILD = """
import os, sys
from navarena_gym.storage.locks import lock_output
with lock_output(sys.argv[1]):
    if os.fork() == 0:
        print("locked", flush=True)
    sys.stdin.read()
"""


def test_a_second_writer_is_refused_under_any_name_of_the_output(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "run")
    with lock_output(tmp_path / "run"), lock_output(tmp_path / "another run"):
        for name in ("run", "link", "x/../run"):
            with pytest.raises(OutputInUseError, match=f"{name} is in use"), lock_output(tmp_path / name):
                pass


def test_a_lock_neither_makes_nor_fills_its_output_and_leaves_nothing(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(TimeoutError), lock_output(tmp_path / "empty"), lock_output(tmp_path / "absent"):
        assert not list((tmp_path / "empty").iterdir()) and not (tmp_path / "absent").exists()
        raise TimeoutError
    assert [path.name for path in tmp_path.iterdir()] == ["empty"]


def test_writers_that_wait_take_turns(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def add_one(_):
        with lock_output(counter, wait=True):
            count = int(counter.read_text())
            time.sleep(0.002)
            counter.write_text(str(count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    assert counter.read_text() == "40"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_writer_releases_its_output_though_its_child_lives(tmp_path):
    command = [sys.executable, "-c", WRITER_WITH_A_FORKED_CHILD, tmp_path / "run"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "locked\n"
        with pytest.raises(OutputInUseError), lock_output(tmp_path / "run"):
            pass
        writer.kill()
        writer.wait()
        with lock_output(tmp_path / "run"):
            pass


def test_a_mounted_folder_is_locked_from_inside(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: True)
    with lock_output(tmp_path):
        assert [path.name for path in tmp_path.iterdir()] == [".navarena-lock"]
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NavArenaError, match="run cannot be written"), lock_output(tmp_path / "file" / "run"):
        pass
