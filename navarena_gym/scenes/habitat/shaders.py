"""Works out, once for each vertex, what Habitat's flat, Phong and PBR shaders make of a surface.

Nothing here knows of a camera. A surface scatters light as if it were seen head on, and what it mirrors is spread over
all views, so a metal has its colour and no highlight.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from navarena_gym.scenes.habitat.lights import ENVIRONMENTS, Lighting, PbrSettings
from navarena_gym.scenes.meshes.parts import Material, Part, unit_vectors

_AMBIENT = 0.4  # Where there are lights. With none it is 1.
_DIELECTRIC_REFLECTANCE = 0.04
# A lamp's light is blended along an edge, so an edge is cut until it is short beside its distance from every lamp.
_EDGE_PER_DISTANCE, _SHORTEST_EDGE, _MOST_CUTS = 0.2, 0.1, 40


def lit_part(part: Part, shader: str, lighting: Lighting, pose: np.ndarray) -> Part:
    """Return `part`, which has its normals and is in the world's frame, with the light that falls on it.

    `shader` is Habitat's `shader_type`, and `pose` the 4 by 4 transform of the object that it belongs to.
    """
    material = part.material or default_material(lighting.release)
    shader = material.shader if shader == "material" else shader
    lights = list(_in_the_world(lighting, pose))
    if shader != "flat":
        part = _cut_near_lamps(part, np.array([vector[:3] for vector, _ in lights if vector[3]]))
    tints = np.ones((len(part.vertices), 3), np.float32) if part.colors is None else part.colors
    ambient = _AMBIENT if lighting.shining else 1
    if shader == "flat":
        light = tints * np.multiply(part.base_color, ambient)
    elif shader == "phong":
        direct = sum(color * facing / (1 + squared) for color, facing, squared in _arrivals(part, lights))
        # The ambient colour is added to a texture, and does not multiply it.
        untextured = np.multiply(material.ambient, ambient) / np.maximum(material.texel, 1 / 255)
        light = tints * (untextured + np.multiply(material.diffuse, direct))
    elif lighting.release == "0.3.3":
        light = _pbr(part, tints * part.base_color, material, lights, lighting.pbr)
    else:
        light = _early_pbr(part, material, lights, lighting.release)
    return replace(part, colors=None, base_color=(1, 1, 1), light=np.nan_to_num(light).clip(0, 255))


def default_material(release: str, is_solid: bool = False) -> Material:
    """Return what a release gives a mesh that has no material, or one of its own cubes, spheres and the like."""
    shader, diffuse = ("pbr", 0.7) if release == "0.3.3" else ("phong", 0.7 * 0.175)
    return Material(shader, (0.1,) * 3, (diffuse,) * 3, metallic=0.7 if is_solid else 0.3, roughness=0.3)


def _in_the_world(lighting: Lighting, pose: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each light's vector, which for a far one points towards it, and its colour."""
    for light in lighting.shining:
        if light.frame == "camera":
            warnings.warn(
                "A light that moves with the camera is left out, so colours differ from Habitat's", stacklevel=1
            )
            continue
        vector = (pose if light.frame == "object" else np.eye(4)) @ light.vector
        yield -vector if lighting.release == "0.3.3" and not vector[3] else vector, np.array(light.color)


