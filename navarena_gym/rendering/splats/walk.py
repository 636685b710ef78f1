"""Blends a scene's splats into a tile, in exact order of depth, without touching most of those that are hidden.

Boxes are opened nearest first, and their splats wait. Those nearer than every unopened box can no longer be overtaken,
so from time to time they are sorted and blended. A box is dropped once all pixels that it could touch are finished.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, subroutine
from navarena_gym.kernels.memory import Pointer, advance, gather_fours, load, scratch, store
from navarena_gym.kernels.simd import LANES, first_lane, float_bits, lane, lane_numbers, minimum, true_lanes
from navarena_gym.rendering.meshes.vectors import Vector
from navarena_gym.rendering.splats.canvas import Canvas, Patches, is_unfinished
from navarena_gym.rendering.splats.layout import NODE_COUNTS, NODE_LINKS, NODE_WORDS, RECORD_WORDS, Cloud
from navarena_gym.rendering.splats.ordering import NUMBER_MASK, make_entry, pop, push, sort_splats
from navarena_gym.rendering.splats.painting import paint_splats
from navarena_gym.rendering.splats.projection import View, depth_of, project_boxes
from navarena_gym.rendering.splats.rules import NEAREST_CENTRE

BOX_WORDS = 6  # A link, a count and a rectangle of patches.

# Blending more often culls sooner, and sorts less efficiently.
_BATCH = 512
_BEYOND_ALL = (1 << 63) - 1


class Queues(NamedTuple):
    """Room for every box and every splat of a scene, of which a walk touches little."""

    heap: Pointer  # Unopened boxes: entries whose numbers are places in `boxes`.
    boxes: Pointer
    waiting: Pointer  # Entries of splats; these two need one spare place each.
    ready: Pointer


@subroutine
def blend_cloud(canvas: Canvas, view: View, cloud: Cloud, queues: Queues) -> None:
    unopened, met = _open_node(canvas, view, cloud, queues, as_index(0), as_index(0), as_index(0))
    waiting, due = as_index(0), _BATCH
    while unopened or waiting:
        if waiting >= due or not unopened:
            frontier = queues.heap[0] & ~NUMBER_MASK if unopened else _BEYOND_ALL
            ready = _take_ready(queues, waiting, frontier)
            waiting -= ready
            sort_splats(queues.ready, ready, advance(queues.waiting, waiting), cloud.ranks)
            paint_splats(canvas, view, cloud, queues.ready, ready)
            due = waiting + max(_BATCH, waiting // 2)
            continue
        box = advance(queues.boxes, BOX_WORDS * (pop(queues.heap, unopened) & NUMBER_MASK))
        unopened -= 1
        if is_unfinished(canvas, Patches(as_index(box[2]), as_index(box[3]), as_index(box[4]), as_index(box[5]))):
            if box[1]:
                waiting = _open_leaf(view, cloud, queues, as_index(box[0]), as_index(box[1]), waiting)
            else:
                unopened, met = _open_node(canvas, view, cloud, queues, as_index(box[0]), unopened, met)


@subroutine
def _open_node(
    canvas: Canvas, view: View, cloud: Cloud, queues: Queues, node: int, unopened: int, met: int
) -> tuple[int, int]:
    depths, patches, touching = project_boxes(canvas, view, advance(cloud.nodes, node * NODE_WORDS))
    links = load(cloud.links, node * NODE_WORDS + NODE_LINKS)
    counts = load(cloud.links, node * NODE_WORDS + NODE_COUNTS)
    touching &= true_lanes((links | counts) != 0)
    words = links, counts, patches.left, patches.right, patches.top, patches.bottom
    while touching:
        child = first_lane(touching)
        touching &= touching - 1
        for word in range(BOX_WORDS):
            queues.boxes[met * BOX_WORDS + word] = lane(words[word], child)
        push(queues.heap, unopened, make_entry(lane(float_bits(depths), child), met))
        unopened, met = unopened + 1, met + 1
    return unopened, met


@inlined
def _open_leaf(view: View, cloud: Cloud, queues: Queues, first: int, count: int, waiting: int) -> int:
    numbers, end = scratch(LANES, np.int32), first + count
    for start in range(first, end, LANES):
        store(numbers, 0, minimum(lane_numbers() + start, end - 1))
        x, y, z, _ = gather_fours(cloud.records, numbers, RECORD_WORDS)
        depths = depth_of(view, Vector(x, y, z))
        drawn = true_lanes((depths > NEAREST_CENTRE) & (lane_numbers() + start < end))
        for index in range(LANES):
            queues.waiting[waiting] = make_entry(lane(float_bits(depths), index), start + index)
            waiting += drawn >> index & 1
    return waiting


@inlined
def _take_ready(queues: Queues, waiting: int, frontier: int) -> int:
    """Move the splats before the frontier from `waiting` to `ready`, and count them."""
    ready = 0
    for index in range(waiting):
        entry = queues.waiting[index]
        queues.ready[ready] = queues.waiting[index - ready] = entry
        ready += entry < frontier
    return ready
