"""Replays of recorded episodes."""

from navarena_gym.benchmark.replay.base import BaseReplayer, ReplayLoader
from navarena_gym.benchmark.replay.video import VideoReplayer

__all__ = ["BaseReplayer", "ReplayLoader", "VideoReplayer"]
