"""Which of a scene's objects count as which of a task's categories."""

from navarena_gym.datasets.dataset import Dataset
from navarena_gym.scenes.cache import labels_of
from navarena_gym.scenes.houses.categories import goal_category


def goal_categories(dataset: Dataset, scene_id: str) -> dict[int, str]:
    """Return the task's category for each semantic id of a scene that has one.

    An object has a category if its own name is that category's. HM3D's names are free text, so there an object also has
    one if the episodes list it, or another object of the same name, as a goal of that category.

    Args:
        dataset: The split.
        scene_id: One of its scenes.
    """
    scene = dataset.scene(scene_id)
    labels, by_label = labels_of(scene), {_plain(name): name for name in dataset.info.categories or ()}
    if dataset.info.generated:
        named = {number: goal_category(label) for number, label in labels.items()}
        return {number: name for number, name in named.items() if name in by_label or not by_label}
    is_hm3d = any(path.name.endswith(".semantic.txt") for path in scene.annotation_files())
    for episode in dataset.episodes_in(dataset.scene_ids.index(scene_id)):
        for goal in episode.subgoals or [episode]:
            category = goal.object_category or ""
            by_label[_plain(category)] = category
            # An id is the number itself, or a name that ends in it.
            for number in (one.object_id.rpartition("_")[2] for one in goal.goal_objects if is_hm3d):
                if number.isdecimal() and int(number) in labels:
                    by_label.setdefault(_plain(labels[int(number)]), category)
    return {number: name for number, label in labels.items() if (name := by_label.get(_plain(label)))}


def _plain(name: str) -> str:
    return name.lower().replace("_", " ").strip()
