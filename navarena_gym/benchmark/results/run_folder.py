"""The files of a run. Whenever it is killed, they hold every episode that had ended, and `--resume` can go on."""

import contextlib
import functools
import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.notes import PICTURES, pictures_folder, store_pictures
from navarena_gym.benchmark.results.records import FORMAT_VERSION, Key, Record, key_of, to_json
from navarena_gym.benchmark.results.summary import count_in_all_tiers
from navarena_gym.benchmark.results.upgrade import upgraded_record, upgraded_results
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.json_files import read_json
from navarena_gym.storage.locks import lock_output

RUN_FILES = ("episodes.jsonl", "floors.jsonl", "results.json", "report.html", "unfinished.jsonl", "frames", PICTURES)
_RECORD_KEYS = {"episode_id", "scene_id", "status", "metrics", "positions", "actions"}


class RunFolder:
    """The folder that a run is written to. Hold its `lock` while calling any method that writes.

    Args:
        path: The folder, which need not exist yet.
    """

    def __init__(self, path: PathArgument) -> None:
        self.path = user_path(path)
        self._records, self._results = self.path / "episodes.jsonl", self.path / "results.json"
        self._floors, self._report = self.path / "floors.jsonl", self.path / "report.html"
        # Only while the run is unfinished: its settings on the first line, then what each episode took.
        self._journal = self.path / "unfinished.jsonl"

    def lock(self) -> contextlib.AbstractContextManager[Any]:
        """Return a context in which no other command writes here. Entering it is refused if one does already."""
        return lock_output(self.path)

    def results(self) -> dict[str, Any]:
        """Return the content of `results.json`, or raise `DataNotFoundError` if the run has not ended."""
        if self._journal.exists() or not self._results.exists():
            state = "an unfinished run: go on with --resume" if self._journal.exists() else "no results.json"
            raise DataNotFoundError(f"{self.path} holds {state}")
        return self._upgraded(_versioned(self._results, read_json(self._results), {"run", "metrics"}))

    def stored_run(self) -> dict[str, Any] | None:
        """Return the description of the run that is here, finished or not, or None if there is none."""
        if not self._has_a_run():
            return None
        if not self._journal.exists():
            return self.results()["run"]
        heading = next(_lines(self._journal, torn_end_allowed=True), None)
        return self._upgraded(_versioned(self._journal, heading, {"run"}))["run"]

    def records(self) -> Iterator[Record]:
        """Yield the record of each episode that has ended."""
        stored_run = functools.cache(self.stored_run)
        for record in _lines(self._records, torn_end_allowed=self._journal.exists()):
            yield upgraded_record(_versioned(self._records, record, _RECORD_KEYS), stored_run)

    def floors(self) -> dict[str, list[int]]:
        """Return the triangles of each scene's floor, as `floor_triangles` gave them."""
        lines = _lines(self._floors, torn_end_allowed=True)
        floors = (_versioned(self._floors, line, {"scene_id", "triangles"}) for line in lines)
        return {floor["scene_id"]: floor["triangles"] for floor in floors}

    def add_floor(self, scene_id: str, triangles: list[int]) -> None:
        """Append the `triangles` of the floor of `scene_id`."""
        with self._floors.open("ab") as file:
            file.write(_floor_line(scene_id, triangles))

    def write_floors(self, floors: Mapping[str, list[int]]) -> None:
        """Replace all the stored floors with `floors`."""
        with atomic_write(self._floors) as file:
            file.writelines(_floor_line(*floor) for floor in sorted(floors.items()))

    def finished_records(self) -> Iterator[Record]:
        """Yield every record of a finished run, and raise `FileFormatError` at the end if some have been lost."""
        expected, count = count_in_all_tiers(self.results(), "episodes"), 0
        for record in self.records():
            count += 1
            yield record
        if count != expected:
            problem = f"it has {count:,} episodes and results.json counts {expected:,}. Was it copied whole?"
            raise FileFormatError(self._records, problem)

    def require_empty(self, advice: str = "Pass --resume to go on with it, or choose another output folder.") -> None:
        """Raise a `SettingError` that ends with `advice` if there is a run here."""
        if self._has_a_run():
            raise SettingError(f"{self.path} already holds a run. {advice}")

    def begin(self, description: dict[str, Any], kept: Collection[Key]) -> None:
        """Mark the run as unfinished, and remove its results, its report and the episodes that are not `kept`."""
        seconds: dict[str, float] = {}
        if self._has_a_run():
            seconds = self.seconds() if self._journal.exists() else self.results()["seconds"]
        with atomic_write(self._journal) as file:
            file.write(_as_line({"format_version": FORMAT_VERSION, "run": description}) + _as_line(seconds))
        self._report.unlink(missing_ok=True)
        self.write_records(record for record in self.records() if key_of(record) in kept)
        self.write_floors(self.floors())  # Without a line that a kill has torn.
        self._results.unlink(missing_ok=True)

    def add(self, record: Record, seconds: Mapping[str, float] | None = None) -> None:
        """Append an episode's `record`, and the `seconds` that it took if the run was begun with `begin`."""
        for path, content in ((self._records, record), (self._journal, seconds)):
            if content is not None:
                with path.open("ab") as file:
                    file.write(_as_line(content))

    def with_pictures_stored(self, record: Record) -> Record:
        """Write the pictures of an episode that has just been played, and return its record to `add`."""
        if (left := self.path / pictures_folder(record)).exists():  # By an attempt that failed or was killed.
            shutil.rmtree(left)
        return store_pictures(record, self.path)

    def copy_pictures_from(self, source: "RunFolder") -> None:
        """Copy the pictures that the records of `source` name, unless that run was passed on without them."""
        for record in source.records() if (source.path / PICTURES).is_dir() else ():
            if (source.path / (folder := pictures_folder(record))).is_dir():
                shutil.copytree(source.path / folder, self.path / folder, dirs_exist_ok=True)

    def seconds(self) -> dict[str, float]:
        """Return the time that the unfinished run has spent in the `simulator`, in the `policy` and in `total`."""
        _, *entries = _lines(self._journal, torn_end_allowed=True)
        return {name: sum(entry.get(name, 0) for entry in entries) for name in ("simulator", "policy", "total")}

    def sort_records(self, order: Iterable[Key]) -> None:
        """Put the records in `order`, so that the file is the same whichever worker finished first."""
        with self._records.open("rb") as source:
            starts, position = {}, 0
            for line in source:
                starts[key_of(json.loads(line))], position = position, position + len(line)
        with atomic_write(self._records) as file, self._records.open("rb") as source:
            for key in order:
                source.seek(starts[key])
                file.write(source.readline())

    def write_records(self, records: Iterable[Record]) -> None:
        """Replace all the stored records with `records`."""
        with atomic_write(self._records) as file:
            file.writelines(map(_as_line, records))

    def write_report(self, report: str) -> None:
        """Write the page `report`."""
        write_text(self._report, report)

    def finish(self, results: dict[str, Any], report: str | None = None) -> None:
        """Write `results` and the page `report`, if there is one, and mark the run as finished."""
        if report:
            self.write_report(report)
        write_text(self._results, to_json(results, indent=2) + "\n")
        self._journal.unlink(missing_ok=True)

    def _has_a_run(self) -> bool:
        return any(path.exists() and path.stat().st_size for path in (self._records, self._results))

    def _upgraded(self, content: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(run := content["run"], dict) or "settings" not in run:
            raise FileFormatError(self.path, "not written by navarena eval: its run has no settings")
        return upgraded_results(content, self.path)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` in one go. Half a surrogate pair, which UTF-8 cannot hold, is written as its escape."""
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _floor_line(scene_id: str, triangles: list[int]) -> bytes:
    return _as_line({"format_version": FORMAT_VERSION, "scene_id": scene_id, "triangles": triangles})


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
    return content
