"""The walkable surface: its file format, and the queries that move agents on it.

A navmesh is a set of convex polygons of up to six corners. It is where the *centre* of a body can be, because the bake
has already shrunk the floor by the body's radius. So an agent is a point, and a collision is that point meeting an edge
with no polygon across it, which is a *wall*. An edge between two polygons is a *portal*, and polygons that portals join
form an *island*. Polygons decide where one can go, as seen from above; each also has *detail triangles*, which give the
height there.

`NavMesh` is the way in. Below it, in the order in which they build on each other:

- `file_format` reads Habitat's file, and `layout` packs its polygons into one buffer for kernels.
- `snapping` finds the polygon for a point, and `stepping` moves a point until a wall stops it.
- `corridors` finds the way between two points, and `goals` the nearest of many.
- `follower` turns that way into forward steps and turns.
- `baking` makes a navmesh from a scene's triangles.

Scores must equal Habitat's, so these follow its choices among ties, and its rounding, even where another would be more
exact.
"""
