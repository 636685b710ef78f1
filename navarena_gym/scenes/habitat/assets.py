"""Turns placements into triangles in the world's frame, lit as Habitat lights them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from navarena_gym.scenes.habitat.composition import Placement
from navarena_gym.scenes.habitat.frames import transform_of, transformed
from navarena_gym.scenes.habitat.lights import Lighting
from navarena_gym.scenes.habitat.shaders import default_material, lit_part
from navarena_gym.scenes.habitat.urdf import Solid
from navarena_gym.scenes.meshes.gltf_nodes import moved_bounds
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.scenes.meshes.parts import Material, Part, placed, with_habitat_material, with_normals


class Assets:
    """Reads each file once, however often it is placed. Unless `colored`, no colours or textures are read."""

    def __init__(self, colored: bool) -> None:
        self._colored = colored
        self._parts: dict[Path | Solid, list[Part]] = {}
        self._bounds: dict[Path | Solid, np.ndarray] = {}

    def parts(self, shape: Path | Solid) -> list[Part]:
        """Return the parts of a file or a solid, in its own frame."""
        if shape not in self._parts:
            parts = [shape.part()] if isinstance(shape, Solid) else MeshFile(shape).parts(self._colored, self._colored)
            self._parts[shape] = list(map(with_normals, parts)) if self._colored else parts
        return self._parts[shape]

    def bounds(self, shape: Path | Solid) -> np.ndarray:
        """Return the two corners of the box that Habitat gives a file or a solid, in its own frame."""
        if shape not in self._bounds:
            if isinstance(shape, Solid):
                vertices = shape.part().vertices
                self._bounds[shape] = np.array([vertices.min(axis=0), vertices.max(axis=0)])
            else:
                self._bounds[shape] = MeshFile(shape).nested_bounds()
        return self._bounds[shape]

    def fitting(self, placement: Placement) -> np.ndarray:
        """Return the transform from a placement's file to the frame that its `pose` is of."""
        if not placement.centred:
            return placement.fitting
        centre = moved_bounds(self.bounds(placement.shape), placement.fitting).mean(axis=0)
        return transform_of(tuple(-centre)) @ placement.fitting

    def drawn(self, placement: Placement, lighting: Lighting) -> Iterator[Part]:
        """Yield what a camera sees of a placement."""
        transform = placement.pose @ self.fitting(placement)
        is_lit = self._colored and (placement.instance or not lighting.flat_stage)
        for part in self.parts(placement.shape):
            if color := placement.color:
                material = Material("phong", ambient=color, diffuse=color)
                part = Part(part.vertices, part.triangles, base_color=color, normals=part.normals, material=material)
            elif isinstance(placement.shape, Solid):
                part = replace(part, material=default_material(lighting.release, is_solid=True))
            part = replace(with_habitat_material(part, tints_textures=True), instance=placement.instance)
            if placement.instance or part.semantic_ids is None:
                part = replace(part, semantic_ids=np.full(len(part.triangles), placement.semantic_id, np.int32))
            for copy in placed(part, transform[None]):
                yield lit_part(copy, placement.shader, lighting, placement.pose) if is_lit else copy

    def obstacles(self, placement: Placement) -> list[Part]:
        """Return what a navmesh is baked from in its place."""
        if placement.obstacle is None:
            return []
        # Habitat does not turn a mirrored object's triangles back, so its underside is what can be stood on.
        transform = placement.pose @ self.fitting(placement)
        return [Part(transformed(part.vertices, transform), part.triangles) for part in self.parts(placement.obstacle)]
