"""Draws pictures for `docs/pictures`. Run it with `python docs/make_pictures.py`."""

import io
import math
import shutil
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps, ImageSequence
from playwright.sync_api import sync_playwright

from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.replay import BaseReplayer, ReplayLoader
from navarena_gym.checks.preview import preview_scene
from navarena_gym.checks.preview_picture import draw_preview
from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS, task_of
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.meshes.cpu import draw
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.houses.categories import FURNITURE_CATEGORIES, OBJECT_CATEGORIES
from navarena_gym.scenes.houses.floor_plan_picture import draw_floor_plan
from navarena_gym.scenes.houses.house import build_house
from navarena_gym.scenes.houses.meshing import house_mesh, item_mesh
from navarena_gym.scenes.houses.model import FACINGS, House, HouseSeeds, Item
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh

PICTURES = Path(__file__).parent / "pictures"
# Each row's seed, and the rooms that it shows.
ROWS = {
    19: ("living room", "hallway", "bedroom"),
    25: ("kitchen", "dining room", "bathroom"),
    8: ("living room", "kitchen", "office"),
}
ANIMATED_EPISODE, EXPLORED_EPISODE = "21", "3"
SHOWN_EPISODE, MOST_SHOWN_STEPS, PAGE_HEIGHT = 3, 45, 280
PLAN_WIDTH, VIEW_WIDTH, VIEW_HEIGHT, GAP = 558, 408, 340, 6
EYE_HEIGHT, TILT, HFOV = 1.35, -0.17, 78
INTEREST = {"bed": 3, "sofa": 2, "television": 3, "stove": 2, "stairs": 3, "curtain": 0.3, "chair": 0.4, "door": 0.4}
TILE, TILE_COLUMNS, BACKDROP = 176, 9, (226, 229, 233)
SUPERSAMPLING = 3


def render(mesh: Mesh, eyes: np.ndarray, camera: Camera) -> Frames:
    packed = prepare_mesh(mesh)
    return draw(np.full(len(eyes), packed.address), eyes, [camera])[0]


def best_eye(house: House, mesh: Mesh, kind: str) -> np.ndarray:
    """The view of a room that shows most things at a good size, with nothing right in front of the camera."""
    index, room = next((index, room) for index, room in enumerate(house.rooms) if room.kind == kind)
    min_x, min_z, max_x, max_z = room.interior.grown(-0.3)
    blocked = [item.footprint.grown(0.15) for item in house.furniture if item.room == index and item.category != "rug"]
    blocked += [flight.area for flight in house.stairs]
    middle_x, middle_z = room.area.centre
    eyes = np.array(
        [
            (x, room.floor_height + EYE_HEIGHT, z, math.atan2(x - middle_x, z - middle_z) + swing, TILT)
            for x in np.linspace(min_x, max_x, 6)
            for z in np.linspace(min_z, max_z, 6)
            for swing in (-0.35, 0, 0.35)
            if not any(area.min_x < x < area.max_x and area.min_z < z < area.max_z for area in blocked)
        ]
    )
    frames = render(mesh, eyes, Camera(50, 60, HFOV, depth=True, semantic=True))
    subjects = [item.semantic_id for item in house.furniture + house.objects if item.room == index]
    subjects += [each.semantic_id for each in house.openings if index in each.rooms]
    subjects += [flight.semantic_id for flight in house.stairs if room.area.contains(flight.area)]
    labels = house.semantic_labels
    weights = np.array([INTEREST.get(labels[subject], 1.0) for subject in subjects])
    shares = np.array([np.bincount(ids.ravel(), minlength=1000)[subjects] / ids.size for ids in frames.semantic])
    if kind == "hallway" and house.stairs:  # Their area alone would favour their blank side.
        (x, _, z), (top_x, _, top_z) = house.stairs[0].bottom, house.stairs[0].top
        shares[(eyes[:, 0] - x) * (top_x - x) + (eyes[:, 2] - z) * (top_z - z) > 0] = 0
    return eyes[np.argmax(np.sqrt(shares) @ weights - 8 * (frames.depth < 1.3).mean(axis=(1, 2, 3)))]


def room_views(house: House, kinds: tuple[str, ...]) -> list[Image.Image]:
    mesh = house_mesh(house, colored=True)
    eyes = np.array([best_eye(house, mesh, kind) for kind in kinds])
    camera = Camera(VIEW_HEIGHT * SUPERSAMPLING, VIEW_WIDTH * SUPERSAMPLING, HFOV, rgb=True)
    return [Image.fromarray(rgb).reduce(SUPERSAMPLING) for rgb in render(mesh, eyes, camera).rgb]


def houses_picture(rows: dict[int, tuple[str, ...]]) -> Image.Image:
    width = PLAN_WIDTH + max(map(len, rows.values())) * (VIEW_WIDTH + GAP)
    picture = Image.new("RGB", (width, len(rows) * (VIEW_HEIGHT + GAP) - GAP), "white")
    for row, (seed, kinds) in enumerate(rows.items()):
        house, top = build_house(HouseSeeds(seed, seed, seed)), row * (VIEW_HEIGHT + GAP)
        plan = ImageOps.pad(draw_floor_plan(house), (PLAN_WIDTH, VIEW_HEIGHT), Image.Resampling.LANCZOS, "white")
        picture.paste(plan, (0, top))
        for column, view in enumerate(room_views(house, kinds)):
            picture.paste(view, (PLAN_WIDTH + GAP + column * (VIEW_WIDTH + GAP), top))
    return picture


