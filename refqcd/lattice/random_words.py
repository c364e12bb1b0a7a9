"""Any box of the random numbers that NumPy would draw for a whole field, without drawing the rest."""

import math
from typing import Any

import numpy as np

from refqcd_backends import Region


def random_words(
    seed: int, shape: tuple[int, ...], region: Region, dtype: type[np.unsignedinteger], *, skipped: int = 0
) -> np.ndarray[Any, Any]:
    """Lay the words of `default_rng(seed)`, less the first `skipped`, over a field, and return those of a box."""
    t, z, y, x = region
    words = np.empty((*shape[:-6], *(span.stop - span.start for span in (t, z, y)), *shape[-3:]), dtype)
    stream, drawn, per_draw = np.random.PCG64(seed), 0, 8 // words.itemsize
    for *leading, i, j in np.ndindex(words.shape[:-4]):
        plane = words[(*leading, i, j)].reshape(-1)
        row = int(np.ravel_multi_index((*leading, t.start + i, z.start + j, y.start), shape[:-3]))
        first, unused = divmod(skipped + row * math.prod(shape[-3:]), per_draw)
        count = -(-(unused + plane.size) // per_draw)
        stream.advance((first - drawn) % 2**128)
        plane[:], drawn = stream.random_raw(count).view(dtype)[unused:][: plane.size], first + count
    return words[..., x, :, :]
