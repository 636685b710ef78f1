"""What `NavPixelGoalDataset` of InternRobotics/InternNav reads: its own dialect of LeRobot's layout."""

import collections
import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.benchmark.collecting.sink import Frame, InstructionSink, Sink
from navarena_gym.benchmark.collecting.streamvln import arrivals, require_arrow_steps
from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.poses import yaw_of
from navarena_gym.core.settings import check_number
from navarena_gym.datasets.episode import scene_name
from navarena_gym.envs.env import Observation
from navarena_gym.storage.files import atomic_write

_FARTHEST_GOAL = 5.0  # Metres. The reader clips depth there.
_FEWEST_FRAMES, _MOST_FRAMES = 3, 32  # To a goal. The reader drops a nearer one, and with it the turn in its place.
_DEPTH_TOLERANCE = 0.02
_NO_GOAL = -1, [-1, -1]


@Sink.register("lerobot")
class LeRobotSink(InstructionSink):
    """A folder for each scene. Each step has the view ahead, and RGB and depth at `look_down` degrees."""

    image_formats = ("jpg",)
    implies_stop = True

    def __init__(self, *arguments: Any, look_down: int = 30) -> None:
        super().__init__(*arguments)
        require_arrow_steps(protocol := self.env.protocol)
        if drawn := dict(protocol.randomize).keys() & {"camera_height", "camera_tilt", "hfov"}:
            raise SettingError(f"--format lerobot has one camera for a dataset, so {min(drawn)} cannot be randomized")
        check_number("look_down", look_down, below=90)
        self._arrow = import_extra("pyarrow", "parquet", "--format lerobot")
        self._parquet = import_extra("pyarrow.parquet", "parquet", "--format lerobot")
        self._pitch = look_down
        self._ahead, self._down = (
            f"{round(100 * protocol.camera_height)}cm_{round(pitch)}deg" for pitch in (-protocol.camera_tilt, look_down)
        )

    def begin(self) -> None:
        super().begin()
        self._scene, self._chunk = scene_name(self.env.episode.scene_id), f"chunk-{self.number // 1000:03d}"
        for step in itertools.takewhile(lambda step: (self.root / self._names(step)[0]).exists(), itertools.count()):
            for name in self._names(step):
                (self.root / name).unlink(missing_ok=True)
        self._frames: list[Frame] = []
        self._poses: list[np.ndarray] = []
        self._goals: list[tuple[int, list[int]]] = []
        self._depths = collections.deque[np.ndarray]()  # Of the frames that have no goal yet.

    def add(self, frame: Frame, observation: Observation) -> None:
        view, (ahead, down, depth) = self.env.observe_tilted(-self._pitch), self._names(frame.step)
        if ahead != down:
            self.save_picture(ahead, observation["rgb"])
        self.save_picture(down, view["rgb"])
        self.save_picture(depth, self.millimetres(view["depth"]))
        self._frames.append(frame)
        self._poses.append(self._camera_pose())
        self._depths.append(view["depth"][..., 0])
        if len(self._depths) > _MOST_FRAMES:
            self._place_next_goal()

    def finish(self, frames: Sequence[Frame]) -> Record:
        labels, taken = arrivals(frames)
        while self._depths:
            self._place_next_goal()
        columns = {
            "action": labels,
            "action_taken": taken,
            f"pose.{self._down}": [pose.tolist() for pose in self._poses],
            f"goal.{self._down}": [pixel for _, pixel in self._goals],
            f"relative_goal_frame_id.{self._down}": [frames_ahead for frames_ahead, _ in self._goals],
            "frame_index": list(range(len(frames))),
            "episode_index": [self.number] * len(frames),
        }
        with atomic_write(self.root / self._scene / f"data/{self._chunk}/episode_{self.number:06d}.parquet") as file:
            self._parquet.write_table(self._arrow.table(columns), file)
        return {"entry": {"episode_index": self.number, "tasks": [self.instruction], "length": len(frames)}}

    @classmethod
    def write_index(cls, root: Path, records: Iterable[Record]) -> None:
        # The reader opens an index in every folder, even one whose episodes were all left out.
        scenes: dict[str, list[Any]] = {videos.parent.name: [] for videos in root.glob("*/videos")}
        for record in records:
            row = record["entry"] | {key: record[key] for key in ("scene_id", "episode_id")}
            scenes[scene_name(record["scene_id"])].append(row)
        for scene, rows in scenes.items():
            cls.write_json(root / scene / "meta/episodes.jsonl", rows)

    def _names(self, step: int) -> tuple[str, str, str]:
        folder, file = f"{self._scene}/videos/{self._chunk}/observation.images", f"episode_{self.number:06d}_{step}"
        return (
            f"{folder}.rgb.{self._ahead}/{file}.jpg",
            f"{folder}.rgb.{self._down}/{file}.jpg",
            f"{folder}.depth.{self._down}/{file}.png",
        )

    def _camera_pose(self) -> np.ndarray:
        """From the lowered camera's frame (right, down, ahead) to the scene's with Z up: our x, -z and y."""
        pose, pitch = self.env.pose, math.radians(self._pitch)
        (x, y, z), yaw = pose["position"].tolist(), yaw_of(pose["orientation"].tolist())
        right, level = np.array([math.cos(yaw), math.sin(yaw), 0]), np.array([-math.sin(yaw), math.cos(yaw), 0])
        ahead = math.cos(pitch) * level - [0, 0, math.sin(pitch)]
        eye = x, -z, y + self.env.protocol.camera_height
        return np.vstack([np.column_stack([right, np.cross(ahead, right), ahead, eye]), [0, 0, 0, 1]])

    def _place_next_goal(self) -> None:
        """The goal is the last place to which the route stays in sight, for as long as it is the expert's."""
        start, depth = len(self._goals), self._depths.popleft()
        followed = sum(1 for _ in itertools.takewhile(lambda frame: frame.action == frame.label, self._frames[start:]))
        pose, protocol, lens = self._poses[start], self.env.protocol, self.env.intrinsics("rgb")
        offsets = np.array(self._poses[start : start + followed + 1])[:, :3, 3] - pose[:3, 3]
        # The navmesh floats above the floor, so each place is tried at several heights, the lowest first.
        drops = protocol.camera_height + np.linspace(protocol.cell_height, 0, 9)
        points = (offsets[:, None] - drops[:, None] * [0, 0, 1]) @ pose[:3, :3]
        distances = points[..., 2].clip(min=1e-6)
        pixels = np.floor(points[..., :2] / distances[..., None] * [lens["fx"], lens["fy"]] + [lens["cx"], lens["cy"]])
        inside = pixels.clip(0, [lens["width"] - 1, lens["height"] - 1]).astype(int)
        is_seen = (pixels == inside).all(axis=2)
        is_seen &= depth[inside[..., 1], inside[..., 0]] >= distances * (1 - _DEPTH_TOLERANCE)

        steepest = math.radians(self._pitch) + math.atan(lens["cy"] / lens["fy"])
        underfoot = drops[0] / math.tan(steepest) + protocol.step_size  # Below the picture's edge, or nearly.
        goal = _NO_GOAL
        for ahead, away in enumerate(np.linalg.norm(offsets, axis=1)):
            if away > _FARTHEST_GOAL or (away > underfoot and not is_seen[ahead].any()):
                break
            if ahead >= _FEWEST_FRAMES and is_seen[ahead].any() and (offsets[ahead] != offsets[ahead - 1]).any():
                goal = ahead, inside[ahead, is_seen[ahead].argmax()].tolist()
        self._goals.append(goal)
