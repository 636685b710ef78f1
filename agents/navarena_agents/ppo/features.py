"""The feature extractor. Stable-Baselines3's own would flatten float depth, and read token ids as magnitudes."""

import math

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from navarena_gym.core.errors import SettingError

_PICTURE_FEATURES, _WORD_FEATURES, _READINGS = 96, 32, 2
_LARGEST_VOCABULARY = 1 << 18
_SMALLEST_GRID = 8
_POINT_GOALS = ("pointgoal", "pointgoal_with_gps_compass")
_KNOWN_KEYS = (
    *("rgb", "depth", "semantic", "panorama", "panorama_depth", "imagegoal", "imagegoal_hfov"),
    *(*_POINT_GOALS, "objectgoal", "gps", "compass", "surroundings", "route"),
)


class NavigationFeatures(BaseFeaturesExtractor):
    """Puts pictures through convolutions, embeds a goal's category, and reads an instruction by attention.

    Args:
        observation_space: The policy's inputs.
        adapt_unknown: Whether to fit an encoder to each input that is none of the built-in sensors', such as a user's
            own. A grid then goes through convolutions wherever its channels are, and large numbers are compressed.
            Without it such inputs are taken as they are, which is how older checkpoints were trained.

    Raises:
        SettingError: There is no input, or one is the `semantic` sensor's.
    """

    def __init__(self, observation_space: spaces.Dict, adapt_unknown: bool = False) -> None:
        boxes = {key: space for key, space in observation_space.items() if isinstance(space, spaces.Box)}
        if not boxes:
            raise SettingError("The environment gives no observation, so a policy has nothing to act on: add a sensor")
        encoders = {
            key: _encoder_for_unknown(space) if adapt_unknown and key not in _KNOWN_KEYS else _encoder_for(key, space)
            for key, space in boxes.items()
            if key != "instruction"
        }
        width = sum(encoder.width for encoder in encoders.values())
        reader = _InstructionReader(boxes["instruction"], width) if "instruction" in boxes else None
        super().__init__(observation_space, width + (_READINGS * _WORD_FEATURES if reader else 0))
        self.encoders, self.reader = nn.ModuleDict(encoders), reader

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        """Return one row of features for each row of `observations`."""
        parts = [encoder(observations[key]) for key, encoder in self.encoders.items()]
        if self.reader:
            tokens = observations["instruction"]
            parts.append(self.reader(tokens.long(), torch.cat([tokens.new_ones(len(tokens), 1), *parts], dim=1)))
        return torch.cat(parts, dim=1)


class _Encoder(nn.Module):
    width: int


def _encoder_for(key: str, space: spaces.Box) -> _Encoder:
    if key == "semantic":
        raise SettingError("Semantic ids differ from house to house, so a policy cannot read them: drop that sensor")
    if len(space.shape) >= 3:
        return _Picture(space)
    return _Category(space) if key == "objectgoal" else _Numbers(key, space)


def _encoder_for_unknown(space: spaces.Box) -> _Encoder:
    if is_image_space(space):
        return _Picture(space)
    return _Grid(space) if sum(side >= _SMALLEST_GRID for side in space.shape) >= 2 else _Compressed(space)


def _compress(values: Tensor) -> Tensor:
    """Leave small numbers nearly as they are, and shrink large ones. An infinite distance counts as a long one."""
    return values.sign() * values.nan_to_num(posinf=1e4, neginf=-1e4).abs().log1p()


class _Compressed(_Encoder):
    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.width = math.prod(space.shape)

    def forward(self, values: Tensor) -> Tensor:
        return _compress(values.reshape(len(values), -1))


