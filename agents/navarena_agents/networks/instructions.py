"""Reads an instruction by attention."""

from typing import NamedTuple

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from navarena_agents.networks.segments import Segments

_LARGEST_VOCABULARY = 1 << 16
# In tokens: the scales at which a word knows how far it is from the start and from the end.
_POSITION_SCALES = (1.5, 4.0, 10.0, 25.0, 60.0)


class Words(NamedTuple):
    """The instruction of each segment.

    Attributes:
        features: (S, L, width).
        after: (S, L), the number of words after each. It is negative in the padding.
    """

    features: Tensor
    after: Tensor


def embedding_for(space: Box, width: int) -> nn.Embedding:
    """A user's tokenizer states no bound, so ids beyond the table must share its rows."""
    return nn.Embedding(min(int(space.high.max()) + 1, _LARGEST_VOCABULARY), width, padding_idx=0)


def words_after(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Return (S, L) `tokens` cut to the longest, and the number of words after each. An empty row has one word."""
    positions = torch.arange(1, tokens.shape[1] + 1, device=tokens.device)
    lengths = ((tokens != 0) * positions).amax(dim=1, keepdim=True).clamp(min=1)
    longest = tokens.shape[1] if torch.compiler.is_exporting() else int(lengths.max())  # A file has fixed shapes.
    return tokens[:, :longest], lengths - positions[:longest]


def can_recall(encoder: nn.Module) -> bool:
    """Return whether `encoder` may answer from a cache, which neither a gradient nor an exported file would follow."""
    return not (encoder.training or torch.is_grad_enabled() or torch.compiler.is_exporting())


class InstructionReader(nn.Module):
    """Encodes each word with its neighbours and its place, and lets each step look at several places at once.

    A step's query chooses `heads` places, and it reads `features` numbers: the `width` of a word from each.
    """

    def __init__(self, space: Box, query_size: int, width: int = 64, heads: int = 3) -> None:
        super().__init__()
        self._heads, self.features = heads, heads * width
        self.words = embedding_for(space, width)
        self.places = nn.Linear(4 * len(_POSITION_SCALES), width)
        self.phrases = nn.ModuleList(nn.Conv1d(width, width, 5, padding=2 * step, dilation=step) for step in (1, 2))
        self.norm, self.keys = nn.LayerNorm(width), nn.Linear(width, width, bias=False)
        self.queries = nn.Linear(query_size, heads * width)
        self._encoded: tuple[Tensor, Tensor] | None = None

    def encode(self, tokens: Tensor) -> Words:
        """Encode the (S, L) token ids of each segment."""
        tokens, after = words_after(tokens)
        return Words(self._encode_or_recall(tokens, after[:, 0] + 1), after)

    def forward(self, encoded: Words, queries: Tensor, segments: Segments) -> Tensor:
        """Return (T times N, features) for as many rows of `queries`, which `segments` divides."""
        words, after = encoded
        # Applying the keys' matrix to the queries is the same product, and there are fewer of them.
        asked = segments.group(self.queries(queries).unflatten(1, (self._heads, -1)) @ self.keys.weight)
        scores = asked.flatten(1, 2) @ words.transpose(1, 2) * (2 / words.shape[2] ** 0.5)
        weights = scores.masked_fill((after < 0)[:, None], -torch.inf).softmax(dim=2)
        return segments.ungroup((weights @ words).unflatten(1, asked.shape[1:3])).flatten(1)

    def train(self, mode: bool = True) -> "InstructionReader":
        self._encoded = None  # The weights may change from now on, or have just done so.
        return super().train(mode)

    def _encode_or_recall(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """While acting, an instruction stays the same for many steps, so only new ones are encoded."""
        if not can_recall(self):
            return self._encode(tokens, lengths)
        if self._encoded is None or self._encoded[0].shape != tokens.shape:
            self._encoded = tokens, self._encode(tokens, lengths)
        known, words = self._encoded
        if (changed := (known != tokens).any(dim=1)).any():
            words[changed] = self._encode(tokens[changed], lengths[changed])
            self._encoded = tokens, words
        return words

    def _encode(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        before = torch.arange(tokens.shape[1], device=tokens.device).expand(len(tokens), -1)
        after = lengths[:, None] - before
        angles = torch.stack([before, after], dim=2)[..., None] / torch.tensor(_POSITION_SCALES, device=tokens.device)
        present = (after > 0)[:, None]  # Padding stays zero, so a result does not depend on the rest of the batch.
        words = self.words(tokens % self.words.num_embeddings).transpose(1, 2)
        for phrase in self.phrases:
            words = words + phrase(words * present).relu()
        return self.norm(words.transpose(1, 2) + 2 * self.places(torch.cat([angles.sin(), angles.cos()], 3).flatten(2)))
