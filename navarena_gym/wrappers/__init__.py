"""Wrappers that add pulled observations."""

from navarena_gym.wrappers.observations import EgocentricObservation

__all__ = ["EgocentricObservation"]
