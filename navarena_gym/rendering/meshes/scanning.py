"""Measures ranges along level beams that go round a point, as a planar lidar does.

The beams share a plane, which cuts each triangle in a segment. So the tree is walked once, near to far, and each
segment shortens the beams that cross it. A box is skipped if every beam misses it or ends before it. Rough angles pick
the groups of eight beams to try, and the test of each beam is exact.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel, subroutine
from navarena_gym.kernels.memory import Pointer, advance, load, pointer_to, scratch, store
from navarena_gym.kernels.simd import (
    LANES,
    absolute,
    clamp,
    first_lane,
    lane,
    maximum,
    minimum,
    select,
    square_root,
    true_lanes,
)
from navarena_gym.kernels.threads import get_num_threads, run_shares
from navarena_gym.rendering.meshes.layout import (
    LEAF_SIZE_BITS,
    MAX_TREE_DEPTH,
    NO_CHILD,
    NODE_HALF_SIZES,
    NODE_LINKS,
    NODE_WORDS,
    PACKET_WORDS,
    Scene,
    open_scene,
)
from navarena_gym.rendering.meshes.vectors import load_vector

_SCANS_WORTH_A_THREAD = 8
_STACK_SIZE = MAX_TREE_DEPTH * LANES
_BOX_SLACK = 1e-3  # Metres, which outweigh the rounding of a box's centre and size.
_SEGMENT_SLACK = 1e-5  # Metres, so that no beam slips between two segments that should meet.
_ANGLE_SLACK = 0.005  # Radians, which outweigh the error of `_rough_angle`.

# An offset from the eye, along -Z and along -X. Its angle is then a yaw.
_Offset = tuple[float, float]


class _Fan(NamedTuple):
    """The beams of one scan. Those that fill up the last group point along NaN."""

    x: float
    y: float
    z: float
    yaw: float
    beams: int
    north: Pointer  # How far a metre of each beam goes along -Z.
    west: Pointer
    ranges: Pointer


def scan(meshes: np.ndarray, eyes: np.ndarray, beams: int, reach: float) -> np.ndarray:
    """Return the (N, beams) `float32` metres from N points to the nearest triangles, whichever way those face.

    Args:
        meshes: (N,) addresses of buffers from `prepare_mesh`. The caller keeps the buffers alive.
        eyes: (N, 4): x, y, z, and the yaw of the first beam. The others follow it to the left at equal angles.
        beams: Their number.
        reach: What a beam reads that hits nothing nearer.
    """
    turns = _turns(beams)
    ranges = np.full((len(eyes), turns.shape[1]), reach, np.float32)
    shares = max(min(len(eyes) // _SCANS_WORTH_A_THREAD, get_num_threads()), 1)
    run_shares(_scan_all, shares, meshes, eyes, beams, turns, np.empty((shares, *turns.shape), np.float32), ranges)
    return ranges[:, :beams]


@functools.lru_cache(maxsize=8)
def _turns(beams: int) -> np.ndarray:
    angles = np.append(np.arange(beams) * (math.tau / beams), [np.nan] * (-beams % LANES))
    return np.array([np.cos(angles), np.sin(angles)])


@kernel
def _scan_all(
    share: int,
    shares: int,
    meshes: np.ndarray,
    eyes: np.ndarray,
    beams: int,
    turns: np.ndarray,
    directions: np.ndarray,
    ranges: np.ndarray,
) -> None:
    """`directions` has room for those of each share's beams."""
    padded = turns.shape[1]
    north = advance(pointer_to(directions), 2 * padded * share)
    west = advance(north, padded)
    for row in range(share, len(eyes), shares):
        yaw = eyes[row, 3] % math.tau
        sine, cosine = math.sin(yaw), math.cos(yaw)
        for beam in range(padded):
            north[beam] = cosine * turns[0, beam] - sine * turns[1, beam]
            west[beam] = sine * turns[0, beam] + cosine * turns[1, beam]
        own = advance(pointer_to(ranges), row * padded)
        fan = _Fan(eyes[row, 0], eyes[row, 1], eyes[row, 2], yaw, beams, north, west, own)
        _walk(fan, open_scene(meshes[row]), own[0])


@subroutine
def _walk(fan: _Fan, scene: Scene, reach: float) -> None:
    # The boxes still to visit, each as its place among the nodes' words, and its distance.
    boxes, gaps = scratch(_STACK_SIZE, np.int64), scratch(_STACK_SIZE, np.float32)
    size, link = 0, 0
    while True:
        if link >= 0:
            size = _push_children(fan, scene, link * NODE_WORDS, reach, boxes, gaps, size)
        else:
            first, count = ~link >> LEAF_SIZE_BITS, ~link & ((1 << LEAF_SIZE_BITS) - 1)
            for packet in range(first, first + count):
                _cut_packet(fan, advance(scene.packets, packet * PACKET_WORDS))
        size -= 1
        while size >= 0 and not _is_reached(fan, advance(scene.nodes, boxes[size])):
            size -= 1
        if size < 0:
            return
        link = scene.links[boxes[size] + NODE_LINKS]


@inlined
def _push_children(fan: _Fan, scene: Scene, start: int, reach: float, boxes: Pointer, gaps: Pointer, size: int) -> int:
    """Stack those of a node's children that the plane cuts within `reach`, the nearest on top."""
    centres, halves = load_vector(scene.nodes, start), load_vector(scene.nodes, start + NODE_HALF_SIZES)
    across = maximum(absolute(centres.x - fan.x) - halves.x - _BOX_SLACK, 0)
    along = maximum(absolute(centres.z - fan.z) - halves.z - _BOX_SLACK, 0)
    distances = square_root(across * across + along * along)
    is_cut = (absolute(centres.y - fan.y) <= halves.y + _BOX_SLACK) & (distances < reach)
    waiting, bottom = true_lanes(is_cut & (load(scene.links, start + NODE_LINKS) != NO_CHILD)), size
    while waiting:
        child = first_lane(waiting)
        waiting &= waiting - 1
        gap, place = lane(distances, child), size
        while place > bottom and gaps[place - 1] < gap:
            boxes[place], gaps[place] = boxes[place - 1], gaps[place - 1]
            place -= 1
        boxes[place], gaps[place] = start + child, gap
        size += 1
    return size


