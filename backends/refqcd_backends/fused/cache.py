"""Compiled code on disk, keyed by the generated source and the target."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

_DIGEST_BYTES = 32


def cache_folder() -> Path:
    """Return `$REFQCD_CACHE`, or else the user's own cache folder."""
    return Path(os.environ.get("REFQCD_CACHE") or platformdirs.user_cache_path("refqcd"))


def cached(target: str, source: str, build: Callable[[], bytes]) -> bytes:
    """Return what `build` makes of this source for this target, from disk if it is there and intact.

    The cache only saves time: a damaged entry is built again, and an unwritable folder is passed over.
    """
    key = hashlib.sha256(f"{target}\0{source}".encode()).digest()
    path = cache_folder() / key.hex()
    with contextlib.suppress(OSError), path.open("rb") as file:
        if _is_private(os.fstat(file.fileno())):
            digest, content = file.read(_DIGEST_BYTES), file.read()
            if digest == hashlib.sha256(key + content).digest():
                return content
    content = build()
    with contextlib.suppress(OSError):
        _write(path, hashlib.sha256(key + content).digest() + content)
    return content


def _is_private(status: os.stat_result) -> bool:
    """An entry is machine code, so one that another user could have written is never run."""
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
