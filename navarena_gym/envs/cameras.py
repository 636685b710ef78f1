"""The protocol's cameras, mounted on a simulator's agents, and the views of a panorama."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from gymnasium.spaces import Box
from PIL import Image, ImageDraw, ImageFont

from navarena_gym.core.protocols import CAMERA_SETTINGS, COLOR_SETTINGS, Mount, Protocol, check_pixels
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.colors import adjust_colors
from navarena_gym.envs.noise import Noise
from navarena_gym.kernels.decorators import kernel
from navarena_gym.kernels.memory import load, pointer_to, store
from navarena_gym.kernels.simd import LANES, clamp
from navarena_gym.kernels.threads import run_shares
from navarena_gym.rendering.batches import empty_frames
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.randomization import EpisodeSettings

Images = dict[str, np.ndarray]
# Takes turns to the left of each agent's heading, and channels. Gives (slots, turns, H, W, C) a channel.
Look = Callable[[tuple[float, ...], tuple[str, ...]], Images]

AHEAD = (0.0,)
CHANNELS = ("rgb", "depth", "semantic")
PANORAMA_KEYS = {"rgb": "panorama", "depth": "panorama_depth"}
_PIXELS_WORTH_A_THREAD = 1 << 18
REPRESENTATIONS = ("views_rgbd", "composite")

_BORDER, _LABEL_STRIP, _LABEL_COLOR, _FONT_SIZE = 2, 20, (255, 255, 100), 14
_LEFT_HALF = ("Front", "Front-Left", "Left", "Back-Left", "Back")


class CameraRig:
    """Takes the images that a `protocol` describes, for `count` agents. One without `noise` only describes them."""

    def __init__(
        self, protocol: Protocol, noise: Noise | None = None, count: int = 1, settings: EpisodeSettings | None = None
    ) -> None:
        self.protocol, self.noise = protocol, noise
        self._settings = settings or EpisodeSettings(protocol, count)
        self._adjusts_colors = bool(protocol.uses(COLOR_SETTINGS))
        self._is_plain = not (self._adjusts_colors or self._settings.drawn.keys() & set(CAMERA_SETTINGS))
        self._height, self._tilt = float(protocol.camera_height), math.radians(protocol.camera_tilt)
        self._cameras: dict[tuple[str, ...], list[Camera]] = {}
        channels = tuple(channel for channel in CHANNELS if channel in protocol.sensors)
        self._forward_channels = () if protocol.cameras else channels
        self._mounted_channels = channels if protocol.cameras else ()
        self._mounts = {mount.name: mount for mount in protocol.cameras}
        self._panorama_keys = dict(PANORAMA_KEYS) if "panorama" in protocol.sensors else {}
        if "panorama_semantic" in protocol.sensors:
            self._panorama_keys["semantic"] = "panorama_semantic"
        self._panorama_turns = panorama_turns(protocol.panorama_views) if self._panorama_keys else ()
        # A space has arrays of its own, so the limit comes before anything is described or drawn.
        check_pixels(count, _pixels(self._cameras_for(self._forward_channels)))
        check_pixels(count * len(self._panorama_turns), _pixels(self._cameras_for(tuple(self._panorama_keys))))
        check_pixels(
            count * bool(self._mounted_channels), sum(mount.height * mount.width for mount in protocol.cameras)
        )

    def drawn_settings(self, slot: int) -> tuple[float, ...]:
        """What the images of `slot` depend on, besides its scene and its pose."""
        return () if self._is_plain else tuple(self._settings.of(slot).values())

    def optics(self, channel: str) -> tuple[int, int, float]:
        """Height, width and field of view."""
        protocol = self.protocol
        if channel == "depth":
            return *protocol.depth_size, protocol.depth_hfov or protocol.hfov
        return *protocol.rgb_size, protocol.hfov

    def intrinsics(self, channel: str) -> dict[str, float]:
        """Of a channel, or of a named camera."""
        check_choice("camera", channel, [*CHANNELS, *self._mounts])
        return (
            _camera_of(self._mounts[channel], ()) if channel in self._mounts else Camera(*self.optics(channel))
        ).intrinsics

    def space(self, channel: str, leading: tuple[int, ...] = (), size: tuple[int, int] | None = None) -> Box:
        shape = (*leading, *(size or self.optics(channel)[:2]))
        if channel == "rgb":
            return Box(0, 255, (*shape, 3), np.uint8)
        if channel == "depth":
            low, high = (0, 1) if self.protocol.normalize_depth else self.protocol.depth_range
            return Box(low, high, (*shape, 1), np.float32)
        return Box(0, np.iinfo(np.int32).max - 1, (*shape, 1), np.int32)

    @property
    def sensor_spaces(self) -> dict[str, Box]:
        spaces = {channel: self.space(channel) for channel in self._forward_channels}
        for (name, mount), channel in itertools.product(self._mounts.items(), self._mounted_channels):
            spaces[f"{channel}_{name}"] = self.space(channel, size=(mount.height, mount.width))
        if views := len(self._panorama_turns):
            spaces |= {key: self.space(channel, (views,)) for channel, key in self._panorama_keys.items()}
        return spaces

    def observe(self, look: Look, simulator: Simulator, slots: np.ndarray) -> Images:
        """The images of the protocol's `sensors`, with a row for each slot."""
        observations = {}
        if self._forward_channels:
            for channel, images in look(AHEAD, self._forward_channels).items():
                observations[channel] = images[:, 0]
        for mount in self.protocol.cameras if self._mounted_channels else ():
            observations |= self._look_through(mount, simulator, slots)
        if self._panorama_turns:
            for channel, images in look(self._panorama_turns, tuple(self._panorama_keys)).items():
                observations[self._panorama_keys[channel]] = images
        return observations

    def convert_depth(self, metres: np.ndarray, target: np.ndarray, normalize: bool | None = None) -> None:
        """Clip to the sensor's range, and scale to 0..1 if so asked or if that is the protocol."""
        normalize = self.protocol.normalize_depth if normalize is None else bool(normalize)
        nearest, farthest = map(float, self.protocol.depth_range)
        threads = metres.size // _PIXELS_WORTH_A_THREAD
        run_shares(_limit_depth, threads, metres.reshape(-1), target.reshape(-1), nearest, farthest, normalize)

    def draw(
        self,
        simulator: Simulator,
        slots: np.ndarray,
        turns: Sequence[float],
        channels: tuple[str, ...],
        blind_rows: np.ndarray | None = None,
    ) -> Images:
        """A `Look` at the given slots, without noise and with depth in metres. Any `blind_rows` see nothing."""
        eyes = np.empty((len(slots) * len(turns), 5))
        _place_eyes(simulator.agents, slots, np.array(turns), self._height, self._tilt, eyes)
        if blind_rows is not None:
            eyes.reshape(len(slots), -1)[blind_rows] = np.nan
        all_frames = self._draw(simulator, slots.repeat(len(turns)), eyes, channels)
        return {
            channel: images.reshape(len(slots), len(turns), *images.shape[1:])
            for frames in all_frames
            for channel, images in zip(CHANNELS, frames)
            if images is not None
        }

    def finish(self, images: Images, slots: np.ndarray, views: Sequence[object]) -> Images:
        """Add noise to a result of `draw` and convert its depth, in place."""
        self._add_noise(images, slots, views)
        if "depth" in images:
            self.convert_depth(images["depth"], images["depth"])
        return images

    def _look_through(self, mount: Mount, simulator: Simulator, slots: np.ndarray) -> Images:
        agents = simulator.agents[slots]
        sine, cosine = np.sin(agents["yaw"]), np.cos(agents["yaw"])
        eyes = np.column_stack(
            [agents["position"], agents["yaw"] + mount.yaw, agents["tilt"] + self._tilt + mount.tilt]
        )
        eyes[:, 0] -= sine * mount.forward + cosine * mount.left
        eyes[:, 1] += mount.up
        eyes[:, 2] -= cosine * mount.forward - sine * mount.left
        (frames,) = self._draw(simulator, slots, eyes, self._mounted_channels, mount)
        drawn = {channel: getattr(frames, channel)[:, None] for channel in self._mounted_channels}
        self.finish(drawn, slots, [mount.name])
        return {f"{channel}_{mount.name}": getattr(frames, channel) for channel in self._mounted_channels}

    def _draw(
        self,
        simulator: Simulator,
        slots: np.ndarray,
        eyes: np.ndarray,
        channels: tuple[str, ...],
        mount: Mount | None = None,
    ) -> list[Frames]:
        """Draw with each slot's own settings, from `eyes` that were placed by the protocol's."""
        cameras = [_camera_of(mount, channels)] if mount else self._cameras_for(channels)
        check_pixels(len(slots), _pixels(cameras))
        if self._is_plain:
            return simulator.draw(slots, eyes, cameras)
        settings = self._settings
        eyes[:, 1] += settings.column("camera_height")[slots] - self._height
        eyes[:, 4] += np.radians(settings.column("camera_tilt")[slots]) - self._tilt
        if settings.drawn.keys() & {"hfov", "depth_hfov"}:
            all_frames = self._draw_by_lens(simulator, slots, eyes, cameras)
        else:
            all_frames = simulator.draw(slots, eyes, cameras)
        for frames in all_frames:
            if self._adjusts_colors and frames.rgb is not None:
                adjust_colors(frames.rgb, *(settings.column(name)[slots] for name in COLOR_SETTINGS))
        return all_frames

    def _draw_by_lens(
        self, simulator: Simulator, slots: np.ndarray, eyes: np.ndarray, cameras: list[Camera]
    ) -> list[Frames]:
        """A renderer takes one field of view for all the views of a camera, so each that occurs is a call."""
        all_frames = [empty_frames(camera, len(slots)) for camera in cameras]
        for camera, frames in zip(cameras, all_frames):
            has_own = camera.depth and self.protocol.uses(("depth_hfov",))
            hfovs = self._settings.column("depth_hfov" if has_own else "hfov")[slots]
            for hfov in set(hfovs.tolist()):
                rows = np.flatnonzero(hfovs == hfov)
                (part,) = simulator.draw(slots[rows], eyes[rows], [dataclasses.replace(camera, hfov=hfov)])
                for whole, images in zip(frames, part):
                    if whole is not None:
                        whole[rows] = images
        return all_frames

    def _add_noise(self, images: Images, slots: np.ndarray, views: Sequence[object]) -> None:
        """Change images of shape (slots, views, H, W, C) in place."""
        if not self.noise:
            return
        for channel in self.noise.channels.keys() & images.keys():
            for (row, slot), (column, view) in itertools.product(enumerate(slots.tolist()), enumerate(views)):
                image = images[channel][row, column]
                image[:] = self.noise.on_image(image, channel, slot, view)

    def _cameras_for(self, channels: tuple[str, ...]) -> list[Camera]:
        """Channels with the same optics share a camera, and so one pass over the scene."""
        if channels not in self._cameras:
            self._cameras[channels] = []
            # Two fields of view that are equal in the protocol may be drawn apart.
            is_apart = self._settings.drawn.keys() & {"hfov", "depth_hfov"} and self.protocol.uses(("depth_hfov",))
            lenses = {name: (self.optics(name), bool(is_apart) and name == "depth") for name in channels}
            for optics, apart in dict.fromkeys(lenses.values()):
                rgb, depth, semantic = (lenses.get(name) == (optics, apart) for name in CHANNELS)
                self._cameras[channels].append(Camera(*optics, rgb, depth, semantic))
        return self._cameras[channels]


