"""Magnum's mathematics. As there, values are `float32` unless a type's name ends in `d`, `i` or `ui`."""
