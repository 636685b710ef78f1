"""Windows refuses to rename anything over a file that is open. Here that refusal is staged."""

from pathlib import Path

import pytest

from navarena_gym.core.errors import NavArenaError
from navarena_gym.storage import files

FILE = Path("results.json")


@pytest.fixture
def refuse(monkeypatch):
    def refuse(method, times, is_refused):
        real, left = getattr(Path, method), list(range(times))

        def staged(*arguments, **keywords):
            if left and is_refused(*arguments):
                left.pop()
                raise PermissionError(13, "Access is denied")
            return real(*arguments, **keywords)

        monkeypatch.setattr(Path, method, staged)

    FILE.write_text("the old content")
    monkeypatch.setattr(files, "_PAUSES_FOR_READERS", (0,) * 5)
    return refuse


@pytest.mark.parametrize("refusals", [3, 100])
def test_a_file_that_is_being_read_is_replaced(refuse, refusals):
    refuse("replace", refusals, lambda new, path: path == FILE)
    with files.atomic_write(FILE) as file:
        file.write(b"new")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {FILE.name: "new"}


def test_a_file_that_is_locked_loses_neither_version(refuse):
    refuse("replace", 100, lambda new, path: path == FILE)
    refuse("open", 1, lambda path, mode: path == FILE)
    with pytest.raises(NavArenaError, match=r"new-results\.json"), files.atomic_write(FILE) as file:
        file.write(b"new")
    assert sorted(path.read_text() for path in Path().iterdir()) == ["new", "the old content"]
