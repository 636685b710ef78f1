"""Frozen encoders of pictures and of text, from transformers."""

import contextlib
import inspect
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import Self

from navarena_gym.core.errors import SettingError, import_extra

# A processor's config overrides these. Its own class needs torchvision, so only its numbers are read.
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_PICTURES_AT_ONCE = 32
_MARKER = re.compile(r"<.+>|\[[A-Z]+\]")  # Such as <unk> and [CLS].


class _Frozen(nn.Module):
    """A model whose weights are neither trained nor put in checkpoints."""

    loads_itself = True

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


class PretrainedEncoder(_Frozen):
    """Gives a pretrained vision model's features.

    `name` is a model on the Hugging Face hub, such as `facebook/dinov2-small`, or a folder that holds one. If it
    `keeps_cells`, it gives the model's grid of cells and not their mean, and `space` is a panorama.
    """

    def __init__(self, space: Box, name: str, keeps_cells: bool = False) -> None:
        super().__init__()
        if len(space.shape) != 3 + keeps_cells or space.shape[-1] != 3:
            raise SettingError(f"The pretrained encoder {name} takes one colour picture, not the shape {space.shape}")
        with _loading(name) as transformers:
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
            settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
        self.model = getattr(model, "vision_model", model).requires_grad_(False).eval()
        if "pixel_values" not in inspect.signature(self.model.forward).parameters:
            raise SettingError(f"The pretrained encoder {name!r} does not take pictures")
        if getattr(self.model.config, "mask_ratio", 0):  # A masked autoencoder would hide most of each picture.
            self.model.config.mask_ratio = 0.0
        for key, usual in _IMAGENET.items():
            self.register_buffer(key, torch.tensor(settings.get(key) or usual).reshape(-1, 1, 1))
        self._size, self._keeps_cells = _input_size(settings), keeps_cells

    @torch.no_grad()
    def forward(self, pictures: Tensor) -> Tensor:
        """Return (B, features), or (B, rows, columns, features), for (B, height, width, 3) pictures of bytes."""
        return torch.cat([self._encode(part) for part in pictures.split(_PICTURES_AT_ONCE)])

    def _encode(self, pictures: Tensor) -> Tensor:
        pixels = pictures.permute(0, 3, 1, 2) / 255
        if self._size:
            pixels = functional.interpolate(pixels, self._size, mode="bilinear", antialias=True)
        output = self.model(pixel_values=(pixels - self.image_mean) / self.image_std)
        states = output.last_hidden_state
        if "ids_restore" in output:  # A masked autoencoder shuffles the cells that follow its class token.
            states = torch.cat([states[:, :1], states[:, 1:].take_along_dim(output.ids_restore[..., None], dim=1)], 1)
        if not self._keeps_cells:  # A model's own pooler may be absent from its weights, and would then be random.
            return states.mean(dim=(2, 3)) if states.dim() == 4 else states.mean(dim=1)
        if states.dim() == 4:
            return states.movedim(1, 3)
        # The cells are a square at the end. A class token and any registers come before them.
        side = math.isqrt(states.shape[1])
        return states[:, -side * side :].unflatten(1, (side, side))


class PretrainedWords(_Frozen):
    """Spells an instruction's ids out as text, and gives a pretrained language model's features of it.

    Args:
        name: A model on the Hugging Face hub, such as `sentence-transformers/all-MiniLM-L6-v2`, or a folder.
        vocabulary: The words that the ids stand for. With None the ids are UTF-8 bytes.

    Attributes:
        features: The number of features of a token.

    Raises:
        SettingError: The model cannot be loaded or takes no text.
    """

    def __init__(self, name: str, vocabulary: Sequence[str] | None) -> None:
        super().__init__()
        with _loading(name) as transformers:
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
            self.model = getattr(model, "text_model", model).requires_grad_(False).eval()
            if "input_ids" not in inspect.signature(self.model.forward).parameters:
                raise SettingError(f"The pretrained encoder {name!r} does not take text")
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self._vocabulary = vocabulary
        self.features: int = self.model.config.hidden_size

    def forward(self, tokens: Tensor) -> Tensor:
        """Return (B, features), the mean over each row of the observation's `tokens`."""
        distinct, rows = tokens.unique(dim=0, return_inverse=True)
        own = self.own_tokens(distinct)
        present = (own != 0)[..., None]
        return ((self.of_own_tokens(own) * present).sum(dim=1) / present.sum(dim=1).clamp(min=1))[rows]

    def own_tokens(self, tokens: Tensor) -> Tensor:
        """Turn rows of the observation's ids into the model's, each plus 1, so that 0 is still the padding."""
        texts = [self._text([token for token in row if token]) for row in tokens.tolist()]
        rows = [torch.tensor(ids, dtype=torch.long) + 1 for ids in self._tokenizer(texts, truncation=True)["input_ids"]]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True).to(tokens.device)

    @torch.no_grad()
    def of_own_tokens(self, tokens: Tensor) -> Tensor:
        """Return (B, L, features) for a result of `own_tokens`."""
        return self.model(input_ids=(tokens - 1).clamp(min=0), attention_mask=(tokens != 0).long()).last_hidden_state

    def _text(self, ids: list[int]) -> str:
        if not self._vocabulary:
            return bytes(ids).decode(errors="ignore")
        words = (self._vocabulary[number] for number in ids)
        return " ".join(word for word in words if not _MARKER.fullmatch(word)).replace(" ##", "")


@contextlib.contextmanager
def _loading(name: str) -> Iterator[Any]:
    transformers = import_extra("transformers", "encoders", "A pretrained encoder")
    try:
        yield transformers
    except SettingError:
        raise
    except (OSError, ValueError) as error:
        raise SettingError(f"The pretrained encoder {name!r} cannot be loaded: {error}") from error


def _input_size(settings: dict[str, Any]) -> tuple[int, int] | None:
    """Return the height and width that a processor's config hands to its model."""
    size = (settings.get("do_center_crop", True) and settings.get("crop_size")) or settings.get("size")
    if isinstance(size, dict):
        return (size["height"], size["width"]) if "height" in size else (size["shortest_edge"],) * 2
    return size and (size, size)
