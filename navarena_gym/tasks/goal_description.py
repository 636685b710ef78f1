"""A goal as it is told to an agent or to a person, whatever the task."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class GoalDescription:
    """What an agent is told of one goal. Any of the first four may be given, or none.

    Args:
        words: An instruction or a description.
        category: The kind of object to find.
        point: Where the goal is, in metres ahead of the start and to its left.
        picture: A uint8 image of the goal, (H, W, 3).
        number: Its place among the episode's goals, from 1.
        count: How many goals the episode has.
        success: Whether a past goal was reached. It is None for the present one, and on the `onboard` track.

    Example:
        >>> GoalDescription(category="chair", number=2, count=5).text
        'Goal 2 of 5. Find: chair.'
    """

    words: str | None = None
    category: str | None = None
    point: tuple[float, float] | None = None
    picture: np.ndarray | None = None
    number: int = 1
    count: int = 1
    success: bool | None = None

    @property
    def text(self) -> str:
        """The goal in plain English, which refers to its `picture` if it has one."""
        parts = [f"Goal {self.number} of {self.count}."] if self.count > 1 else []
        if self.words:
            parts.append(self.words.strip())
        if self.category:
            parts.append(f"Find: {self.category.replace('_', ' ')}.")
        if self.point is not None:
            ahead, left = self.point
            parts.append(
                f"Go to the point {abs(ahead):.2f} m {'behind' if ahead < 0 else 'ahead of'} the start "
                f"and {abs(left):.2f} m to its {'right' if left < 0 else 'left'}."
            )
        if self.picture is not None:
            parts.append("Go to what the goal picture shows.")
        return " ".join(parts)


def describe_goal(
    instruction: str | None, category: str | None, first_readings: Mapping[str, np.ndarray]
) -> GoalDescription:
    """Return the one goal of an episode, from its text and from what its sensors read at the start."""
    picture, point = first_readings.get("imagegoal"), None
    if (polar := first_readings.get("pointgoal_with_gps_compass", first_readings.get("pointgoal"))) is not None:
        distance, bearing = polar.tolist()
        point = float(distance * np.cos(bearing)), float(distance * np.sin(bearing))
    # The benchmarks that show an object do not name it.
    return GoalDescription(instruction, category if picture is None else None, point, picture)