def portrait(item: Item) -> Image.Image:
    """From the front, a little above and to one side."""
    x, z = item.footprint.centre
    yaw, tilt = math.atan2(*FACINGS[item.turn]) + 0.5, -0.8 if item.category == "rug" else -0.36
    distance = 2.3 * math.hypot(*item.footprint.size, item.top - item.bottom)
    out, y = distance * math.cos(tilt), (item.bottom + item.top) / 2 - distance * math.sin(tilt)
    eye = np.array([(x + out * math.sin(yaw), y, z + out * math.cos(yaw), yaw, tilt)])
    frames = render(item_mesh(item), eye, Camera(TILE * SUPERSAMPLING, TILE * SUPERSAMPLING, 25, rgb=True, depth=True))
    return Image.fromarray(np.where(frames.depth[0] > 0, frames.rgb[0], np.uint8(BACKDROP))).reduce(SUPERSAMPLING)


def categories_picture() -> Image.Image:
    houses = [build_house(HouseSeeds(seed, seed, seed)) for seed in range(40)]
    examples = {item.category: item for house in houses for item in house.furniture + house.objects}
    first_object = math.ceil(len(FURNITURE_CATEGORIES) / TILE_COLUMNS) * TILE_COLUMNS  # They start a row.
    places = dict(enumerate(FURNITURE_CATEGORIES)) | dict(enumerate(OBJECT_CATEGORIES, first_object))
    row_height = TILE + 24
    picture = Image.new("RGB", (TILE * TILE_COLUMNS, row_height * (max(places) // TILE_COLUMNS + 1)), BACKDROP)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    for place, category in places.items():
        left, top = place % TILE_COLUMNS * TILE, place // TILE_COLUMNS * row_height
        picture.paste(portrait(examples[category]), (left, top))
        pen.text((left + TILE / 2, top + TILE + 6), category, (40, 44, 52), font, "mm")
    return picture


def write_animation(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"ckpt_path": "vln-waypoint", "env_args": {"split": "demo"}, "episode_ids": [ANIMATED_EPISODE]}
        evaluate("NavArena/R2R-CE-v0", output_dir=folder, **settings)
        BaseReplayer.init("video", ReplayLoader(folder, ANIMATED_EPISODE)).replay(full_size := Path(folder, "a.gif"))
        with Image.open(full_size) as video:
            frames = [
                frame.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE) for frame in ImageSequence.Iterator(video)
            ]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=[150] * (len(frames) - 1) + [1500], loop=0)


def environment_picture(env_id: str) -> Image.Image:
    """The oracle's view two thirds of the way through an episode, with any goal picture, and the map."""
    env = gymnasium.make(env_id).unwrapped
    env.reset(options={"episode_index": SHOWN_EPISODE})
    views, is_over = [], False
    while not is_over and len(views) < MOST_SHOWN_STEPS:
        goal = env.observe().get("imagegoal")
        pictures = [env.observe_egocentric()["rgb"], goal, env.observe_top_down_map(PAGE_HEIGHT, show_goal=True)]
        views.append([picture for picture in pictures if picture is not None and picture.any()])
        is_over = any(env.advance(env.oracle_action(), "discrete")[1:3])
    parts = [Image.fromarray(picture) for picture in views[2 * len(views) // 3]]
    parts = [ImageOps.contain(part, (2 * PAGE_HEIGHT, PAGE_HEIGHT), Image.Resampling.LANCZOS) for part in parts]
    return Image.fromarray(np.hstack([np.asarray(ImageOps.expand(part, (GAP, 0), "white")) for part in parts]))


def preview_picture() -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        write_glb(house_mesh(build_house(HouseSeeds(8, 8, 8)), colored=True), path := Path(folder, "house.glb"))
        return draw_preview(preview_scene(path, {"up_axis": "z"}))


def write_report_picture(path: Path) -> None:
    """It needs Chromium on the PATH."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        evaluate(ckpt_path="objectnav-onboard", env_args={"split": "val_seen"}, num_episodes=40, output_dir=folder)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1000, "height": 680})
        page.goto(Path(folder, "report.html").as_uri())
        page.locator(".row").nth(2).click()
        page.locator("#search").evaluate("search => search.scrollIntoView()")
        page.mouse.wheel(0, -50)
        page.wait_for_timeout(300)
        Image.open(io.BytesIO(page.screenshot())).quantize(128).save(path, optimize=True)


def belief_picture() -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"env_args": {"split": "val_seen"}, "episode_ids": [EXPLORED_EPISODE], "output_dir": folder}
        evaluate("NavArena/ObjectNav-v0", agent_class="Frontier", **settings)
        return Image.open(max(Path(folder).glob("pictures/*/*"))).convert("RGB")


if __name__ == "__main__":
    for env_id in NATIVE_IDS | SPLAT_IDS:
        environment_picture(env_id).save(PICTURES / f"environments/{task_of(env_id).name}.jpg", quality=85)
    preview_picture().quantize(255).save(PICTURES / "preview.png", optimize=True)
    write_report_picture(PICTURES / "report.png")
    belief_picture().save(PICTURES / "frontier.png", optimize=True)
    write_animation(PICTURES / "episode.gif")
    houses_picture(ROWS).save(PICTURES / "houses.jpg", quality=88, subsampling=0, optimize=True)
    categories_picture().save(PICTURES / "categories.jpg", quality=90, subsampling=0, optimize=True)
