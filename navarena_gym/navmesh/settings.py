"""What a navmesh was, or is to be, baked with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BakeSettings:
    """Habitat's defaults, in the order in which a version 2 file stores them. Lengths are metres unless noted."""

    cell_size: float = 0.05
    cell_height: float = 0.2
    body_height: float = 1.5
    body_radius: float = 0.1
    climb: float = 0.2
    slope: float = 45.0  # Degrees.
    least_region: float = 20.0  # The side, in cells, of a square of the same area.
    merge_region: float = 20.0  # Likewise.
    longest_edge: float = 12.0
    edge_error: float = 1.3  # Cells.
    corners_per_polygon: float = 6.0
    detail_spacing: float = 6.0  # Cells.
    detail_error: float = 1.0  # Cell heights.
