"""Replays of recorded episodes."""

from navarena_gym.replay.base import BaseReplayer, ReplayLoader
from navarena_gym.replay.video import VideoReplayer

__all__ = ["BaseReplayer", "ReplayLoader", "VideoReplayer"]