def _arrivals(part: Part, lights: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[tuple[np.ndarray, ...]]:
    """Each light's colour, and at each vertex the cosine at which it falls and its squared distance, or 0 from afar."""
    for vector, color in lights:
        towards = vector[:3] - part.vertices if vector[3] else vector[None, :3]
        facing = np.einsum("...a,...a", np.asarray(part.normals), unit_vectors(towards)).clip(0)[:, None]
        yield color, facing, vector[3] * np.einsum("va,va->v", towards, towards)[:, None]


def _early_pbr(part: Part, material: Material, lights: list[tuple[np.ndarray, np.ndarray]], release: str) -> np.ndarray:
    """Before 0.3 the shader has no light from the surroundings, and no use for vertex colours."""
    direct = sum(color * facing / (1 + squared) for color, facing, squared in _arrivals(part, lights))
    texel = np.maximum(material.texel, 1 / 255)
    base = texel * part.base_color
    scattered = base * (1 - _DIELECTRIC_REFLECTANCE) * (1 - material.metallic) / (1 if release == "0.1.7" else np.pi)
    shade = (scattered + _reflectance(base, material) * _spread(material) / np.pi) * direct + material.emissive
    return np.broadcast_to(shade / texel, part.vertices.shape)


def _pbr(
    part: Part, tints: np.ndarray, material: Material, lights: list[tuple[np.ndarray, np.ndarray]], pbr: PbrSettings
) -> np.ndarray:
    """Shade the material's mean texel, and return the factor that does the same to it."""
    texel = np.maximum(material.texel, 1 / 255)
    base = tints * texel ** (pbr.gamma if pbr.map_mat_txtr_to_linear else 1)
    scattering, reflectance = base * (1 - material.metallic), _reflectance(base, material)
    terms = []
    if lights and pbr.enable_direct_lights:
        plain = scattered = np.zeros(3)
        for color, facing, squared in _arrivals(part, lights):
            arriving = color * facing / np.where(squared > 0, squared, 1) * pbr.direct_light_intensity / np.pi
            plain = plain + arriving
            scattered = scattered + arriving * (_burley(facing, material.roughness**2) if pbr.use_burley_diffuse else 1)
        terms = [scattering * scattered, reflectance * _spread(material) * plain]
        terms = [_tone_mapped(term, pbr) if pbr.use_direct_tonemap else term for term in terms]
    if pbr.enable_ibl:
        around = _surroundings(np.asarray(part.normals), pbr)
        terms += [scattering * around, reflectance * around]
    if len(terms) == 4:
        scales = pbr.direct_diffuse_scale, pbr.direct_specular_scale, pbr.ibl_diffuse_scale, pbr.ibl_specular_scale
        terms = [term * scale for term, scale in zip(terms, scales)]
    shade = (sum(terms, np.zeros_like(base)) + material.emissive).clip(0)
    return shade ** (1 / pbr.gamma if pbr.map_output_to_srgb else 1) / texel


def _reflectance(base: np.ndarray, material: Material) -> np.ndarray:
    return _DIELECTRIC_REFLECTANCE * (1 - material.metallic) + base * material.metallic


def _spread(material: Material) -> float:
    """The share of a light's reflection that is seen away from its highlight."""
    return 0.5 * material.roughness


def _burley(facing: np.ndarray, alpha: float) -> np.ndarray:
    """Burley's diffuse term, as Lagarde and de Rousiers (2014) renormalise it, for an eye along the normal."""
    grazing = alpha * (1.5 + facing)
    return (1 + (grazing - 1) * (1 - facing) ** 5) * (1 + alpha * (1 / 1.51 - 1))


def _surroundings(normals: np.ndarray, pbr: PbrSettings) -> np.ndarray:
    x, y, z = normals.T
    powers = np.column_stack([np.ones_like(x), x, y, z, x * y, y * z, z * x, x * x, z * z])
    light = (powers @ np.transpose(ENVIRONMENTS[pbr.ibl_envmap_filename])).clip(0)
    light **= pbr.gamma if pbr.map_ibl_txtr_to_linear else 1
    return _tone_mapped(light, pbr) if pbr.use_ibl_tonemap else light


def _tone_mapped(light: np.ndarray, pbr: PbrSettings) -> np.ndarray:
    """Hable's filmic curve, with Habitat's white point."""
    x = light * pbr.tonemap_exposure
    return 1.1963 * ((x * (0.15 * x + 0.05) + 0.004) / (x * (0.15 * x + 0.5) + 0.06) - 1 / 15)


def _cut_near_lamps(part: Part, lamps: np.ndarray) -> Part:
    """Whether an edge is halved depends on that edge alone, so that neighbours agree and nothing cracks."""
    if not len(lamps):
        return part
    names = [name for name in ("vertices", "normals", "uvs", "colors") if getattr(part, name) is not None]
    arrays = {name: np.asarray(getattr(part, name), np.float32) for name in names}
    triangles, origins, done = part.triangles, np.arange(len(part.triangles)), []
    for _ in range(_MOST_CUTS):
        starts, ends = arrays["vertices"][triangles], arrays["vertices"][triangles[:, [1, 2, 0]]]
        lengths = np.linalg.norm(ends - starts, axis=2)
        is_long = lengths > _SHORTEST_EDGE
        distances = np.linalg.norm((starts + ends)[is_long][:, None] / 2 - lamps, axis=2).min(axis=1)
        is_long[is_long] = lengths[is_long] > _EDGE_PER_DISTANCE * distances
        if not (is_cut := is_long.any(axis=1)).any():
            break
        done.append((triangles[~is_cut], origins[~is_cut]))
        longest = (lengths * is_long)[is_cut].argmax(axis=1)
        a, b, c = np.take_along_axis(triangles[is_cut], (longest[:, None] + np.arange(3)) % 3, axis=1).T
        middles = len(arrays["vertices"]) + np.arange(len(a))
        arrays = {name: np.concatenate([values, (values[a] + values[b]) / 2]) for name, values in arrays.items()}
        triangles = np.column_stack([a, middles, c, middles, b, c]).reshape(-1, 3)
        origins = origins[is_cut].repeat(2)
    triangles, origins = map(np.concatenate, zip(*done, (triangles, origins)))
    arrays["normals"] = unit_vectors(arrays["normals"])
    ids = None if part.semantic_ids is None else part.semantic_ids[origins]
    return replace(part, triangles=triangles, semantic_ids=ids, **arrays)  # type: ignore[arg-type]
