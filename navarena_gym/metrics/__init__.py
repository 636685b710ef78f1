"""Scores, as pure functions of a trajectory."""

from navarena_gym.metrics.evaluator import Evaluator
from navarena_gym.metrics.packs import MetricRegistry, MetricResult, create_default_registry, load_pack

__all__ = ["Evaluator", "MetricRegistry", "MetricResult", "create_default_registry", "load_pack"]
