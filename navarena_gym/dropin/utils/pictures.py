"""The helpers that turn observations into pictures and videos: `habitat_sim.utils.viz_utils`, and its palette."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from navarena_gym.core.errors import import_extra
from navarena_gym.core.settings import check_choice

__all__ = [
    "depth_to_rgb",
    "display_video",
    "get_island_colored_map",
    "is_notebook",
    "make_video",
    "make_video_frame",
    "observation_to_image",
    "save_video",
    "semantic_to_rgb",
]

# D3's category20 and category20b.
_PALETTE = (
    "1f77b4 aec7e8 ff7f0e ffbb78 2ca02c 98df8a d62728 ff9896 9467bd c5b0d5 8c564b c49c94 e377c2 f7b6d2 7f7f7f c7c7c7 "
    "bcbd22 dbdb8d 17becf 9edae5 393b79 5254a3 6b6ecf 9c9ede 637939 8ca252 b5cf6b cedb9c 8c6d31 bd9e39 e7ba52 e7cb94 "
    "843c39 ad494a d6616b e7969c 7b4173 a55194 ce6dbd de9ed6"
)
d3_40_colors_hex = [f"0x{color}" for color in _PALETTE.split()]
d3_40_colors_rgb = np.array(list(bytes.fromhex(_PALETTE)), np.uint8).reshape(-1, 3)


def colorize_ids(ids: np.ndarray) -> np.ndarray:
    """Return an RGB array with a palette colour for each id, and black for negative ones."""
    return d3_40_colors_rgb[ids % len(d3_40_colors_rgb)] * (ids >= 0)[..., None]


def depth_to_rgb(depth_image: np.ndarray, clip_max: float = 10.0) -> np.ndarray:
    """Return depth as grey levels, from black at 0 to white at `clip_max` metres."""
    return (depth_image.clip(0, clip_max) / clip_max * 255).astype(np.uint8)


def semantic_to_rgb(semantic_image: np.ndarray) -> Image.Image:
    """Return an RGBA picture with a palette colour for each id."""
    return Image.fromarray(colorize_ids(semantic_image)).convert("RGBA")


def get_island_colored_map(island_top_down_map_data: np.ndarray) -> Image.Image:
    """Return a picture of `get_topdown_island_view`, with a palette colour for each island, on white."""
    islands = island_top_down_map_data
    return Image.fromarray(np.where(islands[..., None] < 0, np.uint8(255), colorize_ids(islands)))


def observation_to_image(observation_image: np.ndarray, observation_type: str, depth_clip: float = 10.0) -> Image.Image:
    """Return a picture of an observation whose type is `"color"`, `"depth"` or `"semantic"`."""
    check_choice("observation_type", observation_type, ("color", "depth", "semantic"))
    if observation_type == "semantic":
        return semantic_to_rgb(observation_image)
    is_depth = observation_type == "depth"
    return Image.fromarray(depth_to_rgb(observation_image, depth_clip) if is_depth else observation_image)


def make_video_frame(
    ob: dict[str, np.ndarray],
    primary_obs: str,
    primary_obs_type: str,
    video_dims: tuple[int, int] | None = None,
    overlay_settings: Sequence[dict[str, Any]] | None = None,
    observation_to_image: Callable[..., Image.Image] = observation_to_image,
) -> Image.Image:
    """Return one frame of `make_video`."""
    frame = observation_to_image(ob[primary_obs], primary_obs_type).convert("RGB")
    for overlay in overlay_settings or ():
        inset = observation_to_image(ob[overlay["obs"]], overlay["type"]).convert("RGB").resize(overlay["dims"])
        border, (left, top) = overlay["border"], overlay["pos"]
        frame.paste(ImageOps.expand(inset, border, overlay.get("border_color", "grey")), (left - border, top - border))
    return frame.resize(video_dims) if video_dims else frame


def make_video(
    observations: Iterable[dict[str, np.ndarray]],
    primary_obs: str,
    primary_obs_type: str,
    video_file: str,
    fps: int = 60,
    open_vid: bool = True,
    video_dims: tuple[int, int] | None = None,
    overlay_settings: Sequence[dict[str, Any]] | None = None,
    depth_clip: float = 10.0,
    observation_to_image: Callable[..., Image.Image] = observation_to_image,
) -> None:
    """Write a video of one sensor's observations.

    Args:
        observations: What each step returned.
        primary_obs: The uuid of the sensor that fills the frame.
        primary_obs_type: Its type, as for `observation_to_image`.
        video_file: Where to write. `.mp4` is added if it is missing.
        fps: Frames a second.
        open_vid: Whether to call `display_video` afterwards.
        video_dims: The width and the height. By default, the sensor's.
        overlay_settings: Insets, each with an `obs`, a `type`, its `dims`, a `pos` and a `border` in pixels.
        depth_clip: The depth that is white.
        observation_to_image: What turns each observation into a picture.
    """

    def to_image(observation: np.ndarray, kind: str) -> Image.Image:
        return observation_to_image(observation, kind, depth_clip)

    path = video_file if video_file.endswith(".mp4") else f"{video_file}.mp4"
    layout = primary_obs, primary_obs_type, video_dims, overlay_settings, to_image
    save_video(path, (make_video_frame(seen, *layout) for seen in observations), fps)
    if open_vid:
        display_video(path)


def save_video(video_file: str, frames: Iterable[Any], fps: int = 60) -> None:
    """Write pictures or arrays as a video."""
    with import_extra("imageio", "dropin", "Writing a video").get_writer(video_file, fps=fps) as writer:
        for frame in frames:
            writer.append_data(np.asarray(frame))


def is_notebook() -> bool:
    """Return whether this is a Jupyter kernel."""
    return "ipykernel" in sys.modules


def display_video(video_file: str, height: int = 400) -> None:
    """Show a video in a notebook. Anywhere else, print where it is."""
    if is_notebook():
        display = import_extra("IPython.display", "dropin", "Showing a video")
        display.display(display.Video(video_file, embed=True, height=height))
    else:
        print(f"The video is at {video_file}")
