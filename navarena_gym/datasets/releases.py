"""The published datasets: where each lies in a data folder, and how to get it."""

from dataclasses import dataclass

MATTERPORT_STEPS = (
    "Matterport3D scenes need a signed form: see https://niessner.github.io/Matterport/, run the script that they send "
    "with --task habitat, and unpack it to scene_datasets/mp3d/{scene}/."
)
VLN_CE_STEPS = f"`navarena data fetch` downloads the episodes. {MATTERPORT_STEPS}"
HABITAT_STEPS = (
    "Habitat's datasets are listed at https://github.com/facebookresearch/habitat-lab/blob/main/DATASETS.md."
)


@dataclass(frozen=True)
class Family:
    """The releases of one benchmark."""

    name: str
    parents: tuple[str, ...]  # Folders of `datasets/` that hold its releases.
    usual_releases: tuple[str, ...] = ()  # Tried in turn when none is named.
    usual_split: str = "val"
    how_to_get: str = HABITAT_STEPS
    multilingual: bool = False  # Splits take a language suffix, and have a file for each role.


R2R_CE = Family(
    "R2R-CE",
    parents=("",),
    usual_releases=("R2R_VLNCE_v1-3_preprocessed", "R2R_VLNCE_v1-3", "R2R_VLNCE_v1-2_preprocessed", "R2R_VLNCE_v1-2"),
    usual_split="val_unseen",
    how_to_get=VLN_CE_STEPS,
)
RXR_CE = Family("RxR-CE", ("",), ("RxR_VLNCE_v0",), "val_unseen", VLN_CE_STEPS, multilingual=True)
POINTNAV = Family("PointNav", parents=("pointnav", ""))
OBJECTNAV = Family("ObjectNav", parents=("objectnav", ""))
INSTANCE_IMAGENAV = Family("InstanceImageNav", parents=("instance_imagenav", ""))
# Habitat's ImageNav benchmarks run on PointNav's episodes.
IMAGENAV = Family("ImageNav", parents=("imagenav", "pointnav", "instance_imagenav", ""))
VLN = Family("VLN", parents=("vln", ""), usual_split="val_unseen", how_to_get=VLN_CE_STEPS)
