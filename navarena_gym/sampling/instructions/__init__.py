"""Puts routes into words, in two steps: a route is described as facts, and a writer phrases those facts."""

from navarena_gym.sampling.instructions.description import RouteDescription, describe_path
from navarena_gym.sampling.instructions.house_routes import describe_walk
from navarena_gym.sampling.instructions.phrases import LANGUAGES, vocabulary
from navarena_gym.sampling.instructions.writers import (
    write_direction,
    write_object_goal,
    write_room_by_room,
    write_turn_by_turn,
)

__all__ = [
    "LANGUAGES",
    "RouteDescription",
    "describe_path",
    "describe_walk",
    "vocabulary",
    "write_direction",
    "write_object_goal",
    "write_room_by_room",
    "write_turn_by_turn",
]
