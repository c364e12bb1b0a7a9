"""A report as one self-contained HTML page."""

import base64
import importlib.metadata
import math
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from ..comparison.results import Findings, Result
from .matrix import kernel_rows

_MOST_MAPS = 40
_MOST_SLICES = 16
"""Along t and along z. On a larger lattice, neighbouring slices share a picture."""
_PICTURE_WIDTH = 72
_WITHIN_TOLERANCE, _NOT_FINITE = (232, 236, 241), (0, 170, 200)
_RAMP = np.array([(255, 221, 130), (245, 140, 50), (200, 40, 50), (80, 10, 70)])


@dataclass(frozen=True)
class ErrorMap:
    """Pictures of the x-y planes, `pictures[t][z]`, and the range of their colours."""

    times: list[str]
    depths: list[str]
    pictures: list[list[tuple[str, float]]]
    size: tuple[int, int]
    low: float
    high: float
    wrong: int
    sites: int
    not_finite: bool


def html_page(report: Findings) -> str:
    """Render the matrix, the failures with their error maps, and all results."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda number: "" if number is None else f"{number:.1e}" if number else "0"
    validating = report.gold_sources is not None
    ran = [result for result in report.results if result.status != "skip"]
    if validating:
        columns: dict[str, Any] = {result.backend: (result.backend, None) for result in ran}
    else:
        columns = {precision: (None, precision) for precision in sorted({r.precision for r in ran} - {""})}
    reasons = report.reasons
    mapped = [reason.first for reason in reasons if reason.first.error_map is not None][:_MOST_MAPS]
    return environment.get_template("page.html.jinja").render(
        report=report,
        validating=validating,
        version=importlib.metadata.version("refqcd"),
        columns=columns,
        rows=kernel_rows(report),
        reasons=reasons,
        anchors={id(one): f"failure-{n}" for n, own in enumerate(reasons, start=1) for one in (own.first, *own.others)},
        maps={id(result): error_map(result) for result in mapped},
        id=id,
        most_maps=_MOST_MAPS,
        ramp=", ".join(f"rgb({r} {g} {b})" for r, g, b in _RAMP),
        within_tolerance="rgb({} {} {})".format(*_WITHIN_TOLERANCE),
        not_finite="rgb({} {} {})".format(*_NOT_FINITE),
    )


def error_map(result: Result) -> ErrorMap:
    """Colour each site by the logarithm of its error, from the smallest beyond the tolerance to the largest."""
    errors = np.nan_to_num(np.asarray(result.error_map, float), nan=math.inf, posinf=math.inf)
    tolerance, sites = result.tolerance or 0.0, errors.size
    wrong = errors[errors > tolerance]
    finite = wrong[np.isfinite(wrong)]
    high = float(finite.max()) if finite.size else 1.0
    low = min(float(finite.min(initial=high)), high / 10)
    labels = []
    for axis in (0, 1):
        extent = errors.shape[axis]
        step = math.ceil(extent / _MOST_SLICES)
        spans = [(start, min(start + step, extent) - 1) for start in range(0, extent, step)]
        labels.append([str(first) if first == last else f"{first}–{last}" for first, last in spans])
        errors = np.maximum.reduceat(errors, [first for first, _ in spans], axis=axis)
    level = np.log(np.clip(errors, low, high) / low) / math.log(high / low)
    colours = np.stack([np.interp(level, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T], axis=-1)
    colours[errors <= tolerance], colours[np.isinf(errors)] = _WITHIN_TOLERANCE, _NOT_FINITE
    pictures = [
        [(_png(colours[t, z]), float(errors[t, z].max())) for z in range(errors.shape[1])]
        for t in range(errors.shape[0])
    ]
    y, x = errors.shape[2:]
    zoom = max(1, _PICTURE_WIDTH // max(x, y))
    size = (x * zoom, y * zoom)
    return ErrorMap(labels[0], labels[1], pictures, size, low, high, wrong.size, sites, finite.size < wrong.size)


def _png(colours: np.ndarray[Any, Any]) -> str:
    """Encode `[y, x, rgb]` as a PNG in base 64, a pixel for each site."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = colours.shape
    rows = b"".join(b"\0" + row.tobytes() for row in colours.round().astype(np.uint8))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    body = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()
