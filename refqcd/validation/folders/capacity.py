"""Refusing work that the machine's memory or a disk cannot hold, before it starts."""

import math
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from refqcd_backends import BACKENDS, Backend, RefqcdError, field_memory, holder_for, on_cluster, scratch_folder

from ...catalogue.entry import Entry
from ...conventions.translation import Shapes

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_COPIES_IN_CHECK = 8
"""How many times its inputs a check of whole fields holds, with the results, their differences and the diagnosis."""


def _size(count: float) -> str:
    power = min(max(len(str(int(count))) - 1, 0) // 3, 5)
    return f"{count / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def machine_memory() -> int | None:
    """Return the bytes of memory that this machine, or the container on it, has, if the system tells."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")] if hasattr(os, "sysconf") else []
    for path in map(Path, _CONTAINER_LIMITS):
        if os.access(path, os.R_OK) and (stated := path.read_text(encoding="ascii").strip()).isdecimal():
            limits.append(int(stated))
    return min(limits, default=None)


def check_memory(what: str, needed: int, error: type[Exception] = RefqcdError) -> None:
    """Refuse to hold more bytes than the machine has. `what` says who would, and why."""
    if (limit := machine_memory()) is not None and needed > limit:
        raise error(f"{what}, which takes about {_size(needed)} of memory; this machine's limit is {_size(limit)}")


def bytes_of(shapes: Shapes) -> int:
    """Return the size of complex fields in double precision."""
    return 16 * sum(map(math.prod, shapes))


def holder_of(entries: Sequence[Entry], shapes: Shapes) -> Backend:
    """Choose what holds the inputs of some kernels. Refuse large ones if a kernel cannot take them slab by slab."""
    holder = holder_for(shapes)
    if holder.blocked and (own := [entry for entry in entries if entry.is_users or entry.conditions]):
        why = "it is your own function" if own[0].is_users else "it is judged by conditions"
        reason = f"{own[0].name} cannot be streamed: {why}, and so it gets whole fields"
        check_memory(reason, _COPIES_IN_CHECK * bytes_of(shapes))
        return BACKENDS["numpy"]
    return holder


def scratch_need(near: Path, shapes: Shapes) -> tuple[Path, int]:
    """Return where lazy fields of these shapes are kept, and how many of their bytes lie on that disk at least."""
    return scratch_folder(near), 0 if on_cluster() else max(bytes_of(shapes) - field_memory(), 0)


def check_disk(what: str, *needs: tuple[Path, int], error: type[Exception] = RefqcdError) -> None:
    """Refuse to write so many bytes into these folders, which need not exist yet, and may share a disk."""
    totals, folders = Counter[int](), dict[int, Path]()
    for folder, needed in needs:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        device = existing.stat().st_dev
        totals[device] += needed
        folders.setdefault(device, existing)
    for device, needed in totals.items():
        if needed > (free := shutil.disk_usage(folders[device]).free):
            raise error(
                f"{what} needs {_size(needed)} on the disk of {folders[device]}, where the limit is the {_size(free)} "
                "that are free; nothing was written. Choose another folder or a smaller lattice, or export --sampled"
            )
