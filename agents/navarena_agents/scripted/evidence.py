"""Sums a detector's answers in space, so that one wrong picture does not end an episode."""

import functools
import math
from typing import NamedTuple

import numpy as np

from navarena_agents.scripted.frames import Frame, resized
from navarena_agents.scripted.voxel_map import VoxelMap
from navarena_agents.scripted.voxels import LEVELS, SIDE
from navarena_gym.kernels.decorators import kernel

_LEVELS_A_VOXEL = 4
_WORTH_KEEPING = 0.2  # A voxel is kept from the first time that one of its pixels has this probability.
_LEAST_SHARE = 0.3  # Of a voxel's pixels, the rest of which may show what the goal stands on or before.
_PLAUSIBLE, _CORE, _CERTAIN = 0.6, 0.6, 0.8  # Confidences.
_UNIT_FOCAL_LENGTH = 40.0  # Mass is counted in the pixels of a picture with this focal length, 1.4° each.
# What each voxel sums over its pixels. All but the first are weighted by the probability.
_WEIGHT, _MASS, _CONFIDENCE, _PLACE = 0, 1, 2, slice(3, 6)


class Candidate(NamedTuple):
    """Something that may be the goal.

    Attributes:
        points: The row, column and level of each of its confident voxels.
        mass: How much of it has been seen, as a share of what certainty takes.
        confidence: The mean probability that the detector gave it.
        certain: Whether there is enough of both to stop at it.
        plausible: Whether it is worth a closer look, and has not had one.
    """

    points: np.ndarray
    mass: float
    confidence: float
    certain: bool
    plausible: bool


