"""Each reader gives back what was written, and answers damage with a `NavArenaError` or with something usable."""

import contextlib
import json
import math
import os
import struct
import tempfile
from pathlib import Path

import click
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import worlds
from navarena_gym.cli.options import parse_assignments
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.poses import from_z_up, rotation_of, z_up_rotation_of
from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import Episode, GoalObject, GoalView, Subgoal
from navarena_gym.datasets.habitat.reader import read_episode_file
from navarena_gym.datasets.habitat.writer import write_episode_file
from navarena_gym.datasets.parquet.reader import ParquetDataset
from navarena_gym.datasets.parquet.writer import ParquetDatasetWriter
from navarena_gym.scenes.habitat.urdf import read_visuals
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.storage.json_files import read_json
from scenes.mesh_builders import Gltf, corners, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
# For a longer search, and a random one, set NAVARENA_TEST_EXAMPLES.
EXAMPLES = int(os.environ.get("NAVARENA_TEST_EXAMPLES", 0))
quick = settings(
    max_examples=EXAMPLES or 15,
    derandomize=not EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

numbers = st.floats(-100, 100, width=32)
points = st.tuples(numbers, numbers, numbers)
yaws = st.floats(-3.14, 3.14)
texts = st.text(min_size=1, max_size=12)
triangles = st.lists(st.tuples(points, points, points), min_size=1, max_size=5).map(np.float32)
wrong_values = st.sampled_from([None, True, -1, 0, 1.5, 10**30, 1e308, math.nan, "", "x", "../x", [], [[]], [None], {}])
wrong_words = st.sampled_from([b"", b"-1", b"0", b"1.5", b"9" * 30, b"1e999", b"nan", b"x", b"\xff", b"\0", b"\n"])
SQUARE = np.float32([[[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[1, 0, 0], [1, 1, 0], [0, 1, 0]]])


def with_a_wrong_value(data, content):
    """Replaces or removes one value, anywhere in some JSON."""

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    found = list(places(content))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    if data.draw(st.booleans()):
        node[key] = data.draw(wrong_values)
    else:
        del node[key]
    return content


def damage(data, path):
    """Cuts a file short, changes a byte or replaces a word."""
    content = path.read_bytes()
    at, kind = data.draw(st.integers(0, len(content) - 1)), data.draw(st.sampled_from(["cut", "byte", "word"]))
    if kind == "word":
        end = next((end for end in range(at, len(content)) if content[end] in b' "\n'), at)
        path.write_bytes(content[:at] + data.draw(wrong_words) + content[end:])
    else:
        rest = b"" if kind == "cut" else data.draw(st.binary(min_size=1, max_size=1)) + content[at + 1 :]
        path.write_bytes(content[:at] + rest)
    return path


def write_episodes(episodes):
    path = Path("split.json.gz")
    write_episode_file(path, episodes, DatasetInfo("", ""), Protocol(goal_size=(8, 8)), [1.0] * len(episodes))
    return path


@quick
@given(st.lists(st.tuples(texts, points, yaws, points, texts), min_size=1, max_size=3, unique_by=lambda row: row[0]))
def test_episodes_read_back(rows):
    written = [
        Episode(name, "a/b.glb", start, rotation_of(yaw), np.float32([goal]), text, None, np.float32([start, goal]))
        for name, start, yaw, goal, text in rows
    ]
    for before, after in zip(written, read_episode_file(write_episodes(written)).episodes, strict=True):
        assert (before, before.start_rotation, before.instruction) == (after, after.start_rotation, after.instruction)
        assert np.array_equal([*before.goals, *before.reference_path], [*after.goals, *after.reference_path])


def episode_json(kind):
    bed, view = GoalObject("bed_1", (1, 0, 1), np.ones((1, 3))), GoalView((0, 1, 0), 0.5, 0.1, 60)
    fields = {
        "object": {"object_category": "bed", "goal_objects": (bed,)},
        "picture": {"object_category": "bed", "goal_objects": (bed,), "goal_view": view},
        "subgoals": {"subgoals": (Subgoal("image", "bed", (bed,), bed.view_points, "The bed", view),)},
    }
    if kind == "instruction":
        return {"episodes": [worlds.episode(1)], "instruction_vocab": {"word_list": list(worlds.VOCABULARY)}}
    return read_json(write_episodes([Episode("1", "a/b.glb", (0, 0, 0), (0, 0, 0, 1), **fields[kind])]))


@pytest.mark.parametrize("kind", ["instruction", "object", "picture", "subgoals"])
@quick
@given(data=st.data())
def test_damaged_episodes(kind, data):
    path = worlds.write_json(Path("damaged.json.gz"), with_a_wrong_value(data, episode_json(kind)))
    with contextlib.suppress(NavArenaError):
        for episode in read_episode_file(damage(data, path) if data.draw(st.integers(0, 5)) == 5 else path).episodes:
            assert np.isfinite([*episode.start_position, episode.start_yaw, *episode.goals.ravel()]).all()


def write_mesh(soup, kind):
    path, vertices = Path(f"mesh.{kind.partition('-')[0]}"), soup.reshape(-1, 3)
    faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    if kind == "glb":
        write_glb(Mesh(vertices, faces), path)
    elif kind == "gltf":
        Gltf(vertices).save(path)
    elif kind == "obj":
        lines = [f"v {x} {y} {z}" for x, y, z in vertices.tolist()] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
        path.write_text("\n".join(lines))
    else:
        header = ["ply", f"format {kind[4:]} 1.0", f"element vertex {len(vertices)}"]
        header += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(faces)}"]
        header += ["property list uchar int vertex_indices", "end_header", ""]
        rows = [("3f", row) for row in vertices.tolist()] + [("B3i", [3, *row]) for row in faces.tolist()]
        order = ">" if "big" in kind else "<"
        body = b"".join(
            (" ".join(map(str, row)) + "\n").encode() if "ascii" in kind else struct.pack(order + layout, *row)
            for layout, row in rows
        )
        path.write_bytes("\n".join(header).encode() + body)
    return path


MESH_KINDS = ["glb", "gltf", "obj", "ply-ascii", "ply-binary_little_endian", "ply-binary_big_endian"]


def assert_usable_or_refused(path):
    with contextlib.suppress(NavArenaError):
        MeshFile(path).digest()
        mesh = load(path)
        assert len(mesh.triangles) and np.isfinite(corners(mesh)).all()
        assert all(texture.pixels().ndim == 3 for texture in mesh.textures)


@pytest.mark.parametrize("kind", MESH_KINDS)
@quick
@given(soup=triangles)
def test_meshes_read_back(kind, soup):
    path = write_mesh(soup, kind)
    np.testing.assert_array_equal(corners(MeshFile(path, "z" if kind == "glb" else "y").load(True)), soup)


@pytest.mark.parametrize("kind", MESH_KINDS)
@quick
@given(data=st.data())
def test_damaged_meshes(kind, data):
    assert_usable_or_refused(damage(data, write_mesh(SQUARE, kind)))


@quick
@given(st.data())
def test_a_wrong_value_in_gltf(data):
    model = Gltf().textured(sampler={"wrapS": 33071})
    model.primitive["indices"] = model.accessor([0, 1, 2], "u2")
    model.json["nodes"][0] |= {"translation": [1, 2, 3], "rotation": [0, 0, 0, 1], "scale": [1, 1, 2]}
    path = model.save(Path("model.gltf"))
    assert_usable_or_refused(worlds.write_json(path, with_a_wrong_value(data, read_json(path))))


def write_urdf(joints):
    """A chain of boxes, each of which slides along Z from its `offset`."""
    shape = '<visual><geometry><box size="1 2 3"/></geometry></visual>'
    parts = ['<link name="0"><visual><geometry><cylinder radius="1" length="2"/></geometry></visual></link>']
    for number, (offset, _) in enumerate(joints):
        ends = f'<parent link="{number}"/><child link="{number + 1}"/>'
        place = f'<origin xyz="{" ".join(map(str, offset))}" rpy="0 0 0"/><axis xyz="0 0 1"/>'
        parts.append(
            f'<link name="{number + 1}">{shape}</link><joint name="j{number}" type="prismatic">{ends}{place}</joint>'
        )
    Path("chain.urdf").write_text(f"<robot>{''.join(parts)}</robot>")
    return Path("chain.urdf")


@quick
@given(st.lists(st.tuples(points, numbers), min_size=1, max_size=4))
def test_urdf_reads_back(joints):
    visuals = read_visuals(write_urdf(joints), [slide for _, slide in joints])
    expected = np.cumsum([np.add(offset, (0, 0, slide)) for offset, slide in joints], axis=0)
    np.testing.assert_allclose([visual.transform[:3, 3] for visual in visuals[1:]], expected, atol=1e-9)


@quick
@given(st.data())
def test_damaged_urdf(data):
    with contextlib.suppress(NavArenaError):
        for visual in read_visuals(damage(data, write_urdf([((1, 2, 3), 0)] * 2)), [0.5, 0.5]):
            assert np.isfinite(visual.transform).all() and np.isfinite(visual.shape.part().vertices).all()


def write_parquet(rows):
    writer = ParquetDatasetWriter(Path(tempfile.mkdtemp(dir=".")).absolute(), "scene", "vln", chunk_size=2)
    for number, (start, yaw, goal, text) in enumerate(rows):
        record = {"episode_id": str(number), "scene_path": "scene", "task_type": "vln", "split": "train"}
        record["start_state"] = {"position": start, "rotation": z_up_rotation_of(yaw)}
        record |= {"goals": [{"position": goal}], "instructions": [{"instruction_text": text}]}
        steps = dict(zip(("position_x", "position_y", "position_z"), np.transpose([start, goal]).astype(float)))
        writer.add(record | {"gt_path": {"trajectory": steps}})
    writer.flush()
    return writer.folder


def read_parquet(folder):
    return ParquetDataset(folder, ["vln"], None, None, None)


@quick
@given(st.lists(st.tuples(points, yaws, points, texts), min_size=1, max_size=3))
def test_parquet_reads_back(rows):
    for (start, yaw, goal, text), episode in zip(rows, read_parquet(write_parquet(rows)), strict=True):
        assert (episode.instruction, episode.start_yaw) == (text, pytest.approx(yaw, abs=1e-9))
        found = [episode.start_position, episode.goals[0], episode.ground_truth.locations[-1]]
        np.testing.assert_allclose(found, from_z_up([start, goal, goal]), atol=1e-6)


@pytest.mark.parametrize("name", ["meta/episodes.parquet", "meta/info.json", "data/chunk-000000/trajectories.parquet"])
@quick
@given(data=st.data())
def test_damaged_parquet(name, data):
    folder = write_parquet([((0, 0, 0), 1, (1, 1, 0), "Go.")])
    damage(data, folder / name)
    with contextlib.suppress(NavArenaError):
        assert all(np.isfinite([*episode.start_position, episode.start_yaw]).all() for episode in read_parquet(folder))


@pytest.mark.parametrize("kind", ["int64", "float64"])
def test_parquet_ids_may_be_numbers(kind):
    parquet = pytest.importorskip("pyarrow.parquet")
    folder = write_parquet([((0, 0, 0), 1, (1, 1, 0), "Go.")] * 2)
    table = parquet.read_table(folder / "meta/episodes.parquet")
    parquet.write_table(table.set_column(0, "episode_id", table[0].cast(kind)), folder / "meta/episodes.parquet")
    assert read_parquet(folder).find(1.0).ground_truth is not None


def assigned(text):
    return parse_assignments(click.Context(click.Command("")), click.Option(["--x"]), [f"key={text}"])["key"]


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@quick
@given(scalars | st.lists(scalars | st.text("ab 1,:#"), max_size=3))
def test_assignments_read_back(value):
    assert repr(assigned(json.dumps(value))) == repr(value)


@quick
@given(
    st.text("[]{},:!&*<=\"'-+.e019a ", max_size=8) | st.sampled_from(["[2024-13-01]", "[0x_]", "[!!int x]", "e5", "-"])
)
def test_an_assignment_is_a_number_a_list_or_the_text_as_typed(text):
    value = assigned(text)
    assert value == text or isinstance(value, list) or value == float(text)
