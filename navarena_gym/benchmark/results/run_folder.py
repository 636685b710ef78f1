"""The files of a run. Whenever it is killed, they hold every episode that had ended, and `--resume` can go on."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.records import FORMAT_VERSION, Key, Record, key_of, to_json
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.json_files import read_json

# These may differ between the parts of one run: on another machine, or after an upgrade.
_INCIDENTAL = ("versions", "dataset_files", "navmeshes", "release", "episodes_sha256")
# Runs that are older than a setting were made with this value of it.
_LATER_SETTINGS = {"success_on_arrival": False, "cameras": []}
_RECORD_KEYS = {"episode_id", "scene_id", "status", "metrics", "positions", "actions"}


def differing_settings(
    first: Mapping[str, Any], second: Mapping[str, Any], ignored: Iterable[str] = ()
) -> dict[str, Any]:
    """Both values of each setting that differs. Nested ones are named with dots."""
    differences: dict[str, Any] = {}
    for name in dict.fromkeys([*first, *second]).keys() - set(ignored):
        one, other = first.get(name), second.get(name)
        if isinstance(one, dict) and isinstance(other, dict):
            differences |= {f"{name}.{inner}": pair for inner, pair in differing_settings(one, other).items()}
        elif one != other:
            differences[name] = one, other
    return dict(sorted(differences.items()))


def require_same_run(first: Mapping[str, Any], second: Mapping[str, Any], refusal: str, *ignored: str) -> None:
    if differences := differing_settings(first, second, (*_INCIDENTAL, *ignored)):
        lines = "".join(f"\n  {name}: {one!r}, not {other!r}" for name, (one, other) in differences.items())
        raise SettingError(f"{refusal}{lines}")


class RunFolder:
    def __init__(self, path: PathArgument) -> None:
        self.path = user_path(path)
        self._records, self._results = self.path / "episodes.jsonl", self.path / "results.json"
        # Only while the run is unfinished: its settings on the first line, then what each episode took.
        self._journal = self.path / "unfinished.jsonl"

    def results(self) -> dict[str, Any]:
        if self._journal.exists() or not self._results.exists():
            state = "an unfinished run: go on with --resume" if self._journal.exists() else "no results.json"
            raise DataNotFoundError(f"{self.path} holds {state}")
        return _versioned(self._results, read_json(self._results), {"run", "metrics"})

    def records(self) -> Iterator[Record]:
        for record in _lines(self._records, torn_end_allowed=self._journal.exists()):
            yield _versioned(self._records, record, _RECORD_KEYS)

    def require_empty(self) -> None:
        if self._has_a_run():
            raise SettingError(
                f"{self.path} already holds a run. Pass --resume to go on with it, or choose another output folder."
            )

    def begin(self, description: dict[str, Any], resume: bool, retry_failed: bool) -> set[Key]:
        """Returns the keys of the episodes that need not be run."""
        if not resume:
            self.require_empty()
        seconds: dict[str, float] = {}
        if self._has_a_run():
            earlier = self._earlier()
            require_same_run(
                earlier["run"], json.loads(to_json(description)), f"The run in {self.path} has other settings:"
            )
            seconds = self.seconds() if self._journal.exists() else earlier["seconds"]
        with atomic_write(self._journal) as file:
            file.write(_as_line({"format_version": FORMAT_VERSION, "run": description}) + _as_line(seconds))
        kept = set()
        with atomic_write(self._records) as file:
            for record in self.records():
                if not (retry_failed and record["status"] == "failed"):
                    kept.add(key_of(record))
                    file.write(_as_line(record))
        self._results.unlink(missing_ok=True)
        return kept

    def add(self, record: Record, seconds: Mapping[str, float]) -> None:
        for path, content in ((self._records, record), (self._journal, seconds)):
            with path.open("ab") as file:
                file.write(_as_line(content))

    def seconds(self) -> dict[str, float]:
        _, *entries = _lines(self._journal, torn_end_allowed=True)
        return {name: sum(entry.get(name, 0) for entry in entries) for name in ("simulator", "policy", "total")}

    def sort_records(self, order: Iterable[Key]) -> None:
        """So that the file is the same whichever worker finished first."""
        with self._records.open("rb") as source:
            starts, position = {}, 0
            for line in source:
                starts[key_of(json.loads(line))], position = position, position + len(line)
        with atomic_write(self._records) as file, self._records.open("rb") as source:
            for key in order:
                source.seek(starts[key])
                file.write(source.readline())

    def write_records(self, records: Iterable[Record]) -> None:
        with atomic_write(self._records) as file:
            file.writelines(map(_as_line, records))

    def finish(self, results: dict[str, Any], report: str) -> None:
        for path, text in ((self.path / "report.html", report), (self._results, to_json(results, indent=2) + "\n")):
            with atomic_write(path) as file:
                file.write(text.encode(errors="backslashreplace"))
        self._journal.unlink(missing_ok=True)

    def _has_a_run(self) -> bool:
        return any(path.exists() and path.stat().st_size for path in (self._records, self._results))

    def _earlier(self) -> dict[str, Any]:
        if self._journal.exists():
            return _versioned(self._journal, next(_lines(self._journal, torn_end_allowed=True), None), {"run"})
        return self.results()


def _as_line(content: Any) -> bytes:
    return to_json(content).encode() + b"\n"


def _lines(path: Path, torn_end_allowed: bool) -> Iterator[Any]:
    if torn_end_allowed and not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line.strip() and (line.endswith(b"\n") or not torn_end_allowed):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    raise FileFormatError(path, f"line {number} is not valid JSON ({error})") from error


def _versioned(path: Path, content: Any, keys: set[str]) -> dict[str, Any]:
    if not isinstance(content, dict) or not keys | {"format_version"} <= content.keys():
        raise FileFormatError(path, f"not written by navarena eval: it needs format_version, {', '.join(sorted(keys))}")
    if content["format_version"] != FORMAT_VERSION:
        raise FileFormatError(path, f"its format {content['format_version']!r} needs a later NavArena Gym")
    if isinstance(content.get("run"), dict) and "settings" in content["run"]:
        content["run"]["settings"] = _LATER_SETTINGS | content["run"]["settings"]
    return content