class Evidence:
    """Voxels that sum the probability of the goal, and the clusters that they form.

    Args:
        world: The map, which places each picture.
        size: The goal's usual size in metres. The larger it is, the more pixels it takes to be believed.
        exact: Whether the detector is never wrong, so that one pixel is enough.
    """

    def __init__(self, world: VoxelMap, size: float, exact: bool) -> None:
        self._world, self._exact = world, exact
        self._enough = 1e-6 if exact else min(max(120 * size, 20), 150)
        self._keys, self._sums, self._doubted = np.empty(0, np.int64), np.empty((0, 6)), np.empty(0, bool)
        self._candidates: list[Candidate] | None = []

    def add(self, frame: Frame, probabilities: np.ndarray) -> tuple[float, float] | None:
        """Add a detector's picture of `probabilities`.

        Returns:
            If it shows the goal beyond the depth camera's range, the row and column where that range ends towards it.
        """
        if not len(self._keys) and probabilities.max() < _WORTH_KEEPING:
            return None
        shape = np.minimum(probabilities.shape, frame.depth.shape).tolist()
        pixels = _pixel_numbers(frame.depth.shape, tuple(shape))
        probabilities = resized(probabilities, shape).astype(np.float32).ravel()
        weight = (_UNIT_FOCAL_LENGTH / frame.focal_length) ** 2 * frame.depth.size / len(pixels)
        voxels, depth, measured = self._world.voxels.reshape(3, -1), frame.depth.ravel(), frame.measured.ravel()
        keys = _keys_of(voxels, pixels, measured, self._world.ground)
        likely = np.flatnonzero(probabilities >= _WORTH_KEEPING)
        if len(likely) and len(new := np.setdiff1d(keys[likely][keys[likely] >= 0], self._keys)):
            places = self._keys.searchsorted(new)
            self._keys, self._doubted = np.insert(self._keys, places, new), np.insert(self._doubted, places, False)
            self._sums = np.insert(self._sums, places, 0, axis=0)
        if len(self._keys) and _accumulate(self._keys, self._sums, keys, voxels, pixels, depth, probabilities, weight):
            self._candidates = None

        sure = pixels[likely[probabilities[likely] > _CERTAIN]]
        beyond = sure[~measured[sure] & (depth[sure] > 2)]
        if len(beyond) * weight < self._enough / 12:
            return None
        row, column, _ = voxels[:, beyond[len(beyond) // 2]].tolist()
        return row, column

    def candidates(self) -> list[Candidate]:
        """Return every cluster of voxels in which the goal was seen often enough."""
        if self._candidates is None:
            sums = self._sums
            kept = np.flatnonzero(sums[:, _MASS] > (0 if self._exact else _LEAST_SHARE * sums[:, _WEIGHT] + 0.1))
            clusters = np.zeros(len(kept), int) if self._exact else _clusters(self._keys[kept])
            masses = np.bincount(clusters, sums[kept, _MASS])
            large = np.flatnonzero(masses > 0.04 * self._enough)
            self._candidates = [self._candidate(kept[clusters == cluster]) for cluster in large]
        return self._candidates

    def doubt(self, candidate: Candidate) -> None:
        """Set aside a candidate that a closer look has not confirmed. More evidence can still make it certain."""
        places = self._sums[:, _PLACE] / self._sums[:, _MASS, None]
        lowest, highest = candidate.points.min(axis=0) - (2, 2, 6), candidate.points.max(axis=0) + (2, 2, 6)
        self._doubted |= ((places >= lowest) & (places <= highest)).all(axis=1)
        self._candidates = None

    def _candidate(self, voxels: np.ndarray) -> Candidate:
        sums = self._sums[voxels]
        masses = sums[:, _MASS]
        mass, confidence = float(masses.sum() / self._enough), float(sums[:, _CONFIDENCE].sum() / masses.sum())
        core = sums[:, _CONFIDENCE] >= (min(_CORE, confidence) - 1e-6) * masses
        if not self._exact:  # The stray pixels round an outline would make the object seem nearer than it is.
            core &= masses >= 0.25 * masses[core].mean()
        doubted = masses @ self._doubted[voxels] > 0.5 * masses.sum()
        certain, plausible = mass >= 1 and confidence > _CERTAIN, mass > 0.1 and confidence > _PLAUSIBLE and not doubted
        return Candidate(sums[core, _PLACE] / masses[core, None], mass, confidence, certain, plausible)


@functools.lru_cache(maxsize=8)
def _pixel_numbers(shape: tuple[int, int], smaller: tuple[int, int]) -> np.ndarray:
    """Which pixels of a picture of `shape` those of a `smaller` one are."""
    return resized(np.arange(shape[0] * shape[1]).reshape(shape), smaller).ravel()


@kernel
def _keys_of(voxels: np.ndarray, pixels: np.ndarray, measured: np.ndarray, ground: int) -> np.ndarray:
    """A number for the voxel of each of `pixels`, or -1 if it has no depth or is the floor, which is no goal."""
    keys = np.full(len(pixels), -1)
    for place, pixel in enumerate(pixels):
        row, column, level = int(voxels[0, pixel]), int(voxels[1, pixel]), int(voxels[2, pixel])
        if measured[pixel] and abs(level - ground) > 1 and min(row, column, level) > 0:
            keys[place] = (row * SIDE + column) * LEVELS + level // _LEVELS_A_VOXEL
    return keys


@kernel
def _accumulate(
    kept: np.ndarray,
    sums: np.ndarray,
    keys: np.ndarray,
    voxels: np.ndarray,
    pixels: np.ndarray,
    depth: np.ndarray,
    probabilities: np.ndarray,
    pixel_weight: float,
) -> bool:
    """Add the pixels that fall in `kept` voxels, for or against. Returns whether there were any."""
    changed = False
    for place, pixel in enumerate(pixels):
        if not kept[0] <= keys[place] <= kept[-1]:
            continue
        voxel = np.searchsorted(kept, keys[place])
        if kept[voxel] == keys[place]:
            # A nearer view has more pixels and so more say, but not from so near that it shows only a part.
            weight = pixel_weight * min(math.pow(depth[pixel] / 1.2, 2), 1.0)
            mass, changed = weight * probabilities[place], True
            sums[voxel, _WEIGHT] += weight
            sums[voxel, _MASS] += mass
            sums[voxel, _CONFIDENCE] += mass * probabilities[place]
            for axis in range(3):
                sums[voxel, 3 + axis] += mass * voxels[axis, pixel]
    return changed


@kernel
def _clusters(keys: np.ndarray) -> np.ndarray:
    """Number the groups of voxels that touch, given their sorted `keys`."""
    clusters, stack, count = np.full(len(keys), -1), np.empty(len(keys), np.int64), 0
    for seed in range(len(keys)):
        if clusters[seed] >= 0:
            continue
        clusters[seed], stack[0], size = count, seed, 1
        while size:
            key, size = keys[stack[size - 1]], size - 1
            for neighbour in range(9):
                middle = key + ((neighbour // 3 - 1) * SIDE + neighbour % 3 - 1) * LEVELS
                other = np.searchsorted(keys, middle - 1)
                while other < len(keys) and keys[other] <= middle + 1:
                    if clusters[other] < 0:
                        clusters[other], stack[size], size = count, other, size + 1
                    other += 1
        count += 1
    return clusters
