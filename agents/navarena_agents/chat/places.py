"""Places to walk to, found in the depth pictures of a panorama and marked on its colour pictures.

Each heading that whole turns can face is a corridor as wide as the body. The ground is followed along it, up and down
steps, until something stands in the way. What the camera cannot see counts as free, for that is how stairs down look.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from navarena_agents.depth import DepthCamera, points_in
from navarena_gym import Protocol
from navarena_gym.benchmark import EpisodeBrief
from navarena_gym.envs.cameras import composite

_CELL, _CELLS = 0.125, 40  # Metres along a corridor.
_HEIGHTS = np.arange(-2.5, 4, 0.05)  # Above the feet.
_DEPTH_COLUMNS = 80  # More pixels of a view than this would fall in the same cells.
_STAIR_SLOPE = 0.9
_DROP = 0.3  # Metres below the feet at which something that is seen is not on their floor.
_FAR, _NEAR = 2.25, 0.75  # Metres to the two kinds of place.
_FAR_SPREAD, _NEAR_SPREAD, _APART = 40, 55, 0.45  # The least degrees within each kind, and metres between any two.
_VIEW_SIDE, _DISC_RADIUS = 336, 13


class Place(NamedTuple):
    """So many `turns` to the left, or to the right if negative, and then `steps` forward, to ground `rise` m higher."""

    turns: int
    steps: int
    rise: float

    @property
    def actions(self) -> list[str]:
        return ["left" if self.turns > 0 else "right"] * abs(self.turns) + ["forward"] * self.steps


def look_for_places(episode: EpisodeBrief) -> tuple[list[Place], np.ndarray]:
    """Return the places around the agent, from straight ahead round to the left, and a picture that numbers them."""
    protocol = episode.protocol
    views = episode.observe_panorama(4 * math.ceil(90 / min(protocol.hfov, protocol.depth_hfov or 180)))
    half = int(180 / protocol.turn_angle)
    turns = np.arange(-half + (2 * half * protocol.turn_angle == 360), half + 1)
    turns = turns[turns % max(1, int(10 / protocol.turn_angle)) == 0]
    seen = _corridors(_points(views, protocol), np.radians(turns * protocol.turn_angle), protocol.body_radius)
    places = _choose(turns, *_follow_ground(seen, protocol), protocol)
    places.sort(key=lambda place: (place.turns * protocol.turn_angle % 360, place.steps))
    return places, _marked(views, places, protocol)


def _points(views: list[dict[str, Any]], protocol: Protocol) -> np.ndarray:
    """Three rows: ahead of the feet, to their left and above them."""
    camera, clouds = DepthCamera.of(protocol), []
    for view in views:
        stride = max(1, view["depth"].shape[1] // _DEPTH_COLUMNS)
        depth = view["depth"][stride // 2 :: stride, stride // 2 :: stride].copy()
        metres = camera.metres(depth)
        is_read = (metres > camera.nearest + 1e-3) & (metres < camera.farthest - 1e-3)
        # A hole in a scan reads as a wall does that is nearer than the sensor's range, but seldom fills a column.
        is_read |= (metres <= camera.nearest + 1e-3).mean(axis=0) > (0.5 if camera.nearest else 1)
        ahead, left, up = points_in(camera, depth, math.radians(protocol.camera_tilt))[:, is_read]
        sine, cosine = math.sin(math.radians(view["heading_deg"])), math.cos(math.radians(view["heading_deg"]))
        clouds.append([ahead * cosine - left * sine, ahead * sine + left * cosine, up])
    return np.concatenate(clouds, axis=1)


def _corridors(points: np.ndarray, headings: np.ndarray, half_width: float) -> np.ndarray:
    """Whether anything is seen at each heading, each cell along it and each height."""
    ahead, left, up = points[:, (points[2] > _HEIGHTS[0]) & (points[2] < _HEIGHTS[-1])]
    levels = np.digitize(up, _HEIGHTS, right=True)
    seen = np.zeros((len(headings), _CELLS, len(_HEIGHTS)), bool)
    for corridor, heading in zip(seen, headings.tolist()):
        sine, cosine = math.sin(heading), math.cos(heading)
        cells = (ahead * cosine + left * sine) / _CELL
        inside = (np.abs(left * cosine - ahead * sine) < half_width) & (cells > 0) & (cells < _CELLS)
        corridor[cells[inside].astype(int), levels[inside]] = True
    return seen


def _follow_ground(seen: np.ndarray, protocol: Protocol) -> tuple[np.ndarray, np.ndarray]:
    """Return the free metres along each corridor, and the ground's height in each of its cells."""
    count, climb = len(seen), protocol.max_climb + 0.08
    ground, unseen, free_cells = np.zeros(count), np.zeros(count), np.full(count, _CELLS)
    grounds, first_seen = np.zeros((count, _CELLS)), np.full(count, _CELLS - 1)
    for cell in range(_CELLS):
        here, reach = seen[:, cell], (climb + _STAIR_SLOPE * unseen)[:, None]
        above = _HEIGHTS - ground[:, None]
        lowest = np.where(here & (above > -reach), _HEIGHTS, np.inf).min(axis=1)
        # After an unseen stretch the ground may be as far off as stairs could have taken it.
        base = np.where((unseen > 0) & (lowest <= ground + reach[:, 0]), np.maximum(lowest - climb / 2, ground), ground)
        top = np.where(here & (above > -reach) & (base[:, None] + climb >= _HEIGHTS), _HEIGHTS, -np.inf).max(axis=1)
        has_ground = np.isfinite(top)
        ground, unseen = np.where(has_ground, top, ground), np.where(has_ground, 0, np.minimum(unseen + _CELL, 0.75))
        above = _HEIGHTS - ground[:, None]
        is_blocked = (here & (above > 0.01) & (above < protocol.body_height - 0.1)).any(axis=1)
        free_cells[is_blocked] = np.minimum(free_cells[is_blocked], cell)
        first_seen[has_ground] = np.minimum(first_seen[has_ground], cell)
        grounds[:, cell] = ground

    # The camera does not see the floor nearby. Raised ground beyond that is a bed or a table, unless it goes on rising
    # as stairs do, or the ground falls away on another side, so that it may be their landing.
    rows, later = np.arange(count), np.minimum(first_seen + 5, _CELLS - 1)
    first, is_open = grounds[rows, first_seen], first_seen < free_cells
    rises = (grounds[rows, later] > first + 0.12) & (later < free_cells)
    up_to_first_sight = np.arange(_CELLS) <= np.minimum(first_seen, free_cells)[:, None]
    if not seen[up_to_first_sight][:, _HEIGHTS < -_DROP].any():
        free_cells[is_open & (first > climb) & ~rises] = 0
    return free_cells * _CELL - protocol.body_radius, grounds


