"""Reads a file that `torch.save` wrote, without importing or calling anything that the file names.

`torch.load` either refuses the pickled config in these checkpoints or runs whatever the pickle asks for. Here every
class and function in the pickle becomes a `Placeholder`, and tensors are then built from what those have recorded.
"""

import contextlib
import io
import pickle
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch

from navarena_gym.core.errors import FileFormatError

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C  # The first pickle of a file from before PyTorch 1.6.
_MOST_ENTRY_BYTES = 1 << 30
_DTYPES = {
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.LongStorage": torch.int64,
    "torch.IntStorage": torch.int32,
    "torch.ByteStorage": torch.uint8,
    "torch.BoolStorage": torch.bool,
}
# The pickle module does not say which errors damaged data may cause, and these have all been seen.
_DAMAGE = (
    *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error, struct.error, EOFError, MemoryError, OSError),
    *(ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)


class Placeholder(dict[Any, Any]):
    """Stands for an instance of a pickled class, or for the result of a pickled call. Its items are that object's.

    Attributes:
        name: The class or function, as `module.name`.
        arguments: What it was called with.
        state: The attributes that were pickled with it.
    """

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __call__(self, *arguments: Any) -> "Placeholder":  # A method is pickled as a call that fetches it.
        return Placeholder(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def extend(self, items: Any) -> None:
        """Drop the `items` of a pickled subclass of `list`, since no setting that is read is one."""

    append = extend


class _Storage(NamedTuple):
    key: str
    dtype: torch.dtype


class _Unpickler(pickle._Unpickler):
    """The unpickler in C is not used, since one damaged index makes it fill gigabytes for its table of objects."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> type:
        return type("Placeholder", (Placeholder,), {"name": f"{module}.{name}"})

    def persistent_load(self, pid: Any) -> _Storage:
        kind, storage_class, key = pid[:3]
        if kind != "storage":
            raise ValueError("it holds a whole pickled model, not a state_dict")
        self.dtypes[key] = _DTYPES[storage_class.name]
        return _Storage(key, self.dtypes[key])


class TorchFile:
    """A file in either of the formats of `torch.save`: the zip, or the run of pickles from before PyTorch 1.6.

    Attributes:
        content: What was saved, with a `Placeholder` for each tensor and for each object that is not built in.

    Raises:
        FileFormatError: The file is damaged or of another format.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            self._is_zip = file.read(2) == b"PK"
            file.seek(0)
            if self._is_zip:
                unpickler = _Unpickler(io.BytesIO(_zip_reader(file)("data.pkl")))
            elif _Unpickler(file).load() == _LEGACY_MAGIC:
                for _ in ("the format's version", "the machine that wrote it"):
                    _Unpickler(file).load()
                unpickler = _Unpickler(file)
            else:
                raise ValueError("it is some other pickle")
            self.content = unpickler.load()
            self._dtypes, self._end_of_content = unpickler.dtypes, file.tell()

    def read_tensors(self, placeholders: dict[str, Any]) -> dict[str, torch.Tensor]:
        """Return the tensors that some `placeholders` from `content` stand for, under the same names."""
        with self._opened() as file:
            read = _zip_reader(file) if self._is_zip else self._legacy_reader(file)
            return {name: _build_tensor(name, placeholder, read) for name, placeholder in placeholders.items()}

    def _legacy_reader(self, file: IO[bytes]) -> Callable[[str], bytes]:
        """After the content come a list of the storages' keys, and then each storage behind its length."""
        file.seek(self._end_of_content)
        entries = {}
        for key in _Unpickler(file).load():
            (length,) = struct.unpack("<q", file.read(8))
            entries[f"data/{key}"] = file.read(_checked_size(length * self._dtypes[key].itemsize))
        return entries.__getitem__

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as file:
            try:
                yield file
            except _DAMAGE as error:
                raise FileFormatError(self.path, f"not a whole checkpoint from torch.save ({error})") from error


def _zip_reader(file: IO[bytes]) -> Callable[[str], bytes]:
    archive = zipfile.ZipFile(file)
    folder = archive.namelist()[0].partition("/")[0]

    def read(name: str) -> bytes:
        entry = archive.getinfo(f"{folder}/{name}")
        _checked_size(entry.file_size)
        return archive.read(entry)

    return read


def _checked_size(size: int) -> int:
    if not 0 <= size <= _MOST_ENTRY_BYTES:
        raise ValueError(f"one part of it claims {size:,} bytes, and the limit is {_MOST_ENTRY_BYTES:,}")
    return size


def _build_tensor(name: str, placeholder: Any, read: Callable[[str], bytes]) -> torch.Tensor:
    if getattr(placeholder, "name", None) == "torch._utils._rebuild_parameter":
        placeholder = placeholder.arguments[0]
    if getattr(placeholder, "name", None) != "torch._utils._rebuild_tensor_v2":
        raise ValueError(f"{name} is no plain tensor")
    storage, offset, shape, strides = placeholder.arguments[:4]
    data = bytearray(read(f"data/{storage.key}"))
    values = torch.frombuffer(data, dtype=storage.dtype) if data else torch.empty(0, dtype=storage.dtype)
    tensor = values.as_strided(shape, strides, offset)
    _checked_size(tensor.numel() * tensor.itemsize)
    return tensor.clone()  # A recurrent layer from a GPU has all its weights in one storage, which is now let go.
