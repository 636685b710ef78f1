"""Gives the errors of file readers the name of the file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError, FileFormatError


@contextlib.contextmanager
def while_reading(path: Path, part: str = "") -> Iterator[None]:
    """Turn what goes wrong in a `with` block into an error that names the file, so readers can just raise ValueError.

    `part` is the place in it, such as `episode number 3`. An error that already names a file passes through.
    """
    prefix = f"{part}: " if part else ""
    try:
        yield
    except (DataNotFoundError, FileFormatError):
        raise
    except FileNotFoundError as error:
        raise DataNotFoundError(f"{path}: {prefix}{error.filename} does not exist") from error
    except (ValueError, OSError, SyntaxError, EOFError) as error:
        raise FileFormatError(path, f"{prefix}{error}") from error
    except KeyError as error:
        problem = f"{part} has no {error}" if part else f"damaged: {error} is missing or not understood"
        raise FileFormatError(path, problem) from error
    except (IndexError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileFormatError(path, f"{part} is malformed: {error}" if part else f"damaged: {error}") from error
