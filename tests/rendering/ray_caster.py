"""A slow, plain renderer to compare with: every ray against every triangle, in float64."""

from typing import NamedTuple

import numpy as np

from navarena_gym.rendering.camera import NEAR_PLANE


class Hits(NamedTuple):
    depth: np.ndarray  # (H, W), 0 where nothing is hit
    triangles: np.ndarray  # (H, W), -1 where nothing is hit
    clear_cut: np.ndarray  # (H, W): no edge, tie or near plane leaves the answer to rounding


def rays_of(camera, eye, shift=(0, 0)):
    """Their starts and their directions, which are of length 1 along the view axis. Each is (H, W, 3) or (3,)."""
    columns, rows = np.meshgrid(np.arange(camera.width) + 0.5 + shift[0], np.arange(camera.height) + 0.5 + shift[1])
    lens = camera.intrinsics
    x, y = (columns - lens["cx"]) / lens["fx"], (lens["cy"] - rows) / lens["fy"]
    x, y = x * np.cos(camera.roll) + y * np.sin(camera.roll), y * np.cos(camera.roll) - x * np.sin(camera.roll)
    yaw, tilt = eye[3:]
    turn = np.array([[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]])
    lift = np.array([[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]])
    aside, ahead = np.stack([x, y, 0 * x], axis=-1) @ (turn @ lift).T, -(turn @ lift)[:, 2]
    return (eye[:3] + aside, ahead) if camera.extent else (np.array(eye[:3]), ahead + aside)


def cast(mesh, camera, eye):
    depth, triangles, runner_up = _nearest(mesh, *rays_of(camera, eye))
    clear_cut = (triangles < 0) | (runner_up > depth * 1.001)
    for shift in (0.01, 0.01), (0.01, -0.01), (-0.01, 0.01), (-0.01, -0.01):
        clear_cut &= _nearest(mesh, *rays_of(camera, eye, shift))[1] == triangles
    return Hits(np.where(triangles < 0, 0, depth), triangles, clear_cut)


def shade(mesh, camera, eye, triangles):
    """(H, W, 3) floats in 0..255. Textures must be square, with a power of two for a side."""
    vertex_ids = mesh.triangles[triangles]

    def interpolate(values, shift=(0, 0)):
        weights = _weights(mesh.vertices[vertex_ids], *rays_of(camera, eye, shift))
        return np.einsum("hwc,hwcv->hwv", weights, values[vertex_ids])

    colors = np.full((*triangles.shape, 3), 255.0)
    for number, texture in enumerate(mesh.textures):
        uvs = interpolate(mesh.uvs)
        steps = [np.linalg.norm(interpolate(mesh.uvs, shift) - uvs, axis=-1) / 1e-4 for shift in ((1e-4, 0), (0, 1e-4))]
        chosen = mesh.texture_ids[triangles] == number
        colors[chosen] = _trilinear(texture, uvs[chosen], np.maximum(*steps)[chosen])
    if mesh.colors is not None:
        colors *= interpolate(mesh.colors) / 255
    return np.where(triangles[..., None] < 0, 0, colors)


def _nearest(mesh, starts, rays):
    triangles = np.full(np.broadcast(starts, rays).shape[:2], -1)
    depth, runner_up = np.full((2, *triangles.shape), np.inf)
    for number, corners in enumerate(mesh.vertices[mesh.triangles]):
        corners = corners - starts[..., None, :]
        planes = np.cross(corners[..., [1, 2, 0], :], corners[..., [2, 0, 1], :])
        volume = (planes[..., 0, :] * corners[..., 0, :]).sum(axis=-1)
        if (volume < 0).any():
            sides = np.einsum("...ca,...a->...c", planes, rays)
            distance = volume / sides.sum(axis=-1)
            distance[(sides > 0).any(axis=-1) | (distance < NEAR_PLANE)] = np.inf
            triangles[distance < depth] = number
            depth, runner_up = np.minimum(depth, distance), np.minimum(runner_up, np.maximum(depth, distance))
    return depth, triangles, runner_up


def _weights(corners, starts, rays):
    corners = corners - starts[..., None, :]
    sides = np.einsum("...ca,...a->...c", np.cross(np.roll(corners, -1, axis=2), np.roll(corners, -2, axis=2)), rays)
    return sides / sides.sum(axis=-1, keepdims=True)


def _trilinear(texture, uvs, steps):
    levels = [texture.pixels().astype(float)]
    while (side := len(levels[-1]) // 2) > 0:
        levels.append(levels[-1].reshape(side, 2, side, 2, 3).mean(axis=(1, 3)))
    detail = np.clip(np.log2(np.maximum(steps * texture.width, 1)), 0, len(levels) - 1)
    shares = [np.maximum(1 - np.abs(detail - number), 0)[:, None] for number in range(len(levels))]
    return sum(share * _bilinear(level, uvs, texture.repeats) for share, level in zip(shares, levels))


def _bilinear(level, uvs, repeats):
    positions, colors = uvs * len(level) - 0.5, 0
    for corner in (0, 0), (0, 1), (1, 0), (1, 1):
        texels = np.floor(positions).astype(int) + corner
        weights = (1 - np.abs(positions - texels)).prod(axis=1, keepdims=True)
        columns, rows = (texels % len(level) if repeats else texels.clip(0, len(level) - 1)).T
        colors = colors + weights * level[rows, columns]
    return colors
