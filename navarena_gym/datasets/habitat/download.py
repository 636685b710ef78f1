"""Downloads the episodes that VLN-CE publishes on Google Drive."""

import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError, MissingExtraError, import_extra
from navarena_gym.datasets.locating import child
from navarena_gym.storage.json_files import json_files

DRIVE_IDS = {
    "R2R_VLNCE_v1-3_preprocessed": "1fo8F4NKgZDH-bPSdVU3cONAkt5EW-tyr",
    "R2R_VLNCE_v1-3": "1T9SjqZWyR2PCLSXYkFckfDeIs6Un0Rjm",
    "RxR_VLNCE_v0": "145xzLjxBaNTbVgBfQ8e9EsBAV8W-SM0t",
}
_PROOF = "val_unseen"  # Every release has this split, and it is the last to be put in place.


def has_release(root: Path, release: str) -> bool:
    """Return whether a release has been unpacked whole."""
    return bool(json_files(child(root, f"datasets/{release}/{_PROOF}")))


def fetch_release(root: Path, release: str, mirror: str | None = None) -> None:
    """Download a release and unpack it into `datasets/`. Files that are already there are kept.

    The caller must hold the lock on the release's folder, since this removes what a killed download of it left. A
    `mirror` is the address of a folder that holds `{release}.zip`.
    """
    url = f"{mirror.rstrip('/')}/{release}.zip" if mirror else f"https://drive.google.com/uc?id={DRIVE_IDS[release]}"
    target = child(root, f"datasets/{release}")
    by_hand = f"To get {release} by hand, download {url} and unzip it so that {target / _PROOF} exists."
    try:
        gdown = import_extra("gdown", "download", "Downloading")
    except MissingExtraError as error:
        raise MissingExtraError(f"{error}. {by_hand}") from error
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch_prefix = f".download-{release}."
    for abandoned in target.parent.glob(f"{scratch_prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=scratch_prefix, dir=target.parent) as scratch:
        archive, unpacked = Path(scratch, "release.zip"), Path(scratch, "unpacked")
        try:
            gdown.download(url, str(archive), use_cookies=False)
        except Exception as error:  # gdown's and requests' errors share no base.
            raise DataNotFoundError(f"The download failed: {str(error).strip()}\n{by_hand}") from error
        try:
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(unpacked)
        except (zipfile.BadZipFile, zlib.error, FileNotFoundError) as error:
            raise DataNotFoundError(f"What came was not a whole zip file, but perhaps a refusal.\n{by_hand}") from error
        proof = next(filter(json_files, sorted(unpacked.rglob(_PROOF))), None)
        if proof is None:
            raise DataNotFoundError(f"The zip file has no {_PROOF} episodes.\n{by_hand}")
        for path in sorted(proof.parent.rglob("*"), key=lambda path: proof in path.parents):
            destination = target / path.relative_to(proof.parent)
            if path.is_file() and not destination.exists():
                destination.parent.mkdir(parents=True, exist_ok=True)
                path.rename(destination)
