"""The classical ObjectNav baseline: explore by frontiers until a detector sees the goal, walk up to it, and stop."""

import importlib.resources
import math
import zipfile
from pathlib import Path

import numpy as np

from navarena_agents.scripted.approach import Approach
from navarena_agents.scripted.belief import draw_belief
from navarena_agents.scripted.detectors import Detector, SemanticDetector
from navarena_agents.scripted.evidence import Evidence
from navarena_agents.scripted.exploration import Explorer
from navarena_agents.scripted.frames import Frame
from navarena_agents.scripted.navigator import Navigator
from navarena_agents.scripted.object_names import usual_size
from navarena_agents.scripted.planner import Planner
from navarena_agents.scripted.transformers_detector import TransformersDetector
from navarena_agents.scripted.voxel_map import VoxelMap
from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.registry import import_reference
from navarena_gym.core.settings import check_choice, check_count

_SEGMENTER, _TRANSFORMERS = "segmenter", "transformers:"
_SMALL = 0.45  # Metres.
_REACH, _REACH_FOR_SMALL = 4.7, 3.5  # How far away a detector notices the goal.
_BLIND_FLOOR = 2.2  # A camera that sees no floor nearer than this is aimed down.
_NEW_AREA = 0.25  # Square metres. Of the views that show less that is new, the detector sees only every other.
_LAST_SHARE = 0.8  # Of the budget. After it, the best candidate is taken to be the goal.


