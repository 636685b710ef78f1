"""Small repeating pictures."""

from navarena_gym.scenes.mesh import Texture

TEXTURES: tuple[Texture, ...] = ()


def texture_id(name: str | None) -> int:
    return -1


def texture_span(name: str | None) -> float:
    return 1.0
