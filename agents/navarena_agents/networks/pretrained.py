"""A frozen picture encoder from transformers."""

import inspect
from typing import Any

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn import functional

from navarena_gym.core.errors import SettingError, import_extra

# A processor's config overrides these. Its own class needs torchvision, so only its numbers are read.
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class PretrainedEncoder(nn.Module):
    """Gives a pretrained vision model's pooled features. Its weights are neither trained nor put in checkpoints.

    Args:
        space: A colour picture.
        name: A model on the Hugging Face hub, such as `facebook/dinov2-small`, or a folder that holds one.

    Raises:
        SettingError: The picture is not in colour, or the model cannot be loaded or takes no pictures.
    """

    loads_itself = True

    def __init__(self, space: Box, name: str) -> None:
        super().__init__()
        if len(space.shape) != 3 or space.shape[2] != 3:
            raise SettingError(f"The pretrained encoder {name} takes one colour picture, not the shape {space.shape}")
        transformers = import_extra("transformers", "encoders", "A pretrained encoder")
        try:
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
            settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
        except (OSError, ValueError) as error:
            raise SettingError(f"The pretrained encoder {name!r} cannot be loaded: {error}") from error
        self.model = getattr(model, "vision_model", model).requires_grad_(False).eval()
        if "pixel_values" not in inspect.signature(self.model.forward).parameters:
            raise SettingError(f"The pretrained encoder {name!r} does not take pictures")
        if getattr(self.model.config, "mask_ratio", 0):  # A masked autoencoder would hide most of each picture.
            self.model.config.mask_ratio = 0.0
        for key, usual in _IMAGENET.items():
            self.register_buffer(key, torch.tensor(settings.get(key) or usual).reshape(-1, 1, 1))
        self._size = _input_size(settings)

    def train(self, mode: bool = True) -> "PretrainedEncoder":
        return super().train(False)

    @torch.no_grad()
    def forward(self, pictures: Tensor) -> Tensor:
        """Return (B, features) for (B, height, width, 3) pictures of bytes."""
        pixels = pictures.permute(0, 3, 1, 2) / 255
        if self._size:
            pixels = functional.interpolate(pixels, self._size, mode="bilinear", antialias=True)
        states = self.model(pixel_values=(pixels - self.image_mean) / self.image_std).last_hidden_state
        # A model's own pooler may be absent from its weights, and would then be random.
        return states.mean(dim=(2, 3)) if states.dim() == 4 else states.mean(dim=1)


def _input_size(settings: dict[str, Any]) -> tuple[int, int] | None:
    """Return the height and width that a processor's config hands to its model."""
    size = (settings.get("do_center_crop", True) and settings.get("crop_size")) or settings.get("size")
    if isinstance(size, dict):
        return (size["height"], size["width"]) if "height" in size else (size["shortest_edge"],) * 2
    return size and (size, size)
