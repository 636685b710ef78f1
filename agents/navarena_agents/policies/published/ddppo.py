"""The PointNav and ObjectNav policy of DD-PPO (Wijmans et al., 2020), as habitat-baselines saves it."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from navarena_agents.policies.published.resnets import NavigationEncoder
from navarena_agents.policies.published.weights import Inputs, PublishedNetwork, Weights


class _Reading(NamedTuple):
    key: str
    size: int
    module: str
    embed: Callable[[Weights, Tensor], Tensor]


def _embed_polar(layer: Weights, goal: Tensor) -> Tensor:
    distance, bearing = goal.split(1)
    return layer.linear(torch.cat([distance, bearing.cos(), -bearing.sin()]))


# In the order in which the recurrent layers take them.
_READINGS = (
    _Reading("pointgoal_with_gps_compass", 2, "tgt_embeding", _embed_polar),  # The files spell it so.
    _Reading("pointgoal", 2, "pointgoal_embedding", Weights.linear),
    _Reading("objectgoal", 1, "obj_categories_embedding", lambda table, goal: table["weight"][int(goal)]),
    _Reading("compass", 1, "compass_embedding", lambda layer, turn: layer.linear(torch.cat([turn.cos(), turn.sin()]))),
    _Reading("gps", 2, "gps_embedding", Weights.linear),
)
_CAMERAS_BY_CHANNELS = {0: (), 1: ("depth",), 3: ("rgb",), 4: ("rgb", "depth")}


class DDPPO(PublishedNetwork):
    """Recurrent layers over the encoded pictures, the goal, the odometry and the previous action.

    Args:
        depth_first: Whether depth comes before colour among the channels, which the tensors do not show.
        fixed_goal: Whether a network with one layer for a point goal is given the goal as seen from the start.
    """

    def __init__(self, weights: Weights, depth_first: bool, fixed_goal: bool) -> None:
        super().__init__(weights)
        modules = set(self._net.children())
        known = {"visual_encoder", "visual_fc", "state_encoder", "prev_action_embedding"}
        if others := modules - known - {reading.module for reading in _READINGS}:
            raise ValueError(f"it has the unknown parts {', '.join(sorted(others))}")
        self._readings = [reading for reading in _READINGS if reading.module in modules]
        if fixed_goal and modules & {"tgt_embeding", "pointgoal_embedding"} == {"tgt_embeding"}:
            self._readings[0] = self._readings[0]._replace(key="pointgoal")
        self.readings = {reading.key: (reading.size,) for reading in self._readings}
        if not self.readings.keys() - {"gps", "compass"}:
            raise ValueError("it takes neither a point nor an object category as its goal")
        self.env_id = "NavArena/PointNav-v0"
        if "objectgoal" in self.readings:
            self.env_id, self.id_count = "NavArena/ObjectNav-v0", len(self._net["obj_categories_embedding.weight"])

        self._encoder = NavigationEncoder(self._net / "visual_encoder") if "visual_fc" in modules else None
        channels = self._encoder.channels if self._encoder else 0
        if channels not in _CAMERAS_BY_CHANNELS:
            raise ValueError(f"its pictures have {channels} channels, which is more than colour and depth")
        self.cameras = _CAMERAS_BY_CHANNELS[channels][:: -1 if depth_first else 1]

    def _features(self, inputs: Inputs, action_row: int) -> Tensor:
        seen = []
        if self._encoder:
            maps = self._encoder(torch.cat([inputs[camera] for camera in self.cameras]))
            seen = [(self._net / "visual_fc.1").linear(maps.flatten()).relu_()]
        embedded = [reading.embed(self._net / reading.module, inputs[reading.key]) for reading in self._readings]
        return self._memory.step(*seen, *embedded, self._net["prev_action_embedding.weight"][action_row])
