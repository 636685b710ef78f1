"""Where in a room a wide body can stand, as one bit for each point of a grid.

A set of points is a Python integer, so that a step of a flood fill is a few shifts.
"""

import math

from navarena_gym.scenes.houses.model import TOUCHING, Rectangle, Room

HALF_AISLE = 0.4
_POINTS_PER_METRE = 10


class FloorGrid:
    def __init__(self, room: Room) -> None:
        self._min_x, self._min_z = room.area.min_x, room.area.min_z
        self._columns, self._rows = (round(length * _POINTS_PER_METRE) + 1 for length in room.area.size)
        self._first_column = sum(1 << row * self._columns for row in range(self._rows))
        # The outermost points are never free, so a shift cannot wrap from one row into the next.
        self.empty_room = self.within(room.interior.grown(-HALF_AISLE))

    def within(self, area: Rectangle, margin: float = 0.0) -> int:
        """The points no further than `margin` from an area, along either axis."""
        margin += TOUCHING
        left = max(0, math.ceil((area.min_x - margin - self._min_x) * _POINTS_PER_METRE))
        right = min(self._columns, math.floor((area.max_x + margin - self._min_x) * _POINTS_PER_METRE) + 1)
        first = max(0, math.ceil((area.min_z - margin - self._min_z) * _POINTS_PER_METRE))
        last = min(self._rows, math.floor((area.max_z + margin - self._min_z) * _POINTS_PER_METRE) + 1)
        if left >= right or first >= last:
            return 0
        column = self._first_column >> (self._rows - (last - first)) * self._columns << first * self._columns
        return (column << right) - (column << left)

    def blocked_by(self, obstacle: Rectangle) -> int:
        return self.within(obstacle, HALF_AISLE - 2 * TOUCHING)

    def flood(self, start: int, free: int) -> int:
        """The free points that are joined to the first free point of `start`."""
        start &= free
        reached, before = start & -start, 0
        leaps = []  # Each doubles the last, so that a corridor is crossed in a few of them.
        for stride in (1, self._columns):
            takeoffs = free & free >> stride
            while takeoffs:
                leaps.append((stride, takeoffs))
                takeoffs, stride = takeoffs & takeoffs >> stride, 2 * stride
        while reached != before and reached != free:
            before = reached
            for stride, takeoffs in leaps:
                reached |= (reached & takeoffs) << stride | (reached >> stride) & takeoffs
        return reached
