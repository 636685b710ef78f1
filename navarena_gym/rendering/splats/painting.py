"""Projects, colours and blends splats that are already in order."""

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, subroutine
from navarena_gym.kernels.memory import Pointer, advance, gather_fours, scratch, store
from navarena_gym.kernels.simd import LANES, first_lane, maximum, multiply_add, square_root
from navarena_gym.rendering.meshes.vectors import Vector, dot, store_vector
from navarena_gym.rendering.splats.canvas import Canvas, Ellipse, Patches, blend
from navarena_gym.rendering.splats.layout import Cloud
from navarena_gym.rendering.splats.ordering import NUMBER_MASK
from navarena_gym.rendering.splats.projection import Gaussians, View, gather_gaussians, project_gaussians
from navarena_gym.scenes.splats.cloud import harmonic_basis

_basis = inlined(harmonic_basis)
_ELLIPSE_WORDS, _PATCHES_WORDS, _COLOR_WORDS = (LANES * len(kind._fields) for kind in (Ellipse, Patches, Vector))


@subroutine
def paint_splats(canvas: Canvas, view: View, cloud: Cloud, entries: Pointer, count: int) -> None:
    numbers, colors = scratch(LANES, np.int32), scratch(_COLOR_WORDS, np.float32)
    shapes, bounds = scratch(_ELLIPSE_WORDS, np.float32), scratch(_PATCHES_WORDS, np.int32)
    for start in range(0, count, LANES):
        for index in range(LANES):
            numbers[index] = entries[min(start + index, count - 1)] & NUMBER_MASK
        gaussians = gather_gaussians(view, cloud.records, numbers)
        ellipses, patches, touching = project_gaussians(canvas, view, gaussians)
        touching &= (1 << min(count - start, LANES)) - 1
        for field in range(len(ellipses)):
            store(shapes, field * LANES, ellipses[field])
        for field in range(len(patches)):
            store(bounds, field * LANES, patches[field])
        if touching and canvas.colored:
            store_vector(colors, as_index(0), _colors_seen(cloud, numbers, gaussians))
        while touching:
            index = first_lane(touching)
            touching &= touching - 1
            color = colors[index], colors[index + LANES], colors[index + 2 * LANES]
            blend(canvas, _patches_at(bounds, index), _ellipse_at(shapes, index), color, numbers[index])


@inlined
def _patches_at(bounds: Pointer, index: int) -> Patches:
    words = advance(bounds, index)
    return Patches(as_index(words[0]), as_index(words[LANES]), as_index(words[2 * LANES]), as_index(words[3 * LANES]))


@inlined
def _ellipse_at(shapes: Pointer, index: int) -> Ellipse:
    words = advance(shapes, index)
    return Ellipse(words[0], words[LANES], words[2 * LANES], words[3 * LANES], words[4 * LANES], words[5 * LANES])


@inlined
def _colors_seen(cloud: Cloud, numbers: Pointer, gaussians: Gaussians) -> Vector:
    red, green, blue = gaussians.color
    if cloud.coefficients:
        offset = gaussians.offset
        inverse_distance = 1.0 / square_root(dot(offset, offset))
        weights = _basis(offset.x * inverse_distance, offset.y * inverse_distance, offset.z * inverse_distance)
        for index in range(cloud.coefficients):
            terms = gather_fours(advance(cloud.harmonics, 3 * index), numbers, 3 * cloud.coefficients)
            red = multiply_add(weights[index], terms[0], red)
            green = multiply_add(weights[index], terms[1], green)
            blue = multiply_add(weights[index], terms[2], blue)
    return Vector(maximum(red, 0.0), maximum(green, 0.0), maximum(blue, 0.0))
