"""Run by Habitat's Python: `record_geometry.py geometry.json` notes the value of each expression that is a key there.

The values in that file are from habitat-sim 0.3.3. The tests evaluate the same expressions on the drop-in.
"""

import copy
import json
import pickle
import sys
from pathlib import Path

import habitat_sim
import magnum as mn
import numpy as np

SETUP = """
from magnum import *
from magnum import math
v, w, axis = Vector3(1, -2.5, 3), Vector3(4, 5, -6), Vector3(2, 3, 6) / 7
q, p = Quaternion.rotation(Deg(40), axis), Quaternion.rotation(Deg(-250), Vector3.y_axis())
rigid = Matrix4.from_(q.to_matrix(), v)
m = rigid @ Matrix4.scaling(Vector3(1, 2, 3))
plane = Matrix3.translation(v.xy) @ Matrix3.rotation(Deg(30))
wide = Matrix3x2(((1, 2), (3, 4), (5, 6)))
box, other = Range3D(((0, 1, 2), (3, 5, 7))), Range3D(((1, 0, 3), (9, 2, 4)))
rectangle = Range2Di((1, 2), (4, 7))
color, whole = Color4(0.2, 0.6, 0.4, 0.8), Vector3i(7, -8, 9)
obb = geo.OBB(v, Vector3(2, 4, 6), q)
"""


def numbers(value):
    kind = type(value).__name__
    if kind.startswith("Range"):
        return numbers([value.min, value.max])
    if kind.startswith("Quaternion"):
        return numbers(value.xyzw)
    if hasattr(value, "__len__"):
        return [number for index in range(len(value)) for number in numbers(value[index])]
    return [float(f"{float(value):.7g}")]


def evaluate(expression):
    """Return the name of the value's type, or of the error's, and then the value's numbers."""
    names = {"geo": habitat_sim.geo, "mn": mn, "np": np, "copy": copy, "pickle": pickle}
    exec(SETUP, names)
    *statements, last = expression.split("; ")
    try:
        exec("\n".join(statements), names)
        value = eval(last, names)
    except Exception as error:
        return [type(error).__name__]
    return [type(value).__name__, *numbers(value)]


if __name__ == "__main__":
    path = Path(sys.argv[1])
    lines = [f"{json.dumps(one)}: {json.dumps(evaluate(one))}" for one in json.loads(path.read_text())]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