def _choose(turns: np.ndarray, free: np.ndarray, grounds: np.ndarray, protocol: Protocol) -> list[Place]:
    """Far places down the longest corridors, which lead through doors, and then near ones to line up and arrive by."""
    places, spots, degrees = [], list[complex](), turns * protocol.turn_angle
    apart = np.abs((degrees[:, None] - degrees + 180) % 360 - 180)
    # Of equally long corridors, the middle one has the most room.
    order = np.argsort(-(free + 0.05 * (apart < 25) @ free), kind="stable").tolist()
    for farthest, spread in ((_FAR, _FAR_SPREAD), (_NEAR, _NEAR_SPREAD)):
        taken: list[int] = []
        for row in order:
            steps = int(min(free[row], max(farthest, protocol.step_size)) / protocol.step_size + 1e-6)
            metres = steps * protocol.step_size
            spot = metres * np.exp(1j * math.radians(degrees[row]))
            is_apart = (apart[row, taken] >= spread).all() and all(abs(spot - other) >= _APART for other in spots)
            if steps > 0 and is_apart and (farthest == _NEAR or metres > _NEAR):
                places.append(Place(int(turns[row]), steps, grounds[row, min(int(metres / _CELL), _CELLS - 1)]))
                taken.append(row)
                spots.append(spot)
    return places


def _marked(views: list[dict[str, Any]], places: list[Place], protocol: Protocol) -> np.ndarray:
    scale = _VIEW_SIDE / max(protocol.rgb_size)
    height, width = (max(round(side * scale), 1) for side in protocol.rgb_size)
    images = [Image.fromarray(view["rgb"]).resize((width, height), Image.Resampling.BILINEAR) for view in views]
    focal, tilt = width / 2 / math.tan(math.radians(protocol.hfov) / 2), math.radians(protocol.camera_tilt)
    font, radius, drawn = ImageFont.load_default(17), _DISC_RADIUS, list[tuple[int, float, float]]()
    for number, place in sorted(enumerate(places, 1), key=lambda numbered: numbered[1].steps):
        share = place.turns * protocol.turn_angle / 360 * len(views)
        view, angle = round(share) % len(views), math.tau * (share - round(share)) / len(views)
        metres, up = place.steps * protocol.step_size, place.rise - protocol.camera_height
        ahead, left = metres * math.cos(angle), metres * math.sin(angle)
        reach = max(ahead * math.cos(tilt) + up * math.sin(tilt), 0.01)
        x = float(np.clip(width / 2 - focal * left / reach, radius, width - radius))
        y = height / 2 - focal * (up * math.cos(tilt) - ahead * math.sin(tilt)) / reach
        y = float(np.clip(y, radius, height - radius))
        while any(view == other and math.dist((x, y), centre) < 2 * radius for other, *centre in drawn):
            y -= 2  # Discs that are pushed in from beyond the edge would hide each other.
        drawn.append((view, x, y))
        pen = ImageDraw.Draw(images[view])
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), "yellow", "black", 2)
        pen.text((x, y), str(number), "black", font, anchor="mm")
    return composite(np.array(images))
