"""`habitat_sim.utils.data`: datasets of pictures, taken from poses that are chosen on a top-down map."""

import collections
import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.dropin.sim import geo
from navarena_gym.dropin.sim.agent import AgentConfiguration, AgentState
from navarena_gym.dropin.sim.configuration import Configuration, NavMeshSettings, SimulatorConfiguration
from navarena_gym.dropin.sim.registry import registry
from navarena_gym.dropin.sim.sensor_specs import CameraSensorSpec, SensorType
from navarena_gym.dropin.sim.simulator import Simulator
from navarena_gym.dropin.utils.quaternions import quat_from_two_vectors

Cell = tuple[int, int]  # A row and a column of the map.

_SENSORS = {"rgba": SensorType.COLOR, "depth": SensorType.DEPTH, "semantic": SensorType.SEMANTIC}
_NEIGHBOURS = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]
_SEARCH_STRIDE = 3  # Cells.


class TopdownView:
    """Holds `topdown_view`, a map that is 1.0 where the floor at a height is navigable and 0.0 elsewhere."""

    def __init__(self, sim: Simulator, height: float, meters_per_pixel: float = 0.1) -> None:
        self.topdown_view = sim.pathfinder.get_topdown_view(meters_per_pixel, height).astype(np.float64)


class PoseExtractor:
    """The base of the rules that choose poses. Give a subclass to `registry.register_pose_extractor`.

    Args:
        topdown_views: For each scene, its `TopdownView`, its path, and the point that is at the map's first cell.
        meters_per_pixel: The side of a cell.
    """

    def __init__(self, topdown_views: list[tuple[TopdownView, str, Any]], meters_per_pixel: float = 0.1) -> None:
        self.tdv_fp_ref_triples, self.meters_per_pixel = topdown_views, meters_per_pixel
        self.labels = [0.0]

    def extract_poses(self, view: np.ndarray, fp: str) -> list[tuple[Cell, Cell, str]]:
        """Return, for each picture in one scene, the cell to stand in, the cell to face, and `fp`."""
        raise NotImplementedError

    def extract_all_poses(self) -> np.ndarray:
        """Return an array with a row for each picture: its position, its rotation and its scene's path."""
        poses = []
        for view, path, origin in self.tdv_fp_ref_triples:
            poses += self._convert_to_scene_coordinate_system(self.extract_poses(view.topdown_view, path), origin)
        return np.array(poses, object).reshape(-1, 3)

    # Subclasses in Habitat's manual and in papers call these three by name.
    def _valid_point(self, row: int, col: int, view: np.ndarray) -> bool:
        return view[row][col] == 1

    def _compute_quat(self, cam_normal: np.ndarray) -> Any:
        return quat_from_two_vectors(geo.FRONT, cam_normal)

    def _convert_to_scene_coordinate_system(self, poses: list[tuple[Cell, Cell, str]], ref_point: Any) -> list[Any]:
        def place(cell: Cell) -> np.ndarray:
            return np.add(ref_point, np.multiply([cell[1], 0, cell[0]], self.meters_per_pixel))

        return [(tuple(place(at)), self._compute_quat(place(to) - place(at)), path) for at, to, path in poses]

    def _grid(self, view: np.ndarray) -> tuple[list[Cell], int]:
        """Return the navigable cells of a grid that cuts the map's shorter side in ten, and its spacing."""
        if not (spacing := min(view.shape) // 10):
            raise SettingError(f"A map of {view.shape} cells is too small for a grid. Lower meters_per_pixel.")
        rows, columns = (range(spacing, side // spacing * spacing, spacing) for side in view.shape)
        return [(row, column) for row in rows for column in columns if self._valid_point(row, column, view)], spacing


def _neighbours(cell: Cell, stride: int, view: np.ndarray, steps: Sequence[Any] = _NEIGHBOURS) -> list[Cell]:
    around = ((cell[0] + stride * down, cell[1] + stride * right) for down, right in steps)
    return [(row, column) for row, column in around if 0 <= row < view.shape[0] and 0 <= column < view.shape[1]]


@registry.register_pose_extractor(name="closest_point_extractor")
class ClosestPointExtractor(PoseExtractor):
    """From each point of a grid, faces the nearest obstacle, unless that is very near or far."""

    def extract_poses(self, view: np.ndarray, fp: str) -> list[tuple[Cell, Cell, str]]:
        cells, spacing = self._grid(view)
        return [(cell, target, fp) for cell in cells if (target := self._nearest(cell, view, spacing))]

    def _nearest(self, start: Cell, view: np.ndarray, spacing: int) -> Cell | None:
        queue, seen = collections.deque([start]), {start}
        while queue:
            cell = queue.popleft()
            reach = max(abs(cell[0] - start[0]), abs(cell[1] - start[1]))
            if reach > 2 * spacing or view[cell] in self.labels:
                return cell if spacing / 2 < reach <= 2 * spacing else None
            fresh = [one for one in _neighbours(cell, _SEARCH_STRIDE, view) if one not in seen]
            queue.extend(fresh)
            seen.update(fresh)
        return None


@registry.register_pose_extractor(name="panorama_extractor")
class PanoramaExtractor(PoseExtractor):
    """From each point of a grid, faces every way that is open, of seven. As in Habitat, +Z is left out."""

    def extract_poses(self, view: np.ndarray, fp: str) -> list[tuple[Cell, Cell, str]]:
        (cells, spacing), steps = self._grid(view), [step for step in _NEIGHBOURS if step != (1, 0)]
        targets = ((cell, one) for cell in cells for one in _neighbours(cell, max(spacing // 2, 1), view, steps))
        return [(cell, target, fp) for cell, target in targets if self._valid_point(*target, view)]


def make_pose_extractor(name: str) -> Any:
    """Return the registered class of this name."""
    if (kind := registry.get_pose_extractor(name)) is None:
        raise SettingError(f"There is no pose extractor {name!r} in habitat_sim.registry")
    return kind


class ExtractorLRUCache:
    """Keeps the `capacity` samples that were last used."""

    def __init__(self, capacity: int = 1000) -> None:
        self.capacity = capacity
        self._order: collections.OrderedDict[Any, Any] = collections.OrderedDict()

    @property
    def size(self) -> int:
        return len(self._order)

    def __contains__(self, key: Any) -> bool:
        return key in self._order

    def __getitem__(self, key: Any) -> Any:
        self._order.move_to_end(key)
        return self._order[key]

    def add(self, key: Any, sample: Any) -> None:
        self.remove(key)
        self._order[key] = sample
        if self.size > self.capacity:
            self.remove_from_back()

    def remove(self, key: Any) -> None:
        self._order.pop(key, None)

    def remove_from_back(self) -> None:
        self.remove(next(iter(self._order), None))


class ImageExtractor:
    """A sequence of samples, each a dictionary of pictures that are drawn when it is asked for, from 1.5 m up.

    Args:
        scene_filepath: A scene, or a list of them. In each, one floor is chosen at random.
        labels: Unused, as in Habitat.
        img_size: The height and the width.
        output: Any of `"rgba"`, `"depth"` and `"semantic"`. By default, the first.
        pose_extractor_name: `"closest_point_extractor"`, `"panorama_extractor"`, or one that you have registered.
        sim: A simulator to take over, whose scene is then the only one.
        shuffle: Whether `np.random` puts the poses in a random order.
        split: The percentages of the poses that the modes `"train"` and `"test"` have.
        use_caching: Whether the last 1,000 samples are kept.
        meters_per_pixel: The side of a cell of the map.

    Raises:
        SettingError: A name is unknown, or `split` does not add up to 100.
    """

    sim: Any
    cur_fp: str | None

    def __init__(
        self,
        scene_filepath: str | list[str],
        labels: list[float] | None = None,
        img_size: tuple[int, int] = (512, 512),
        output: list[str] | None = None,
        pose_extractor_name: str = "closest_point_extractor",
        sim: Simulator | None = None,
        shuffle: bool = True,
        split: tuple[float, float] = (70, 30),
        use_caching: bool = True,
        meters_per_pixel: float = 0.1,
    ) -> None:
        if sum(split) != 100:
            raise SettingError(f"split must add up to 100, not {split}")
        self.output, self.labels, self.img_size = output or ["rgba"], set(labels or [0.0]), img_size
        for name in self.output:
            check_choice("output", name, _SENSORS)
        self.out_name_to_sensor_name = {name: f"{kind.name.lower()}_sensor" for name, kind in _SENSORS.items()}
        self.meters_per_pixel, self.use_caching, self.cache = meters_per_pixel, use_caching, ExtractorLRUCache()
        extractor_class = make_pose_extractor(pose_extractor_name)

        scenes = sim.config.sim_cfg.scene_id if sim else scene_filepath
        self.scene_filepaths = [scenes] if isinstance(scenes, str | os.PathLike) else list(scenes)
        self._dataset = sim.active_dataset if sim else "default"
        self.sim, self.cur_fp = sim, None
        self.tdv_fp_ref_triples = list(map(self._map, self.scene_filepaths))
        self.pose_extractor = extractor_class(self.tdv_fp_ref_triples, meters_per_pixel)
        self.poses = self.pose_extractor.extract_all_poses()
        if shuffle:
            np.random.shuffle(self.poses)
        trained = int(split[0] / 100 * len(self.poses))
        self.train, self.test, self.mode = self.poses[:trained], self.poses[trained:], "full"
        self.mode_to_data = {"full": self.poses, "train": self.train, "test": self.test}
        named = (one for one in self.sim.semantic_scene.objects if one and one.category)
        self.instance_id_to_name = {one.semantic_id: one.category.name() for one in named}

    def _config_sim(self, scene_filepath: str, img_size: tuple[int, int]) -> Configuration:
        cameras: list[Any] = [
            CameraSensorSpec(self.out_name_to_sensor_name[name], _SENSORS[name], resolution=img_size)
            for name in dict.fromkeys(self.output)
        ]
        settings = SimulatorConfiguration(scene_filepath, self._dataset, navmesh_settings=NavMeshSettings())
        return Configuration(settings, [AgentConfiguration(sensor_specifications=cameras)])

    def _open(self, path: str) -> None:
        if path != self.cur_fp:
            self.cfg = self._config_sim(path, self.img_size)
            if self.sim:
                self.sim.reconfigure(self.cfg)
            self.sim, self.cur_fp = self.sim or Simulator(self.cfg), path

    def _map(self, path: str) -> tuple[TopdownView, str, Any]:
        self._open(path)
        lower, floor = self.sim.pathfinder.get_bounds()[0], self.sim.pathfinder.get_random_navigable_point()[1]
        return TopdownView(self.sim, floor, self.meters_per_pixel), path, (lower[0], floor, lower[2])

    def __len__(self) -> int:
        return len(self.mode_to_data[self.mode])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        if (index, self.mode) in self.cache:
            return self.cache[index, self.mode]
        position, rotation, path = self.mode_to_data[self.mode][index]
        self._open(path)
        self.sim.get_agent(0).set_state(AgentState(position, rotation))
        pictures = self.sim.get_sensor_observations()
        sample = {name: pictures[self.out_name_to_sensor_name[name]] for name in self.output}
        if self.use_caching:
            self.cache.add((index, self.mode), sample)
        return sample

    def set_mode(self, mode: str) -> None:
        """Choose the poses: `"full"`, `"train"` or `"test"`."""
        check_choice("mode", mode.lower(), self.mode_to_data)
        self.mode = mode.lower()

    def get_semantic_class_names(self) -> list[str]:
        """Return the categories of the last scene's objects."""
        return sorted(set(self.instance_id_to_name.values()))

    def close(self) -> None:
        """Close the simulator."""
        if self.sim:
            self.sim.close()
        self.sim = self.cur_fp = None