def _pixels(cameras: list[Camera]) -> int:
    return sum(camera.height * camera.width for camera in cameras)


def _camera_of(mount: Mount, channels: tuple[str, ...]) -> Camera:
    hfov = math.degrees(2 * math.atan2(mount.width / 2, mount.fx))
    rgb, depth, semantic = (channel in channels for channel in CHANNELS)
    shift = mount.cx - mount.width / 2, mount.cy - mount.height / 2
    return Camera(mount.height, mount.width, hfov, rgb, depth, semantic, mount.fy / mount.fx, shift, mount.roll)


@kernel
def _place_eyes(
    agents: np.ndarray, slots: np.ndarray, turns: np.ndarray, height: float, tilt: float, eyes: np.ndarray
) -> None:
    for row in range(len(eyes)):
        agent = agents[slots[row // len(turns)]]
        eyes[row, 0], eyes[row, 1], eyes[row, 2] = agent.position[0], agent.position[1] + height, agent.position[2]
        eyes[row, 3], eyes[row, 4] = agent.yaw + turns[row % len(turns)], agent.tilt + tilt


@kernel
def _limit_depth(
    share: int, shares: int, metres: np.ndarray, target: np.ndarray, nearest: float, farthest: float, normalize: bool
) -> None:
    low, high = np.float32(nearest), np.float32(farthest)
    offset, span = (low, high - low) if normalize else (np.float32(0), np.float32(1))
    first, last = len(metres) * share // shares, len(metres) * (share + 1) // shares
    # Explicit lanes, because LLVM will not vectorise a loop whose target may be its source.
    whole_groups = first + (last - first) // LANES * LANES
    for index in range(first, whole_groups, LANES):
        store(pointer_to(target), index, (clamp(load(pointer_to(metres), index), low, high) - offset) / span)
    for index in range(whole_groups, last):
        target[index] = (min(max(metres[index], low), high) - offset) / span


def panorama_turns(n_views: int) -> tuple[float, ...]:
    """Radians to the left of the agent's heading."""
    return tuple(math.tau * (view / n_views) for view in range(n_views))


def view_name(view: int, n_views: int) -> str:
    """Only a view that looks exactly forward, left, back or right has the plain word."""
    quarters, beyond = divmod(4 * min(view, n_views - view), n_views)
    word = _LEFT_HALF[2 * quarters + bool(beyond)]
    return word if 2 * view <= n_views else word.replace("Left", "Right")


def composite_shape(n_views: int, height: int, width: int) -> tuple[int, int, int]:
    columns = _columns(n_views)
    return math.ceil(n_views / columns) * (height + 2 * _BORDER + _LABEL_STRIP), columns * (width + 2 * _BORDER), 3


def composite(images: np.ndarray) -> np.ndarray:
    """The views row by row, each under its direction and its angle to the left."""
    n_views, height, width, _ = images.shape
    sheet = Image.new("RGB", composite_shape(n_views, height, width)[1::-1])
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(max(6, min(_FONT_SIZE, width // 9)))
    for view, image in enumerate(images):
        row, column = divmod(view, _columns(n_views))
        left, top = column * (width + 2 * _BORDER) + _BORDER, row * (height + 2 * _BORDER + _LABEL_STRIP) + _BORDER
        label = f"{view_name(view, n_views)} ({360 * view / n_views:.4g}°)"
        pen.text((left + width / 2, top + _LABEL_STRIP / 2), label, _LABEL_COLOR, font, anchor="mm")
        sheet.paste(Image.fromarray(image), (left, top + _LABEL_STRIP))
    return np.array(sheet)


def _columns(n_views: int) -> int:
    return min(n_views, 2) if n_views <= 4 else 4 if n_views <= 12 else 6
