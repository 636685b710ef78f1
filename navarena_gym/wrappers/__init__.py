"""Wrappers that add pulled observations."""

from navarena_gym.wrappers.observations import (
    EgocentricObservation,
    PanoramaObservation,
    PrivilegedObservation,
    SemanticObservation,
    TopDownMapObservation,
)

__all__ = [
    "EgocentricObservation",
    "PanoramaObservation",
    "PrivilegedObservation",
    "SemanticObservation",
    "TopDownMapObservation",
]
