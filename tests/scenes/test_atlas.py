import numpy as np

from navarena_gym.core.protocols import Body
from navarena_gym.rendering.camera import Camera
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.meshes.atlas import with_colors_in_textures
from rendering.stages import photograph


def test_a_house_looks_the_same_with_its_colours_in_textures():
    scene = HouseScene.named("house-2-0-0")
    mesh = scene.load_mesh(colored=True)
    atlas, camera = with_colors_in_textures(mesh), Camera(96, 96, 90, rgb=True, depth=True, semantic=True)
    assert atlas.colors is None
    for x, y, z in scene.load_navmesh(Body()).random_points(2, np.random.default_rng(0)):
        before, after = (photograph(one, camera, (x, y + 1.25, z, 1, 0)) for one in (mesh, atlas))
        assert (
            np.abs(before.rgb.astype(int) - after.rgb).mean() < 3 and (before.semantic == after.semantic).mean() > 0.99
        )