class _Picture(_Encoder):
    """Halves the picture until it is about four pixels across. A panorama's views are its channels."""

    width = _PICTURE_FEATURES

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        # Stable-Baselines3 has already scaled what it takes for an image, and put its channels first.
        self._ready, self._scale = is_image_space(space), 1 / (float(space.high.max()) or 1)
        sample = self._channels_first(torch.zeros(1, *space.shape))
        channels, side = 16, math.ceil(max(sample.shape[2:]) / 4)
        layers: list[nn.Module] = [nn.Conv2d(sample.shape[1], channels, min(4, *sample.shape[2:]), 4), nn.ReLU()]
        while side > 4:
            layers += [nn.Conv2d(channels, min(2 * channels, 64), 3, 2, 1), nn.ReLU()]
            channels, side = min(2 * channels, 64), math.ceil(side / 2)
        self.convolutions = nn.Sequential(*layers, nn.Flatten())
        self.output = nn.Sequential(nn.Linear(self.convolutions(sample).shape[1], self.width), nn.ReLU())

    def forward(self, pictures: Tensor) -> Tensor:
        return self.output(self.convolutions(self._channels_first(pictures)))

    def _channels_first(self, pictures: Tensor) -> Tensor:
        if self._ready:
            return 2 * pictures - 1
        # The root spreads out near depths, which are those that matter.
        return 2 * (pictures * self._scale).sqrt().movedim(-1, 1).flatten(1, -3) - 1


class _Grid(_Picture):
    """A map or another array of any range. Its two longest axes are its sides, and any others are channels."""

    def _channels_first(self, grids: Tensor) -> Tensor:
        sides = sorted(sorted(range(1, grids.ndim), key=lambda axis: grids.shape[axis])[-2:])
        grids = grids.movedim(sides, [-2, -1])
        return _compress(grids.reshape(len(grids), -1, *grids.shape[-2:]))


class _Category(_Encoder):
    width = 16

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.embedding = nn.Embedding(int(space.high.max()) + 1, self.width)

    def forward(self, ids: Tensor) -> Tensor:
        return self.embedding(ids[:, 0].long())


class _Numbers(_Encoder):
    """Angles become a cosine and a sine, and lengths are brought near 1."""

    def __init__(self, key: str, space: spaces.Box) -> None:
        super().__init__()
        self._key = key
        self.width = self(torch.zeros(1, *space.shape)).shape[1]

    def forward(self, values: Tensor) -> Tensor:
        if self._key in _POINT_GOALS:
            distance, bearing = values.unbind(1)
            return torch.stack([distance.log1p(), (-4 * distance).exp(), bearing.cos(), bearing.sin()], dim=1)
        if self._key == "compass":
            return torch.cat([values.cos(), values.sin()], dim=1)
        return values.flatten(1) * {"gps": 0.1, "imagegoal_hfov": 0.01}.get(self._key, 1.0)


class _InstructionReader(nn.Module):
    """Attention over phrases of a few words. Each knows how far it is from the start and from the end."""

    def __init__(self, space: spaces.Box, context_width: int) -> None:
        super().__init__()
        # A user's tokenizer states no bound, so ids beyond the table share its rows.
        self.words = nn.Embedding(min(int(space.high.max()) + 1, _LARGEST_VOCABULARY), _WORD_FEATURES, padding_idx=0)
        self.phrases = nn.Conv1d(_WORD_FEATURES, _WORD_FEATURES, 4, stride=2, padding=2)
        self.places = nn.Linear(16, _WORD_FEATURES)
        self.queries = nn.Sequential(
            nn.Linear(1 + context_width, 64), nn.ReLU(), nn.Linear(64, _READINGS * _WORD_FEATURES)
        )

    def forward(self, tokens: Tensor, context: Tensor) -> Tensor:
        positions = torch.arange(1, tokens.shape[1] + 1, device=tokens.device)
        lengths = ((tokens != 0) * positions).amax(dim=1, keepdim=True)
        words = self.words(tokens[:, : max(int(lengths.max()), 2)] % self.words.num_embeddings)
        phrases = self.phrases(words.transpose(1, 2)).transpose(1, 2).relu()
        before = 2 * torch.arange(phrases.shape[1], device=tokens.device).expand(len(tokens), -1)
        angles = torch.stack([before, lengths - before], dim=2)[..., None] / tokens.new_tensor([3, 8, 20, 50])
        phrases = phrases + self.places(torch.cat([angles.sin(), angles.cos()], dim=3).flatten(2))
        scores = self.queries(context).unflatten(1, (_READINGS, -1)) @ phrases.transpose(1, 2) / 2
        return (scores.masked_fill((before > lengths)[:, None], -torch.inf).softmax(dim=2) @ phrases).flatten(1)