@inlined
def _is_reached(fan: _Fan, box: Pointer) -> bool:
    """Whether any beam gets into a `box` before it ends."""
    north, west = fan.z - box[2 * LANES], fan.x - box[0]
    half_north, half_west = box[NODE_HALF_SIZES + 2 * LANES] + _BOX_SLACK, box[NODE_HALF_SIZES] + _BOX_SLACK
    squared_radius, squared_distance = half_north**2 + half_west**2, north**2 + west**2
    # The tangent of half the angle that the circle round it takes up, which is more than that angle.
    half = math.sqrt(squared_radius / (squared_distance - squared_radius))
    middle = _rough_angle((north, west))
    beam, count = _groups_between(fan, middle - half, middle + half)
    for _ in range(count):
        per_north, per_west = 1 / load(fan.north, beam), 1 / load(fan.west, beam)
        one, other = (north - half_north) * per_north, (north + half_north) * per_north
        third, fourth = (west - half_west) * per_west, (west + half_west) * per_west
        enters = maximum(maximum(minimum(one, other), minimum(third, fourth)), 0)
        if true_lanes(enters <= minimum(load(fan.ranges, beam), minimum(maximum(one, other), maximum(third, fourth)))):
            return True
        beam = beam + LANES if beam + LANES < fan.beams else 0
    return False


@inlined
def _cut_packet(fan: _Fan, packet: Pointer) -> None:
    """A lane without a triangle is NaN, and so has no corner above the plane."""
    level = np.float32(fan.y)
    first, second = true_lanes(load(packet, LANES) > level), true_lanes(load(packet, 4 * LANES) > level)
    third = true_lanes(load(packet, 7 * LANES) > level)
    waiting = (first ^ second) | (first ^ third)
    while waiting:
        index = first_lane(waiting)
        waiting &= waiting - 1
        # One corner is alone on its side of the plane, and its two edges cross it.
        lone = 2 if not (first ^ second) >> index & 1 else 1 if not (first ^ third) >> index & 1 else 0
        corner = advance(packet, index + 3 * LANES * lone)
        one = _crossing(fan, level, corner, advance(packet, index + 3 * LANES * ((lone + 1) % 3)))
        other = _crossing(fan, level, corner, advance(packet, index + 3 * LANES * ((lone + 2) % 3)))
        _shorten_beams(fan, one, other)


@inlined
def _crossing(fan: _Fan, level: np.float32, start: Pointer, end: Pointer) -> _Offset:
    x, y, z = np.float64(start[0]), np.float64(start[LANES]), np.float64(start[2 * LANES])
    share = (level - y) / (end[LANES] - y)
    return fan.z - z - share * (end[2 * LANES] - z), fan.x - x - share * (end[0] - x)


@inlined
def _shorten_beams(fan: _Fan, one: _Offset, other: _Offset) -> None:
    area = one[0] * other[1] - one[1] * other[0]
    if area < 0:
        one, other, area = other, one, -area
    low, high = _rough_angle(one), _rough_angle(other)
    high += math.tau * (high < low - 1)  # A segment takes up at most half a turn.
    beam, count = _groups_between(fan, low, high)
    for _ in range(count):
        north, west, ranges = load(fan.north, beam), load(fan.west, beam), load(fan.ranges, beam)
        past_one, before_other = west * one[0] - north * one[1], north * other[1] - west * other[0]
        to_one, to_other = north * one[0] + west * one[1], north * other[0] + west * other[1]
        # A beam that runs along the segment gives any quotient.
        farthest = maximum(to_one, to_other)
        distances = clamp(area / (past_one + before_other), maximum(minimum(to_one, to_other), 0), farthest)
        hits = (minimum(past_one, before_other) >= -_SEGMENT_SLACK) & (farthest > 0)
        store(fan.ranges, beam, minimum(ranges, select(hits, distances, np.inf)))
        beam = beam + LANES if beam + LANES < fan.beams else 0


@inlined
def _groups_between(fan: _Fan, low: float, high: float) -> tuple[int, int]:
    """The first beam of the first group between two yaws, and the number of groups. NaN gives them all."""
    groups = (fan.beams + LANES - 1) // LANES
    if not high - low < 4:
        return 0, groups
    start = (low - _ANGLE_SLACK - fan.yaw) * (1 / math.tau)
    start -= math.floor(start)
    first = min(int(start * fan.beams), fan.beams - 1) // LANES
    last = int((start + (high - low + 2 * _ANGLE_SLACK) * (1 / math.tau)) * fan.beams)
    last += (groups * LANES - fan.beams) * (last >= fan.beams)
    return first * LANES, min(last // LANES - first + 1, groups)


@inlined
def _rough_angle(offset: _Offset) -> float:
    """Within 0.004 of `atan2`, and several times as fast."""
    north, west = abs(offset[0]), abs(offset[1])
    ratio = min(north, west) / max(north, west)
    angle = ratio * (math.pi / 4 + 0.273 * (1 - ratio))
    angle = math.pi / 2 - angle if west > north else angle
    return math.copysign(math.pi - angle if offset[0] < 0 else angle, offset[1])