class FrontierAgent(Agent):
    """For ObjectNav and OVON: maps the scene from depth and odometry, explores it, and stops at what a detector finds.

    A subclass replaces a part by setting its class. Each is made anew for every episode, but for the planner.

    >>> class Homebody(Explorer):
    ...     def act(self):
    ...         return Action.LEFT
    >>> class MyAgent(FrontierAgent):
    ...     explorer_class = Homebody

    Args:
        config: `detector` is `segmenter` (the default), `semantic`, `transformers:NAME`, `module:Class` or
            `file.py:Class`. `ckpt_path` names another segmenter than the shipped one. A picture of the map is
            noted at the last step, and with `map_every` at each multiple of that many steps.

    Attributes:
        map_class: Makes the map.
        planner_class: Makes the planner.
        explorer_class: Makes what chooses where to look next.
        evidence_class: Makes what sums the detector's answers.
        approach_class: Makes what walks up to a candidate and stops.

    Raises:
        NavArenaError: There is no such detector, or it cannot be loaded.
    """

    map_class, planner_class = VoxelMap, Planner
    explorer_class, evidence_class, approach_class = Explorer, Evidence, Approach

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._map_every = config.get("map_every", 0)
        check_count("map_every", self._map_every, least=0)
        self.detector, self._planner = _make_detector(config), self.planner_class()
        self.sensors = tuple(dict.fromkeys([*self.detector.sensors, "depth"]))
        sizes = {"longest_side": self.detector.longest_side} if self.detector.longest_side else {}
        self.needs = AgentNeeds("NavArena/ObjectNav-v0", sizes, ckpt_file=self.detector.file)

    @staticmethod
    def recognises_checkpoint(ckpt_path: str) -> bool:
        """Return whether `ckpt_path` is a segmenter from `navarena train`, or the shipped one's name."""
        try:
            with zipfile.ZipFile(_find_segmenter(ckpt_path)) as archive:
                return "segmenter.pth" in archive.namelist()
        except (DataNotFoundError, zipfile.BadZipFile):
            return False

    @staticmethod
    def shipped_checkpoints() -> list[str]:
        """Return the name that `--ckpt-path` accepts in place of a file."""
        return [_SEGMENTER]

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Raise SettingError unless the agent can run in `environment`, and return its detector's warnings."""
        protocol, observed = environment.protocol, environment.observation_space.spaces
        for key in (*self.detector.sensors, "depth", "gps", "compass"):
            if key not in observed:
                raise SettingError(f"Frontier is for ObjectNav and OVON, and needs the observation {key}")
        if protocol.actions != "discrete":
            raise SettingError(f"Frontier takes discrete actions, not {protocol.actions}")
        shapes = [rows / columns for rows, columns in (protocol.rgb_size, protocol.depth_size)]
        if protocol.depth_hfov not in (None, protocol.hfov) or not math.isclose(*shapes, rel_tol=0.02):
            raise SettingError("Frontier needs rgb_size and depth_size of one shape, and one field of view for both")
        return self.detector.prepare(environment)

    def reset(self, episode: EpisodeBrief) -> None:
        """Start `episode` with an empty map."""
        if not episode.object_category:
            raise SettingError("Frontier is for ObjectNav and OVON, whose episodes have an object_category")
        self._episode, self._hopeless = episode, not self.detector.knows(episode.object_category)
        if self._hopeless:
            episode.note(f"The detector does not know {episode.object_category}")
            return
        self.detector.reset(episode)
        protocol, size, exact = episode.protocol, usual_size(episode.object_category), self.detector.exact
        self.navigator = Navigator(protocol, self.map_class(protocol), self._planner)
        reach = _REACH_FOR_SMALL if size < _SMALL and not exact else _REACH
        self.explorer = self.explorer_class(protocol, self.navigator, reach)
        self.evidence = self.evidence_class(self.navigator.world, size, exact)
        self.approach = self.approach_class(self.navigator, self.evidence, size < _SMALL)
        lowest_ray = math.atan2(episode.depth_intrinsics["height"] / 2, episode.depth_intrinsics["fy"])
        lowest_ray = min(lowest_ray - math.radians(protocol.camera_tilt), 1.5)
        self._sees_floor, self._skipped = protocol.camera_height < _BLIND_FLOOR * math.tan(lowest_ray), True

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Add `observation` to the map and the evidence, and return the next action."""
        if self._hopeless:
            return Action.STOP
        navigator, explorer = self.navigator, self.explorer
        if frame := navigator.observe(observation):
            self._look_at(frame)
        # Each round over the scene aims the camera the other way, to see what the last one could not.
        action = navigator.aim(down=self._sees_floor == bool(explorer.rounds % 2)) or navigator.finish_turn()
        if action is None:
            out_of_time = navigator.steps > _LAST_SHARE * self._episode.protocol.max_steps
            action = self.approach.act(explored=explorer.rounds > 0, out_of_time=out_of_time)
        if action is None:
            action = explorer.act()
        if action is None:
            explorer.start_again()
            action = Action.LEFT
        is_last = action == Action.STOP or navigator.steps + 1 == self._episode.protocol.max_steps
        if is_last or (self._map_every and navigator.steps % self._map_every == 0):
            self._episode.note({"map": draw_belief(navigator, self.evidence.candidates())})
        return navigator.take(action)

    def _look_at(self, frame: Frame) -> None:
        new_area = self.explorer.add(frame)
        matters = self.approach.inspecting or (new_area > _NEW_AREA and not self.approach.target)
        self._skipped = not (matters or self._skipped or self.detector.exact)
        if self._skipped:
            return
        probabilities = np.asarray(self.detector.detect(frame))
        if probabilities.ndim != 2 or not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise SettingError(
                f"{type(self.detector).__name__}.detect must return probabilities from 0 to 1, as rows and columns. It "
                f"gave the shape {probabilities.shape}"
            )
        if glimpse := self.evidence.add(frame, probabilities):
            self.explorer.favour(glimpse)


def _make_detector(config: AgentConfig) -> Detector:
    name = str(config.get("detector", _SEGMENTER))
    if ":" not in name:
        check_choice("detector (or give transformers:NAME or file.py:Class)", name, (_SEGMENTER, "semantic"))
    elif not name.startswith(_TRANSFORMERS):
        return import_reference(name, "detector", Detector)(config)
    for setting in config.own_settings():
        check_choice(
            "setting of Frontier:", setting, ("detector", "map_every", *("threshold", "device") * (":" in name))
        )
    if name == _SEGMENTER:
        from navarena_agents.scripted.segmenter_detector import SegmenterDetector  # The others need no PyTorch.

        return SegmenterDetector(config, _find_segmenter(config.get("ckpt_path") or _SEGMENTER))
    if config.get("ckpt_path"):
        raise SettingError(f"--ckpt-path would go unused: it names a segmenter, and the detector is {name}")
    return TransformersDetector(config, name.removeprefix(_TRANSFORMERS)) if ":" in name else SemanticDetector(config)


def _find_segmenter(name: str) -> Path:
    if (path := Path(name).expanduser()).is_file():
        return path
    if name == _SEGMENTER:
        return Path(str(importlib.resources.files("navarena_agents.checkpoints")), "detectors", "segmenter.zip")
    raise DataNotFoundError(f"The segmenter {name!r} is no file")
