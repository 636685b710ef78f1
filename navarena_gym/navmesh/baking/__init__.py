"""Bakes a navmesh from triangles, in the stages of Recast, which Habitat bakes with.

1. `solids`: triangles become voxels. Each column of a grid holds the *spans* of height that are solid.
2. `floor`: the top of a span with headroom is a *cell* of floor, linked to those within a step of it. Cells nearer to
   an edge than the body's radius are left out.
3. `watershed` and `regions`: the cells are divided into *regions*, none of which lies over itself.
4. `borders` and `outlines`: each region's stepped border is straightened into an outline with few corners.
5. `triangulation` and `polygons`: outlines are cut into triangles, which are joined into convex polygons.
6. `samples` and `detail`: each polygon gets triangles that follow the height of the floor.
7. `encoding`: it is all written as Habitat's file.

`bake` runs them in turn, and `diagnosis` explains a mesh that fails. Heights are counted in *levels* of `cell_height`.
"""
