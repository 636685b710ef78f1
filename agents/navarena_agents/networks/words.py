"""Encodes every word of an instruction with all that comes before and after it, and attends to those words."""

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from navarena_agents.networks.instructions import Words, can_recall, embedding_for, words_after
from navarena_agents.networks.pretrained import PretrainedWords
from navarena_agents.networks.segments import Segments
from navarena_gym.core.errors import SettingError

_FARTHEST_PLACE = 127
_MOST_REMEMBERED = 1024


class WordEncoder(nn.Module):
    """An LSTM in each direction over the words, and each word's place from the start and from the end.

    Args:
        space: The observation's token ids, padded with 0.
        width: The number of features of a word.
        pretrained: A `PretrainedWords`, whose tokens and features take the place of a table that is learned.
    """

    def __init__(self, space: Box, width: int, pretrained: nn.Module | None = None) -> None:
        super().__init__()
        if not isinstance(pretrained, PretrainedWords | None):
            raise SettingError("The encoder of the instruction must be transformers:NAME, where NAME takes text")
        self.pretrained = pretrained
        self.embedding = nn.Linear(pretrained.features, width) if pretrained else embedding_for(space, width)
        # On a CPU an LSTM is one fused call, and a GRU or a packed sequence is a dozen for each word.
        self.onward, self.backward = (nn.LSTM(width, width // 2, batch_first=True) for _ in range(2))
        self.from_start, self.from_end = (nn.Embedding(_FARTHEST_PLACE + 1, width) for _ in range(2))
        self.share, self.norm = nn.Linear(1, width), nn.LayerNorm(width)
        for places in (self.from_start, self.from_end):
            nn.init.normal_(places.weight, std=0.1)
        self._remembered: dict[bytes, Tensor] = {}

    def forward(self, tokens: Tensor) -> Words:
        """Encode (S, L) token ids."""
        tokens, after = words_after(self.pretrained.own_tokens(tokens) if self.pretrained else tokens)
        if not can_recall(self):
            return Words(self._encode(tokens, after), after)
        # While acting, an instruction stays the same for many steps.
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        lengths = (after[:, 0] + 1).tolist()
        keys = [row[:length].tobytes() for row, length in zip(tokens.cpu().numpy(), lengths)]
        if new := [row for row, key in enumerate(keys) if key not in self._remembered]:
            for row, features in zip(new, self._encode(tokens[new], after[new])):
                self._remembered[keys[row]] = features[: lengths[row]]
        return Words(nn.utils.rnn.pad_sequence([self._remembered[key] for key in keys], batch_first=True), after)

    def train(self, mode: bool = True) -> "WordEncoder":
        self._remembered.clear()  # The weights may change from now on, or have just done so.
        return super().train(mode)

    def _encode(self, tokens: Tensor, after: Tensor) -> Tensor:
        if isinstance(self.embedding, nn.Embedding):
            words = self.embedding(tokens % self.embedding.num_embeddings)
        else:
            assert self.pretrained
            words = self.embedding(self.pretrained.of_own_tokens(tokens)).float()
        before, after = torch.arange(tokens.shape[1], device=tokens.device), after.clamp(min=0)
        # Each row is reversed within its own length, so that no word depends on the padding.
        mirrored = (torch.arange(len(tokens), device=tokens.device)[:, None], after)
        with torch.autocast(tokens.device.type, enabled=False):
            context = torch.cat([self.onward(words)[0], self.backward(words[mirrored])[0][mirrored]], dim=2)
        places = self.from_start(before.clamp(max=_FARTHEST_PLACE)) + self.from_end(after.clamp(max=_FARTHEST_PLACE))
        shares = (before / (after[:, :1] + 1)).clamp(max=1)[..., None]
        return self.norm(2 * context + words / 2 + places + self.share(2 * shares - 1))


class WordAttention(nn.Module):
    """Lets each of a step's tokens read the words of its episode.

    Args:
        query_size: The number of features of a token.
        width: The number of features of a word.
        features: The length of what a token reads.
        heads: The number of places that it looks at.
    """

    def __init__(self, query_size: int, width: int, features: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.queries, self.keys_and_values = nn.Linear(query_size, features), nn.Linear(width, 2 * features)

    def forward(self, tokens: Tensor, words: Words, segments: Segments) -> Tensor:
        """Return (T times N, K, features) for (T times N, K, query_size) `tokens`."""
        queries = segments.group(self.queries(tokens))
        keys, values = self.keys_and_values(words.features).chunk(2, dim=2)
        read = attend(queries.flatten(1, 2), keys, values, self._heads, (words.after >= 0)[:, None, None])
        return segments.ungroup(read.unflatten(1, queries.shape[1:3]))


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int, present: Tensor | None = None) -> Tensor:
    """Attention with several heads, over (B, tokens, features)."""
    split = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (queries, keys, values))
    return nn.functional.scaled_dot_product_attention(*split, attn_mask=present).transpose(1, 2).flatten(2)
