"""NavArena's `BaseInstructionGenerator`, and its three strategies as adapters of the instruction writers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from navarena_gym.core.poses import from_z_up
from navarena_gym.core.registry import Registered, Registry
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import check_choice
from navarena_gym.generate.config import GeneratorConfig
from navarena_gym.sampling.instructions import (
    LANGUAGES,
    RouteDescription,
    write_direction,
    write_object_goal,
    write_turn_by_turn,
)
from navarena_gym.sampling.navarena_episodes import describe_episode


class BaseInstructionGenerator(Registered, ABC):
    """Puts an episode's route into words. Register a subclass, and name it as the `instruction_type`.

    Args:
        config: The run's settings. A subclass may read keys of its own from `config.task_config`.

    Attributes:
        language: The `language` of `task_config`, which is stored with each instruction.
        needs_object: Whether episodes must end at a labelled object. A subclass may set it.
    """

    registry = Registry("instruction_generator")
    needs_object = False

    def __init__(self, config: GeneratorConfig) -> None:
        self.config, self.language = config, config.task_config.get("language") or LANGUAGES[0]

    @abstractmethod
    def generate(self, episode: Mapping[str, Any], path: np.ndarray, rng: PortableRandom | None = None) -> str:
        """Write one instruction. The generator passes the arguments by position.

        Args:
            episode: The episode, with its `start_state` and its `goals`, nearest first.
            path: The corners of the shortest way, as an `(N, 3)` array with Z up.
            rng: Is seeded for this episode.
        """


class BuiltInInstructionGenerator(BaseInstructionGenerator):
    """Describes the route, and has one of the writers of `navarena_gym.sampling.instructions` phrase it."""

    _write: ClassVar[Callable[[RouteDescription, PortableRandom, str], str]]

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        check_choice("language", self.language, LANGUAGES)

    def generate(self, episode: Mapping[str, Any], path: np.ndarray, rng: PortableRandom | None = None) -> str:
        route = describe_episode(episode, from_z_up(path))
        return type(self)._write(route, rng or PortableRandom(self.config.seed), self.language)


@BaseInstructionGenerator.register("simple_direction")
class SimpleDirection(BuiltInInstructionGenerator):
    """Gives the goal's distance and direction as the crow flies."""

    _write = write_direction


@BaseInstructionGenerator.register("path_based")
class PathBased(BuiltInInstructionGenerator):
    """Gives each turn, and the distance to go after it."""

    _write = write_turn_by_turn


@BaseInstructionGenerator.register("object_goal")
class ObjectGoal(BuiltInInstructionGenerator):
    """Names the object to go to."""

    needs_object = True
    _write = write_object_goal
