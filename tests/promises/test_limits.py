"""Input far beyond real use is refused, by a message that gives the limit, before memory is spent on it."""

import gzip
import tracemalloc
from pathlib import Path

import gymnasium
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.datasets.parquet import schema as parquet_schema
from navarena_gym.generate import GeneratorConfig
from navarena_gym.generate.job import Job, WriteOptions
from navarena_gym.storage import json_files
from navarena_gym.storage.settings_files import read_yaml

BILLIONS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 5000 + "]" * 5000, "nested more than 50 deep"),
        (BILLIONS, "more than 100,000 values"),
        ("a: &a [*a]", "refers to the value that holds it"),
        ("#" * (2 << 20), "1,048,576 bytes"),
        ("a: 2024-13-45", "not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_yaml(text, message):
    Path("a.yaml").write_text(text)
    with pytest.raises(FileFormatError, match=message):
        read_yaml(Path("a.yaml"))


def test_an_episode_file_is_measured_before_it_is_kept(monkeypatch):
    monkeypatch.setattr(json_files, "MOST_UNPACKED_BYTES", 100 << 20)
    monkeypatch.setattr(json_files, "_BLOCKS_KEPT_UNCHECKED", 4)
    Path("large.json.gz").write_bytes(gzip.compress(b"[" + b" " * (10 << 20) + b"7]"))
    assert json_files.read_json(Path("large.json.gz")) == [7]
    Path("bomb.json.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 101)
    tracemalloc.start()
    with pytest.raises(FileFormatError, match="limit of 104,857,600 bytes"):
        json_files.read_json(Path("bomb.json.gz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20


def test_a_parquet_table_is_judged_by_its_footer(monkeypatch):
    monkeypatch.setattr(parquet_schema, "MOST_ROWS", 10)
    pq.write_table(pa.table({"step": range(11)}), "a.parquet")
    with pytest.raises(FileFormatError, match="may have 10 rows"):
        parquet_schema.read_table(Path("a.parquet"))


def test_pictures(make_r2r):
    with pytest.raises(SettingError, match="8,192"):
        make_r2r(rgb_size=(1, 100_000))
    env = make_r2r(rgb_size=(8192, 8192))
    env.reset()
    with pytest.raises(SettingError, match="4,294,967,296 pixels"):
        env.observe_panorama(360)
    with pytest.raises(SettingError, match="65,536"):
        gymnasium.make_vec("NavArena/PointNav-v0", num_envs=10**9)


def test_a_scenes_name_cannot_lead_the_generator_out_of_its_folder(tmp_path):
    with pytest.raises(SettingError, match="inside the dataset"):
        Job(GeneratorConfig("../../elsewhere"), None, None, tmp_path / "data", WriteOptions())
    assert not list(tmp_path.iterdir())
