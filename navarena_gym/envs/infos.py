"""A batch of infos in Gymnasium's form: an array for each key, and under `_key` the mask of those that have it.

Gymnasium's own merging goes an environment at a time, and costs more than the step.
"""

from collections import defaultdict
from typing import Any

import numpy as np

Info = dict[str, Any]


def with_masks(columns: dict[str, np.ndarray], present: np.ndarray | None = None) -> Info:
    """From whole columns, which it takes over. Rows that are not `present` are blanked."""
    info = {}
    mask = np.ones(len(next(iter(columns.values()))), bool) if present is None else present
    for key, column in columns.items():
        if present is not None:
            column[~present] = None if column.dtype == object else 0
        info[key], info[f"_{key}"] = column, mask.copy()
    return info


def gather(infos: dict[int, Info], count: int) -> Info:
    """From the infos of some of `count` slots."""
    by_key: dict[str, dict[int, Any]] = defaultdict(dict)
    for slot, info in infos.items():
        for key, value in info.items():
            by_key[key][slot] = value
    batch: Info = {}
    for key, values in by_key.items():
        kinds, slots = set(map(type, values.values())), list(values)
        if kinds == {dict}:
            batch[key] = gather(values, count)
        else:
            is_number = len(kinds) == 1 and kinds <= {bool, int, float}
            batch[key] = column = np.zeros(count, kinds.pop()) if is_number else np.empty(count, object)
            for slot, value in values.items():
                column[slot] = value
        batch[f"_{key}"] = mask = np.zeros(count, bool)
        mask[slots] = True
    return batch


def fill_rows(columns: dict[str, np.ndarray], rows: dict[int, Info]) -> None:
    """Write the values of some slots, given in `rows`, into `columns` that already have their keys."""
    for slot, row in rows.items():
        for key, value in row.items():
            columns[key][slot] = value


def as_number_array(value: Any) -> np.ndarray:
    """Return a value of `numeric_info` as an array, with floats of 32 bits, which every tensor library takes."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == float else array
