"""Draws episodes in any scene: starts, goals, routes and instructions.

A sampler is a function of a `Site` and a `PortableRandom`. It proposes routes, `RouteConstraints` chooses one, and it
returns the fields of an `Episode`. The built-in splits are pinned, so the order in which a sampler draws its random
numbers must not change.
"""
