"""Standard output and error that cannot end a command, so that `| head` changes neither its status nor its files."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from ..files import printable


class _ForgivingStream:
    """Passes text on to a stream, escapes what that cannot encode, and drops the text once it cannot be written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._dropping():
            # Click tells a binary stream by writing b"" to it, which has to fail as it does on the stream itself.
            self._stream.write(printable(text, self._stream.encoding or "utf-8") if isinstance(text, str) else text)
        return len(text)

    def flush(self) -> None:
        with self._dropping():
            self._stream.flush()

    @contextmanager
    def _dropping(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # What is still buffered would fail again when Python exits, and set the status to 120.
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, self._stream.fileno())
            os.close(null)
            if not isinstance(error, BrokenPipeError):
                print(f"refqcd: warning: the rest of the printed output is lost: {error}", file=sys.stderr)


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """Let printing never raise an error, for the length of a `with` block."""
    originals = sys.stdout, sys.stderr
    streams = [stream and _ForgivingStream(stream) for stream in originals]
    sys.stdout, sys.stderr = streams
    try:
        yield
    finally:
        for stream in filter(None, streams):
            stream.flush()
        sys.stdout, sys.stderr = originals
