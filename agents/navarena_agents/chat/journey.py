"""All that a model may be told of one episode. Nothing here reads the `full` track, a pose or a score."""

import math

import numpy as np
from PIL import Image

from navarena_agents.chat.prompt import action_names
from navarena_gym.benchmark import EnvironmentBrief, EpisodeBrief
from navarena_gym.benchmark.results.pictures import Picture
from navarena_gym.core.errors import SettingError

Part = str | Picture

_ENDINGS = ("stop", "subtask_stop")


class UnreadableError(ValueError):
    """A model's answer cannot be carried out. The message is for the model."""


def require_camera(environment: EnvironmentBrief) -> None:
    """Raise an error if the user's `sensors` leave the model nothing to see."""
    if "rgb" not in environment.protocol.sensors:
        raise SettingError("A language model sees through the sensor rgb: add it to sensors")


def compressed(pixels: np.ndarray) -> Picture:
    """The same bytes go to the model and into the transcript."""
    return Picture.of(Image.fromarray(pixels))


def bearing_in_words(degrees_left: float) -> str:
    """Return a direction such as `30 degrees right`."""
    degrees = round(degrees_left, 1)
    return f"{abs(degrees):g} degrees {'left' if degrees > 0 else 'right'}" if degrees else "straight ahead"


class Journey:
    """The goal, the view, the budget and the transcript of an `episode`.

    Attributes:
        observation: The latest one, which the agent sets.
        actions: The names that the model may use.
        taken: The actions that it has taken so far.
        goal_pictures: Those of the goals so far, which a conversation never drops.
    """

    def __init__(self, episode: EpisodeBrief) -> None:
        self.episode, self.protocol, self.actions = episode, episode.protocol, action_names(episode.protocol)
        self.observation: dict[str, np.ndarray] = {}
        self.taken: list[str] = []
        self.goal_pictures: set[Picture] = set()
        self.goal: list[Part] = []
        self.goal_count = 1
        self._goal_told: tuple[int, str] | None = None

    def new_goal(self) -> list[Part]:
        """Return the present `goal` if it has changed since this was last called, or else nothing."""
        goals = self.episode.describe_goals()
        told = (goals[-1].number, goals[-1].text) if goals else (0, "")
        if told == self._goal_told:
            return []
        self._goal_told, self.goal = told, [f"Your goal: {told[1]}" if told[1] else "The task names no goal."]
        if goals:
            self.goal_count = goals[-1].count
            if goals[-1].picture is not None:
                self.goal += ["The goal picture:", picture := compressed(goals[-1].picture)]
                self.goal_pictures.add(picture)
        return self.goal

    def views(self) -> list[Part]:
        """Return the picture ahead, or each named camera's after its name."""
        if "rgb" in self.observation:
            return [compressed(self.observation["rgb"])]
        cameras = [mount.name for mount in self.protocol.cameras]
        return [part for name in cameras for part in (f"Camera {name}:", compressed(self.observation[f"rgb_{name}"]))]

    def status(self) -> str:
        """Return the budget, and the reading of PointNav's goal sensor, which is how that task gives its goal."""
        left = self.protocol.max_steps - len(self.taken)
        if self.protocol.max_moves:
            left = min(left, self.protocol.max_moves - sum(not name.startswith("look") for name in self.taken))
        text = f"Steps left: at most {left}."
        if (reading := self.observation.get("pointgoal_with_gps_compass")) is not None:
            text += f" The goal is {reading[0]:.2f} m away, {bearing_in_words(round(math.degrees(reading[1])))}."
        return text

    def take(self, actions: list[str]) -> list[str]:
        """Return `actions` up to the first that ends a goal, since the model has not yet been told the next."""
        end = next((place + 1 for place, name in enumerate(actions) if name in _ENDINGS), len(actions))
        self.taken += actions[:end]
        return actions[:end]

    def note(self, role: str, parts: list[Part]) -> None:
        """Add a message to the transcript."""
        pictures = [part for part in parts if isinstance(part, Picture)]
        note = {"role": role, "text": "\n".join(part for part in parts if isinstance(part, str))}
        self.episode.note(note | ({"picture": pictures if pictures[1:] else pictures[0]} if pictures else {}))
