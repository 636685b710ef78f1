"""The network of the shipped baselines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from navarena_agents.networks.grounding import COLORS, GoalReader, chances, goal_matches
from navarena_agents.networks.instructions import InstructionReader
from navarena_agents.networks.network import FIRST_STOP_LOGIT, Columns, Network, Output, Sequences
from navarena_agents.networks.pictures import PatchEncoder
from navarena_agents.networks.segments import Segments
from navarena_gym import Action
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_count

_CATEGORY_FEATURES = 16
_ID_KEYS = ("instruction", "objectgoal")


class GruNetwork(Network):
    """Patch layers for pictures, a GRU for memory, and attention with a second GRU for an instruction.

    Args:
        observation_space: One environment's.
        action_space: One environment's.
        hidden: The size of each GRU.
        cell_width: The number of features of each cell of a picture.
        categories: How many categories each cell of `rgb` is sorted into, for the side loss. The policy then also sees
            which cells match its goal. With 0 there is no such head.
        ignore: Observations not to read, such as `gps` for a policy that must also run where there is none.
        encoders: A module to use for an observation in place of the built-in one. It takes a batch of that observation
            and gives (B, features). A recipe names it as `module:Class` or `transformers:MODEL`.
        context_layers: How many 3x3 convolutions tell each cell of a picture about its neighbours.
        grounding: Whether it predicts the category and the colour of the instruction's goal, and sees which cells of
            `rgb` have them. It needs `categories`, and the side losses `goal` and `colors` teach it.
    """

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Discrete | spaces.Box,
        hidden: int = 128,
        cell_width: int = 64,
        categories: int = 0,
        ignore: Sequence[str] = (),
        encoders: Mapping[str, nn.Module] | None = None,
        context_layers: int = 0,
        grounding: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space)
        for name, value, least in (("hidden", hidden, 1), ("cell_width", cell_width, 2), ("categories", categories, 0)):
            check_count(name, value, least=least)
        check_count("context_layers", context_layers, least=0)
        self.observation_keys = [key for key in self.observation_keys if key not in ignore]
        boxes = {key: _box(key, observation_space[key]) for key in self.observation_keys}
        self.encoders = nn.ModuleDict(encoders)
        for key in self.encoders:
            check_choice("observation to encode:", key, boxes)
        built_in = {key: box for key, box in boxes.items() if key not in self.encoders}
        if {"semantic", "panorama_semantic"} & built_in.keys():
            raise SettingError("Semantic ids differ from house to house, so a policy cannot read them: ignore that key")

        # Pictures of one size are stacked, so that colour and depth meet in the first layer.
        by_size = defaultdict(list)
        for key, box in built_in.items():
            if len(box.shape) >= 3:
                by_size[box.shape[-3:-1]].append(key)
        self._picture_keys = list(by_size.values())
        self.pictures = nn.ModuleList(
            PatchEncoder([boxes[key] for key in keys], cell_width, hidden, context_layers)
            for keys in self._picture_keys
        )
        self._number_keys = [key for key, box in built_in.items() if len(box.shape) < 3 and key not in _ID_KEYS]
        self._lidar_range = float(boxes["lidar"].high.max()) if "lidar" in built_in else None
        if self._lidar_range:
            self._number_keys.remove("lidar")
            self.lidar = nn.Linear(boxes["lidar"].shape[0], hidden)
        self._tracks_gps = "gps" in self._number_keys
        self.goals = None
        if "objectgoal" in built_in:
            self.goals = nn.Embedding(int(boxes["objectgoal"].high.max()) + 1, _CATEGORY_FEATURES)
        self.reader = InstructionReader(boxes["instruction"], hidden) if "instruction" in built_in else None
        self.state_size = hidden * (2 if self.reader else 1) + 2 * self._tracks_gps

        cell_count = self._add_category_head(categories, cell_width)
        self.goal = None
        if grounding:
            if not (self.reader and categories):
                raise SettingError("`grounding` needs `categories`, and an instruction that has no other encoder")
            self.goal = GoalReader(self.reader.words.embedding_dim, categories)
            self.colors = nn.Linear(cell_width, len(COLORS))
        blank = {key: torch.as_tensor(np.zeros((2, *box.shape), box.dtype)) for key, box in boxes.items()}
        with torch.no_grad():
            features = self._other_features(blank, torch.as_tensor(self.actions.blank(2)))
        self._other_columns = [(name, part.shape[1]) for name, part in features.items()]
        self._other_columns += [
            ("stride", int(self._tracks_gps)),
            ("goal cells", cell_count * (self.goals is not None)),
        ]
        self._other_columns += [("named cells", 2 * cell_count * grounding)]
        self.others = nn.Linear(sum(count for _, count in self._other_columns), hidden // 2 or 1)
        input_size = hidden * (len(self.pictures) + bool(self._lidar_range)) + self.others.out_features
        self.memory = nn.GRU(input_size, hidden)
        if self.reader:
            self.wanted = nn.Linear(self.reader.features, 2 * categories) if categories else None
            self.fuse = nn.Linear(hidden + input_size + self.reader.features + 2 * cell_count, hidden)
            self.following = nn.GRU(hidden, hidden)
        self.head = nn.Linear(2 * hidden if self.reader else hidden + input_size, hidden)
        self.actor, self.critic = nn.Linear(hidden, self.actions.width), nn.Linear(hidden, 1)
        self.distance = nn.Linear(hidden, 1)
        nn.init.orthogonal_(self.actor.weight, 0.01)
        nn.init.zeros_(self.critic.weight)
        self.actor.bias.data[Action.STOP] = FIRST_STOP_LOGIT

    def forward(self, sequences: Sequences) -> Output:
        shape, hidden = sequences.starts.shape, self.memory.hidden_size
        rows = {key: sequences.observations[key].flatten(0, 1) for key in self.observation_keys}
        segments = Segments(sequences.starts)
        cells = [encoder.cells([rows[key] for key in keys]) for encoder, keys in zip(self.pictures, self._picture_keys)]
        cell_logits = self.categories(cells[self._colour_index]) if self.categories else None
        shown = None if cell_logits is None else chances(cell_logits).flatten(1, 2)

        others = list(self._other_features(rows, sequences.previous_actions.flatten(0, 1)).values())
        if self._tracks_gps:
            others.append(_strides(sequences).flatten()[:, None])
        if shown is not None and self.goals:
            others.append(4 * shown.take_along_dim(rows["objectgoal"][:, :, None], dim=2)[..., 0].sqrt())
        labels = {}
        if self.reader:
            words = self.reader.encode(rows["instruction"][segments.first_steps])
        if shown is not None and self.goal:
            labels["colors"] = self.colors(cells[self._colour_index])
            labels["goal"], labels["goal_color"] = map(segments.spread, self.goal(*words))
            others += [4 * found.sqrt() for found in goal_matches(shown, labels)]
        seen = [encoder(grid) for encoder, grid in zip(self.pictures, cells)]
        if self._lidar_range:  # The root spreads out near ranges, which are those that matter.
            seen.append(self.lidar((rows["lidar"] * (9 / self._lidar_range)).sqrt() - 1.3).relu_())
        inputs = torch.cat([*seen, self.others(torch.cat(others, dim=1)).relu_()], dim=1)
        memories = [segments.run(self.memory, inputs, sequences.state[:, :hidden])]

        if self.reader:
            read = self.reader(words, memories[0], segments)
            parts = [memories[0], inputs, read]
            if shown is not None and self.wanted:
                parts.append(2 * (shown @ self.wanted(read).unflatten(1, (-1, 2))).flatten(1))
            inputs = self.fuse(torch.cat(parts, dim=1)).relu_()
            memories.append(segments.run(self.following, inputs, sequences.state[:, hidden : 2 * hidden]))
        features = self.head(torch.cat([memories[-1], inputs], dim=1)).relu_().unflatten(0, shape)
        kept = [*memories, rows["gps"]] if self._tracks_gps else memories
        with torch.autocast(features.device.type, enabled=False):  # PPO learns from small differences in these.
            logits, values = self.actor(features.float()), self.critic(features.float())[..., 0]
        return Output(
            logits=logits,
            values=values,
            state=torch.cat([tensor[-shape[1] :] for tensor in kept], dim=1),
            distances=self.distance(features)[..., 0],
            cell_logits=None if cell_logits is None else cell_logits.unflatten(0, shape),
            labels={name: label.unflatten(0, shape) for name, label in labels.items()},
        )

    def named_columns(self) -> dict[str, Columns]:
        hidden = self.memory.hidden_size
        inputs = [(f"pictures {index}", hidden) for index in range(len(self.pictures))]
        inputs += [("lidar", hidden * bool(self._lidar_range)), ("others", self.others.out_features)]
        named = {"others.weight": self._other_columns, "memory.weight_ih_l0": inputs}
        after_memory = [("memory", hidden), *inputs]
        if self.reader:
            named["fuse.weight"] = [*after_memory, ("words", self.fuse.in_features - hidden - self.memory.input_size)]
        else:
            named["head.weight"] = after_memory
        for index, (encoder, keys) in enumerate(zip(self.pictures, self._picture_keys)):
            named[f"pictures.{index}.layers.0.weight"] = encoder.first_columns(keys)
        return named

    def _add_category_head(self, categories: int, cell_width: int) -> int:
        """Return the number of cells that it sorts."""
        self.categories = None
        if not categories:
            return 0
        places = [index for index, keys in enumerate(self._picture_keys) if "rgb" in keys]
        if not places:
            raise SettingError("`categories` sorts the cells of rgb, which this network's own encoder does not get")
        if self.goals and self.goals.num_embeddings > categories:
            raise SettingError(f"`categories` must be at least {self.goals.num_embeddings}, the number of object goals")
        self._colour_index = places[0]
        self.categories = nn.Sequential(nn.Linear(cell_width, cell_width), nn.ReLU(), nn.Linear(cell_width, categories))
        rows, columns = self.pictures[places[0]].grid
        return rows * columns

    def _other_features(self, rows: Mapping[str, Tensor], previous_actions: Tensor) -> dict[str, Tensor]:
        parts = {f"previous {type(self.actions).__name__}": self.actions.features(previous_actions)}
        parts |= {key: _number_features(key, rows[key].flatten(1).float()) for key in self._number_keys}
        parts |= {key: encoder(rows[key]) for key, encoder in self.encoders.items()}
        if self.goals:
            parts["objectgoal"] = self.goals(rows["objectgoal"][:, 0])
        return parts


def _box(key: str, space: spaces.Space[object]) -> spaces.Box:
    if not isinstance(space, spaces.Box):
        raise SettingError(f"The observation {key!r} is no Box, so the network cannot read it: ignore that key")
    return space


def _number_features(key: str, values: Tensor) -> Tensor:
    """Angles become a cosine and a sine, and lengths are brought near 1."""
    if key in ("pointgoal_with_gps_compass", "pointgoal"):
        distance, bearing = values.unbind(1)
        nearness = [2 * (-rate * distance).exp() for rate in (1, 4)]
        return torch.stack([distance.log1p(), *nearness, bearing.cos(), bearing.sin(), (4 * bearing).tanh()], dim=1)
    if key == "compass":
        return torch.cat([values.cos(), values.sin()], dim=1)
    return values * 0.2 if key == "gps" else values.sign() * values.abs().log1p()


def _strides(sequences: Sequences) -> Tensor:
    """Return how far each step really went, in quarters of a metre. That is how the policy feels a collision."""
    positions = sequences.observations["gps"]
    before = torch.cat([sequences.state[None, :, -2:], positions[:-1]])
    return 4 * (positions - before).norm(dim=2) * ~sequences.starts
