"""JSON files, gzipped or not."""

import gzip
import itertools
import json
import math
import numbers
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.storage.files import atomic_write

MOST_UNPACKED_BYTES = 2_000_000_000
_BLOCKS_KEPT_UNCHECKED = 256
_ENDINGS = (".json.gz", ".json")


def json_stem(path: Path) -> str | None:
    """Return a file's name without `.json.gz` or `.json`, or None for any other and for the `._` files of macOS."""
    ending = next((ending for ending in _ENDINGS if path.name.lower().endswith(ending)), None)
    return path.name[: -len(ending)] if ending and not path.name.startswith("._") else None


def json_files(folder: Path) -> dict[str, Path]:
    """Return a folder's JSON files by their stems in lower case. Of a plain and a gzipped one, the latter is taken."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {stem.lower(): path for path in paths if (stem := json_stem(path))}


def id_as_text(name: str, value: Any) -> str:
    """Return the id `value` as text, so that `7`, `7.0` and `"7"` are one id. An error calls it `name`."""
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and value % 1 == 0:
        return str(math.floor(value))
    raise SettingError(f"{name} must be text or a whole number, not {value!r:.60}")


def id_as_number(name: str, value: Any) -> int:
    """Return the id `value` as a number, for a format whose ids count things. An error calls it `name`."""
    if not re.fullmatch(r"-?[0-9]{1,18}", text := id_as_text(name, value)):
        raise SettingError(f"{name} must be a whole number, not {value!r:.60}")
    return int(text)


def _unpacked_blocks(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            total, least = 0, path.stat().st_size
            while block := file.read(1 << 20):
                total += len(block)
                if max(total, least) > MOST_UNPACKED_BYTES:
                    raise FileFormatError(path, f"it unpacks to more than the limit of {MOST_UNPACKED_BYTES:,} bytes")
                yield block
    except (EOFError, zlib.error) as error:
        raise FileFormatError(path, f"the file is truncated or damaged ({error})") from error
    except gzip.BadGzipFile as error:
        raise FileFormatError(path, f"{error}. If it is already unzipped, take .gz off its name") from error
    except OSError as error:
        raise FileFormatError(path, f"it cannot be read ({error.strerror})") from error


def read_unpacked(path: Path) -> bytes:
    """Return a file's bytes, unzipped if its name ends in `.gz`."""
    blocks = _unpacked_blocks(path)
    data = b"".join(itertools.islice(blocks, _BLOCKS_KEPT_UNCHECKED))
    if sum(map(len, blocks)):  # A large file is measured to its end before it is kept.
        data = b"".join(_unpacked_blocks(path))
    return data


def read_json(path: Path) -> Any:
    """Return the content of a JSON file in UTF-8 or UTF-16, gzipped if its name ends in `.gz`."""
    data = read_unpacked(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FileFormatError(path, f"not valid JSON: it is truncated or of another format ({error})") from error


def write_json(path: Path, content: Any) -> None:
    """Write an indented JSON file atomically, in UTF-8."""
    with atomic_write(path) as file:
        file.write(json.dumps(content, ensure_ascii=False, allow_nan=False, indent=2).encode(errors="backslashreplace"))
        file.write(b"\n")


def write_gzipped_json(path: Path, content: Any) -> None:
    """Write a gzipped JSON file atomically. Equal content gives equal bytes."""
    # The header gets no name and no time.
    with atomic_write(path) as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as zipped:
        zipped.write(json.dumps(content, ensure_ascii=False, allow_nan=False).encode())
