"""Forges one capture into `assets/{group}/{scene_id}/`. The folder appears whole or not at all."""

import contextlib
import dataclasses
import datetime
import hashlib
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import from_z_up
from navarena_gym.forge.pipeline import Stage
from navarena_gym.forge.sources import Source
from navarena_gym.forge.step import Capture, require_grid
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.splats.cpu import draw
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.annotations import read_labels, write_labels
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES, MANIFEST, SCHEMA_VERSION, read_manifest
from navarena_gym.scenes.splats.files import read_splats, write_ply
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import atomic_write, file_digest
from navarena_gym.storage.json_files import write_json
from navarena_gym.storage.locks import lock_output

PREVIEW = "preview.png"
_ID_LENGTHS = (8, 12)
_LEAST_FREE_AREA = 1.0  # Square metres.

_SIDE, _CUT_HEIGHT, _FIELD_OF_VIEW = 640, 1.6, 10.0
_OCCUPIED, _FREE, _NOT_CAPTURED = (30, 34, 42), (255, 255, 255), (190, 196, 204)


@dataclass(frozen=True)
class Forged:
    """The outcome of forging one capture.

    Args:
        folder: The scene's folder.
        manifest: The content of its `manifest.json`.
        skipped: Whether it was finished already, and so was left as it was.
    """

    folder: Path
    manifest: dict[str, Any]
    skipped: bool = False


def scene_id_of(group: str, name: str, length: int = _ID_LENGTHS[0]) -> str:
    """Return NavArena's id for a scene."""
    return hashlib.sha256(f"{group}:{name}".encode(errors="surrogateescape")).hexdigest()[:length]


def forge_scene(source: Source, group: Path, stages: Sequence[Stage], subset: str | None, force: bool) -> Forged:
    """Make a scene from a capture, in a folder of its own inside `group`, which is `assets/{source dataset}`."""
    # A longer id is used only after a collision of the short one, so this lock covers both folders.
    with lock_output(group / scene_id_of(group.name, source.name)):
        return _forge(source, group, stages, subset, force)


def _forge(source: Source, group: Path, stages: Sequence[Stage], subset: str | None, force: bool) -> Forged:
    file, (folder, earlier) = source.file(), _scene_folder(source.name, group)
    if earlier and not force:
        if earlier["source"].get("sha256", file_digest(file)) != file_digest(file):
            raise SettingError(
                f"{folder} was forged from another file of this name. Pass --force to replace it, "
                "or another --source-dataset to keep both"
            )
        return Forged(folder, earlier, skipped=True)
    splats, aligned_labels = read_splats(file), _aligned_labels(source, folder, earlier)
    labels = None if aligned_labels else source.labels()
    manifest = _new_manifest(folder, source.name, subset, file_digest(file), earlier)
    with _replacing(folder) as scratch:
        capture = Capture(scratch, splats, manifest, read_labels(labels) if labels else [])
        if file.suffix.lower() == ".ply":
            shutil.copyfile(file, scratch / ASSET_FILES["source_ply"])
        else:
            write_ply(splats, scratch / ASSET_FILES["source_ply"])
        del splats
        manifest["processing"]["steps"] = [stage.run(capture) for stage in stages]
        _finish(capture, folder, aligned_labels)
    return Forged(folder, manifest)


@contextlib.contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """A new folder that takes this one's place. Two cannot be swapped at once, so the old one is first set aside."""
    scratch = folder.with_name(f".{folder.name}.forging")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if folder.exists():
            folder.rename(_backup_of(folder))
        scratch.rename(folder)
    finally:
        _recover(folder)
        shutil.rmtree(scratch, ignore_errors=True)


def _backup_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.replaced")


def _recover(folder: Path) -> None:
    """Drops a scene that has been replaced, or puts back one that was set aside for a replacement that never came."""
    if _backup_of(folder).exists():
        if folder.exists():
            shutil.rmtree(_backup_of(folder))
        else:
            _backup_of(folder).rename(folder)


def _finish(capture: Capture, replaced: Path, aligned_labels: Path | None) -> None:
    folder = capture.folder
    if capture.grid is None:
        raise SettingError("The pipeline made no map, and a scene needs one: enable pcd_to_map")
    _require_free_space(capture)
    if not (folder / ASSET_FILES["aligned_ply"]).exists():  # The capture was aligned already.
        write_ply(capture.splats, folder / ASSET_FILES["aligned_ply"])
    if aligned_labels:
        _realign(aligned_labels, capture)
    elif capture.objects:
        write_labels(capture.objects, folder / ASSET_FILES["labels"])
        capture.manifest["processing"]["labels_sha256"] = file_digest(folder / ASSET_FILES["labels"])
    _write_preview(capture, folder / PREVIEW)
    ours = {MANIFEST, *ASSET_FILES.values()} - {ASSET_FILES["labels"], ASSET_FILES["structure"]}
    for added in replaced.glob("*"):  # What the user has put in a scene outlives forging it again.
        if added.name not in ours and not (folder / added.name).exists():
            (shutil.copytree if added.is_dir() else shutil.copy2)(added, folder / added.name)
    capture.manifest["files"] = {key: name if (folder / name).exists() else None for key, name in ASSET_FILES.items()}
    write_json(folder / MANIFEST, capture.manifest)


