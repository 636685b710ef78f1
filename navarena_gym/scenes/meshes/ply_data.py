"""The storage layer of PLY: the header, and each element's properties as arrays."""

import io
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

_MAX_HEADER_BYTES = 1 << 20
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPE_NAMES = {
    "b": ("char", "int8"),
    "B": ("uchar", "uint8"),
    "h": ("short", "int16"),
    "H": ("ushort", "uint16"),
    "i": ("int", "int32"),
    "I": ("uint", "uint32"),
    "f": ("float", "float32"),
    "d": ("double", "float64"),
}
_TYPE_CODES = {name: code for code, names in _TYPE_NAMES.items() for name in names}
_SPLAT_PROPERTIES = ("f_dc_0", "rot_0", "packed_position")

# For each property, every row's byte offset and number of values.
_Places = dict[str, tuple[list[int], list[int]]]


@dataclass(frozen=True)
class Property:
    code: str  # As in `struct` and NumPy.
    length_code: str | None = None  # Of a list's length.


@dataclass
class Element:
    count: int
    properties: dict[str, Property] = field(default_factory=dict)
    values: dict[str, np.ndarray] = field(default_factory=dict)  # A list property's rows are laid end to end.
    lengths: dict[str, np.ndarray] = field(default_factory=dict)  # Of each row, for list properties.


class PlyData:
    """A PLY file of which only the header has been read, until `read_body` fills the elements."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.elements: dict[str, Element] = {}
        self.texture_names: list[str] = []
        self._format = ""
        with path.open("rb") as file:
            self._read_header(file)
            self._body_start = file.tell()

    @property
    def holds_gaussians(self) -> bool:
        return any(name in self.elements.get("vertex", Element(0)).properties for name in _SPLAT_PROPERTIES)

    def check_length(self) -> None:
        """Refuse a file too short for its rows, without reading them. Text and lists count at their shortest."""
        needed = self._body_start
        for element in self.elements.values():
            for declared in element.properties.values():
                size = 2 if self._format == "ascii" else struct.calcsize(declared.length_code or declared.code)
                needed += element.count * size
        needed -= self._format == "ascii"  # The last number needs nothing after it.
        if (size := self.path.stat().st_size) < needed:
            raise ValueError(f"truncated: its header announces at least {needed:,} bytes and it has {size:,}")

    def read_body(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self._body_start)
            body = _text_as_doubles(file) if self._format == "ascii" else file.read()
        position = 0
        for name, element in self.elements.items():
            try:
                position = self._read_element(element, body, position)
            except struct.error:
                raise ValueError(f"truncated: it ends before its {element.count:,} {name} rows do") from None
        if self._format == "ascii" and position < len(body):
            raise ValueError("it has more numbers than its header announces")

    def _read_header(self, file: BinaryIO) -> None:
        first = file.readline(40)
        if first.decode("utf-8-sig", "replace").strip() != "ply":
            raise ValueError(f"not a PLY file: it starts with {first!r}")
        while raw := file.readline(max(0, _MAX_HEADER_BYTES - file.tell())):
            line = raw.decode(errors="surrogateescape").strip()
            if line == "end_header":
                if not self._format:
                    raise ValueError("its header has no format line")
                return
            try:
                self._read_header_line(line)
            except (ValueError, KeyError, IndexError):
                raise ValueError(f"its header is truncated or damaged at {line[:80]!r}") from None
        raise ValueError("truncated: its header has no end")

    def _read_header_line(self, line: str) -> None:
        match line.split():
            case ["format", name, _] if name in _BYTE_ORDERS:
                self._format = name
            case ["element", name, count] if count.isdigit() and name not in self.elements:
                self.elements[name] = Element(int(count))
            case ["property", "list", length_type, item_type, name]:
                self._add_property(name, Property(_TYPE_CODES[item_type], _TYPE_CODES[length_type]))
            case ["property", item_type, name]:
                self._add_property(name, Property(_TYPE_CODES[item_type]))
            case ["comment", key, _, *_] if key.lower() == "texturefile":
                self.texture_names.append(line.split(None, 2)[2])
            case ["format" | "element" | "property", *_]:
                raise ValueError(line)

    def _add_property(self, name: str, added: Property) -> None:
        properties = list(self.elements.values())[-1].properties
        if name in properties:
            raise ValueError(name)
        properties[name] = added

    def _stored(self, code: str) -> str:
        return "=d" if self._format == "ascii" else _BYTE_ORDERS[self._format] + code

    def _read_element(self, element: Element, body: bytes, start: int) -> int:
        if not element.count or not element.properties:
            return start
        if start + element.count * len(element.properties) > len(body):
            raise struct.error
        # Rows are nearly always alike, and can then be viewed in place.
        places, first_end = self._walk(element, body, start, 1)
        stride = first_end - start
        end = start + stride * element.count
        if end <= len(body) and self._view_equal_rows(element, body, places, stride):
            return end
        places, end = self._walk(element, body, start, element.count)
        for name, (offsets, lengths) in places.items():
            dtype = np.dtype(self._stored(element.properties[name].code))
            sizes = element.lengths[name] = np.array(lengths, np.int64)
            steps = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            at_every_byte = np.ndarray(len(body) - dtype.itemsize + 1, dtype, body, strides=(1,))
            element.values[name] = at_every_byte[np.repeat(offsets, sizes) + steps * dtype.itemsize]
        return end

    def _view_equal_rows(self, element: Element, body: bytes, first_row: _Places, stride: int) -> bool:
        for name, ([offset], [length]) in first_row.items():
            declared = element.properties[name]
            if declared.length_code:
                dtype = np.dtype(self._stored(declared.length_code))
                if (np.ndarray(element.count, dtype, body, offset - dtype.itemsize, (stride,)) != length).any():
                    return False
            dtype = np.dtype(self._stored(declared.code))
            rows = np.ndarray((element.count, length), dtype, body, offset, (stride, dtype.itemsize))
            element.values[name] = rows.reshape(-1)
            element.lengths[name] = np.broadcast_to(length, element.count)
        return True

    def _walk(self, element: Element, body: bytes, position: int, rows: int) -> tuple[_Places, int]:
        places: _Places = {name: ([], []) for name in element.properties}
        layout = [
            (
                struct.Struct(self._stored(declared.length_code)) if declared.length_code else None,
                struct.calcsize(self._stored(declared.code)),
                *places[name],
            )
            for name, declared in element.properties.items()
        ]
        for _ in range(rows):
            for prefix, item_size, offsets, lengths in layout:
                length = 1
                if prefix:
                    (length,) = prefix.unpack_from(body, position)
                    if length < 0 or length % 1:
                        raise ValueError(f"damaged: a list has the length {length}")
                    position += prefix.size
                offsets.append(position)
                lengths.append(int(length))
                position += int(length) * item_size
        if position > len(body):
            raise struct.error
        return places, position


def _text_as_doubles(file: BinaryIO) -> bytes:
    """Text becomes a binary body in which every value is a double, so that one reader serves both."""
    body = io.BytesIO()
    while lines := file.readlines(1 << 22):
        body.write(np.array(b" ".join(lines).split(), np.float64).tobytes())
    return body.getvalue()
