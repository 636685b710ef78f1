"""Three ways to put a route into words, each in English and Chinese."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from navarena_gym.core.poses import yaw_of_z_up
from navarena_gym.core.registry import Registered, Registry
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import check_choice
from navarena_gym.sampling.generator.config import GeneratorConfig
from navarena_gym.sampling.generator.phrases import PHRASES, object_name

_STRAIGHT_ENOUGH = 0.4  # Metres that a path may stray from a leg.
_SLIGHT_TURN, _PLAIN_TURN, _ABOUT_TURN = map(math.radians, (20, 55, 150))


class BaseInstructionGenerator(Registered, ABC):
    registry = Registry("instruction_generator")
    needs_object = False  # Whether episodes must end at a labelled object.

    def __init__(self, config: GeneratorConfig) -> None:
        self.config, self.language = config, config.task_config.get("language") or "en-US"

    @abstractmethod
    def generate(self, episode: Mapping[str, Any], path: np.ndarray, dice: PortableRandom) -> str:
        """`path` has the corners of the shortest way, with Z up."""


class _Phrased(BaseInstructionGenerator):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        check_choice("language", self.language, PHRASES)
        self._phrases = PHRASES[self.language]

    def _say(self, phrase: str, dice: PortableRandom, **blanks: str) -> str:
        return dice.choice(self._phrases[phrase]).format(**blanks)

    def _distance(self, metres: float) -> str:
        rounded = max(0.5, round(metres * 2) / 2)
        return self._phrases["distance"][rounded != 1].format(rounded)


@BaseInstructionGenerator.register("simple_direction")
class SimpleDirection(_Phrased):
    """As the crow flies. North is +Y, which an agent cannot sense, so the way from its own heading is given too."""

    def generate(self, episode: Mapping[str, Any], path: np.ndarray, dice: PortableRandom) -> str:
        east, north, _ = path[-1] - path[0]
        bearing = math.atan2(north, east)
        compass, side = (round(angle / (math.pi / 4)) % 8 for angle in (bearing, bearing - _start_heading(episode)))
        words = {"compass": self._phrases["compass"][compass], "side": self._phrases["side"][side]}
        return self._say("direction", dice, distance=self._distance(math.hypot(east, north)), **words)


@BaseInstructionGenerator.register("path_based")
class PathBased(_Phrased):
    def generate(self, episode: Mapping[str, Any], path: np.ndarray, dice: PortableRandom) -> str:
        heading, clauses = _start_heading(episode), []
        for east, north, rise in np.diff(path[_kept_corners(path, 0, len(path) - 1)], axis=0).tolist():
            turn, heading = math.remainder(math.atan2(north, east) - heading, math.tau), math.atan2(north, east)
            leg = "up" if rise > 1 else "down" if rise < -1 else "straight"
            parts = [self._turn(turn, dice), self._say(leg, dice, distance=self._distance(math.hypot(east, north)))]
            clauses.append(self._phrases["and"][0].join(filter(None, parts)))
        text = self._say("route", dice, clauses=self._phrases["then"][0].join(clauses))
        return text[0].upper() + text[1:]

    def _turn(self, angle: float, dice: PortableRandom) -> str:
        if abs(angle) < _SLIGHT_TURN:
            return ""
        phrase = "bear" if abs(angle) < _PLAIN_TURN else "turn" if abs(angle) < _ABOUT_TURN else "about"
        return self._say(phrase, dice, hand=self._phrases["hand"][angle < 0])


@BaseInstructionGenerator.register("object_goal")
class ObjectGoal(_Phrased):
    needs_object = True

    def generate(self, episode: Mapping[str, Any], path: np.ndarray, dice: PortableRandom) -> str:
        return self._say("object", dice, name=object_name(episode["goals"][0]["object_category"], self.language))


def _start_heading(episode: Mapping[str, Any]) -> float:
    return yaw_of_z_up(episode["start_state"]["rotation"]) + math.pi / 2


def _kept_corners(path: np.ndarray, first: int, last: int) -> list[int]:
    """Douglas and Peucker's simplification."""
    chord, offsets = path[last] - path[first], path[first : last + 1] - path[first]
    shares = (offsets @ chord / (chord @ chord + 1e-12)).clip(0, 1)
    strays = np.linalg.norm(offsets - shares[:, None] * chord, axis=1)
    if strays.max() < _STRAIGHT_ENOUGH:
        return [first, last]
    middle = first + int(strays.argmax())
    return _kept_corners(path, first, middle)[:-1] + _kept_corners(path, middle, last)
