"""LIME, the container of ILDG and SciDAC files: a sequence of typed records."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from .errors import FileFormatError

BEGINS, ENDS = 0x8000, 0x4000
"""The flags of the first and of the last record of a message."""

_HEADER = struct.Struct(">4sHHQ128s")
_MAGIC = bytes.fromhex("456789ab")
_MOST_RECORDS = 100_000
_LONGEST_TEXT = 1 << 20


class Record(NamedTuple):
    """Where a record's content lies."""

    path: Path
    type: str
    flags: int
    offset: int
    length: int

    def text(self) -> str:
        """Return the content, or the start of a long one."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(min(self.length, _LONGEST_TEXT)).decode("utf-8", "replace")

    def tag(self, name: str) -> str | None:
        """Return the text of an XML element, if there is one. Real files are not all well-formed XML.

        The items of one of Grid's lists come back separated by spaces.
        """
        text = re.sub("</?elem>", " ", self.text())
        found = re.search(rf"<(?:\w+:)?{name}(?:\s[^<>]*)?>([^<]*)</", text, re.IGNORECASE)
        return found[1].strip() if found else None

    def numbers(self, name: str, base: int = 10) -> list[int]:
        """Return the whole numbers in an XML element, and none if it is missing."""
        text = self.tag(name) or ""
        try:
            return [int(word, base) for word in text.split()]
        except ValueError:
            raise self.damaged(f"has {text[:40]!r} in <{name}>, where a number belongs") from None

    def number(self, name: str, base: int = 10) -> int:
        """Return the one whole number in an XML element."""
        numbers = self.numbers(name, base)
        if len(numbers) != 1:
            raise self.damaged(f"lacks a <{name}> with one number")
        return numbers[0]

    def damaged(self, problem: str) -> FileFormatError:
        """Make the error for a fault in this record."""
        return FileFormatError(f"{self.path} is damaged: its record {self.type!r} {problem}")


def is_lime(start: bytes) -> bool:
    """Tell a LIME file by its first bytes."""
    return start.startswith(_MAGIC)


def list_records(path: Path) -> list[Record]:
    """Walk through a file's records without reading their content."""
    records: list[Record] = []
    size, position = path.stat().st_size, 0
    with path.open("rb") as file:
        while position < size:
            if len(records) == _MOST_RECORDS:
                raise FileFormatError(f"{path} has more than {_MOST_RECORDS} LIME records, which is the limit")
            file.seek(position)
            header = file.read(_HEADER.size)
            if not _MAGIC.startswith(header[:4]):
                raise FileFormatError(f"{path} is damaged: no LIME record starts at byte {position}, where one should")
            if len(header) < _HEADER.size:
                raise FileFormatError(f"{path} is truncated: it ends inside the header of a LIME record")
            _, _, flags, length, name = _HEADER.unpack(header)
            record = Record(path, name.partition(b"\0")[0].decode("ascii", "replace"), flags, file.tell(), length)
            position = record.offset + length + len(padding(length))
            if position > size:
                raise FileFormatError(
                    f"{path} is truncated, or a header is wrong: its record {record.type!r} takes "
                    f"{position - record.offset} bytes, and {size - record.offset} follow"
                )
            records.append(record)
    return records


def padding(length: int) -> bytes:
    """Return the zeros that follow a record's content."""
    return bytes(-length % 8)


def record_header(name: str, length: int, flags: int = 0) -> bytes:
    """Make what precedes a record's content."""
    return _HEADER.pack(_MAGIC, 1, flags, length, name.encode())


def text_record(name: str, text: str, flags: int = 0) -> bytes:
    """Make a whole record of text."""
    content = text.encode()
    return record_header(name, len(content), flags) + content + padding(len(content))


def xml_record(name: str, root: str, elements: dict[str, object], flags: int = 0, attributes: str = "") -> bytes:
    """Make a whole record of flat XML."""
    body = "".join(f"<{tag}>{value}</{tag}>" for tag, value in elements.items())
    return text_record(name, f'<?xml version="1.0" encoding="UTF-8"?><{root}{attributes}>{body}</{root}>', flags)
