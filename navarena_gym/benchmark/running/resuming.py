"""Decides whether a stored run may go on with the present agent and settings."""

from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.settings import CODE_HASHES, NO_HASH_WARNING, keeps_hashes, require_same_run
from navarena_gym.core.errors import SettingError


def resumed_description(
    stored: dict[str, Any], present: dict[str, Any], path: Path, kept_count: int, allow_changed_code: bool
) -> dict[str, Any]:
    """Check that two descriptions are of one run, and return the one to go on with.

    Args:
        stored: The description in the run's folder.
        present: The description of what would be run now.
        path: The run's folder, for messages.
        kept_count: How many stored episodes would stay in the results.
        allow_changed_code: Whether changed code earns a warning in the results in place of a refusal.

    Raises:
        SettingError: If a setting, the checkpoint or the code has changed.
    """
    require_same_run(stored, present, f"The run in {path} has other settings:", *CODE_HASHES)
    warnings = [*stored["warnings"], *present["warnings"]]
    if kept_count and not keeps_hashes(stored):
        warnings.append(NO_HASH_WARNING)
    elif kept_count and (changed := [what for key, what in CODE_HASHES.items() if stored[key] != present[key]]):
        problem = f"The code of {' and of '.join(changed)} changed after {kept_count:,} episodes had been run"
        if not allow_changed_code:
            raise SettingError(
                f"{problem}, so the results in {path} would blend two versions. Choose another output folder, or pass "
                "--allow-changed-code if the change cannot have altered those episodes."
            )
        warnings.append(f"{problem}.")
    return present | {"warnings": list(dict.fromkeys(warnings))}
