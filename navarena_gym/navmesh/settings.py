"""What a navmesh was, or is to be, baked with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BakeSettings:
    """How a navmesh is baked. The defaults are Habitat's, in the order in which a version 2 file stores them.

    Args:
        cell_size: The side of a voxel seen from above, in metres.
        cell_height: The height of a voxel, in metres.
        body_height: The headroom that the body needs, in metres.
        body_radius: The distance that its centre keeps from obstacles, in metres.
        climb: The highest step that it can take, in metres.
        slope: The steepest floor that it can stand on, in degrees.
        least_region: A lone patch of floor is dropped if it is smaller than a square with this many cells a side.
        merge_region: A region that is smaller than such a square is merged into a neighbour.
        longest_edge: The longest edge of an outline, in metres.
        edge_error: How far an outline may stray from the voxels, in cells.
        corners_per_polygon: The most corners that a polygon has.
        detail_spacing: The distance between samples of the floor's height, in cells.
        detail_error: How far the surface may stray from those samples, in cell heights.
    """

    cell_size: float = 0.05
    cell_height: float = 0.2
    body_height: float = 1.5
    body_radius: float = 0.1
    climb: float = 0.2
    slope: float = 45.0
    least_region: float = 20.0
    merge_region: float = 20.0
    longest_edge: float = 12.0
    edge_error: float = 1.3
    corners_per_polygon: float = 6.0
    detail_spacing: float = 6.0
    detail_error: float = 1.0
