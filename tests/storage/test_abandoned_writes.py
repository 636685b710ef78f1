import os
import subprocess
import sys

import numpy as np
import pytest

from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.storage import disk_cache
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.locks import lock_output

KILLED_WRITER = """
import os, pathlib, sys
from navarena_gym.storage.files import atomic_write
with atomic_write(pathlib.Path(sys.argv[1])) as file:
    os._exit(0)
"""


@pytest.fixture
def scenes(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)
    return tmp_path / "scenes"


def store_8_kb(key):
    disk_cache.cached_arrays("test", key, lambda: PackedArrays.of([np.arange(1000)]))


def make_old(folder):
    for path in folder.glob(".*"):
        os.utime(path, (1e9, 1e9))


def test_the_cache_removes_what_a_killed_process_left_and_not_what_a_stalled_one_is_writing(scenes):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, scenes / "dead"], check=True)
    with atomic_write(scenes / "alive"):
        make_old(scenes)
        store_8_kb("a")
        assert [path.name.split(".")[1] for path in scenes.glob(".*")] == ["alive"]
    assert (scenes / "alive").is_file()


def test_a_file_that_is_being_written_counts_toward_the_limit(scenes, monkeypatch):
    monkeypatch.setenv("NAVARENA_DISK_GB", "20e-6")
    with atomic_write(scenes / "large") as file:
        file.write(bytes(10_000))
        file.flush()
        store_8_kb("a")
        store_8_kb("b")
        assert len(list(scenes.glob("test-*"))) == 1


def test_the_next_writer_of_an_output_removes_our_leftovers_and_nothing_else(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "results.json"], check=True)
    (tmp_path / ".notes.partial").touch()
    make_old(tmp_path)
    with lock_output(tmp_path):
        assert [path.name for path in tmp_path.iterdir()] == [".notes.partial"]