def _require_free_space(capture: Capture) -> None:
    assert capture.grid
    region = capture.manifest.get("nav_region") or {}
    area = region.get("area_m2", capture.grid.free.sum() * capture.grid.resolution**2)
    width, depth, height = np.ptp(np.percentile(capture.splats.positions, [1, 99], axis=0), axis=0)
    if area < _LEAST_FREE_AREA:
        raise SettingError(
            f"Only {area:.1f} square metres of it are free to walk on, and it is {width:.2g} by {depth:.2g} m and "
            f"{height:.2g} m high. A capture from photographs has no scale of its own: pass the metres in one "
            "of its units as --param coordinate_normalize.scale=METRES."
        )


def _aligned_labels(source: Source, folder: Path, earlier: dict[str, Any] | None) -> Path | None:
    """Labels that are in a scene's frame: those that the user has put or edited here, or a forged source's."""
    here, beside = folder / ASSET_FILES["labels"], source.labels()
    as_written = (earlier or {}).get("processing", {}).get("labels_sha256")
    if earlier and here.is_file() and (not beside or file_digest(here) != as_written):
        return here
    return beside if beside and beside.with_name(MANIFEST).is_file() else None


def _realign(labels: Path, capture: Capture) -> None:
    processing = read_manifest(labels.parent).get("processing", {})
    with while_reading(labels.with_name(MANIFEST)):
        to_source = np.linalg.inv(processing.get("extrinsic_matrix") or np.eye(4))
        change = capture.manifest["processing"]["extrinsic_matrix"] @ to_source
    if np.allclose(change, np.eye(4), atol=1e-6):
        shutil.copyfile(labels, capture.folder / labels.name)
    else:
        write_labels((one.transformed(change) for one in read_labels(labels)), capture.folder / labels.name)


def _scene_folder(name: str, group: Path) -> tuple[Path, dict[str, Any] | None]:
    """The scene's folder, and its manifest if it is finished."""
    for length in _ID_LENGTHS:
        folder = group / scene_id_of(group.name, name, length)
        _recover(folder)
        if not (folder / MANIFEST).exists():
            return folder, None
        if (manifest := read_manifest(folder)).get("source", {}).get("original_name") == name:
            needed = (ASSET_FILES[key] for key in ("aligned_ply", "nav_map", "nav_map_config"))
            return folder, manifest if all((folder / file).is_file() for file in needed) else None
    raise SettingError(f"Both ids for {name!r} are taken in {group}: rename the capture")


def _new_manifest(folder: Path, name: str, subset: str | None, digest: str, earlier: Any) -> dict[str, Any]:
    now, earlier = datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"), earlier or {}
    source = {
        "dataset": folder.parent.name,
        "original_id": name,
        "original_name": name,
        "subset": subset,
        "sha256": digest,
    }
    return {
        "schema_version": SCHEMA_VERSION,
        "scene_id": folder.name,
        "source": {"url": None, "license": None} | earlier.get("source", {}) | source,
        "files": {},
        "map_info": None,
        "nav_region": None,
        "processing": {
            "normalizer_version": f"navarena-gym {version('navarena-gym')}",
            "processed_at": now,
            "normalized": False,
            "extrinsic_matrix": [[float(row == column) for column in range(4)] for row in range(4)],
        },
        "tags": earlier.get("tags", []),
        "created_at": earlier.get("created_at", now),
        "updated_at": now,
    }


def _write_preview(capture: Capture, path: Path) -> None:
    """Write the preview of `capture`, which must have its map, to `path` as a PNG file."""
    grid, mask = require_grid(capture), capture.folder / ASSET_FILES["nav_mask"]
    size = np.array(grid.free.shape[::-1])
    width, height = np.ceil(size * _SIDE / size.max()).astype(int).tolist()
    low = dataclasses.replace(capture.splats, harmonics=None).take(capture.splats.positions[:, 2] < _CUT_HEIGHT)
    altitude = size[0] * grid.resolution / 2 / math.tan(math.radians(_FIELD_OF_VIEW / 2))
    eye, prepared = [*from_z_up([*grid.in_metres(size / 2), altitude]), 0, -math.pi / 2], prepare_splats(low.to_y_up())
    (frames,) = draw(np.array([prepared.address]), np.array([eye]), [Camera(height, width, _FIELD_OF_VIEW, rgb=True)])
    plan = np.where(grid.free[::-1, :, None], _FREE, _OCCUPIED).astype(np.uint8)
    if mask.exists():
        with Image.open(mask) as valid:
            plan[np.asarray(valid) == 0] = _NOT_CAPTURED
    plan = np.asarray(Image.fromarray(plan).resize((width, height), Image.Resampling.BOX))
    with atomic_write(path) as file:
        Image.fromarray(np.hstack([np.asarray(frames.rgb)[0], plan])).save(file, "PNG")
