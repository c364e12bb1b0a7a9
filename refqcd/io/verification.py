"""Comparing the field in a file with all that the file says of it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from refqcd_backends import Backend

from .boundaries import OPEN_SF, PERIODIC, SF, Boundaries, MissingSlice, boundaries_in, missing_slice
from .checksums import Sums, hexadecimal
from .errors import VerificationError
from .format import StoredField
from .means import UNITARY, Means, measure_means
from .payload import Payload
from .slabs import Progress, in_passes, over_slabs, slabs
from .statements import Quantity, Statement


@dataclass(frozen=True)
class Comparison:
    """A number that a header states, beside the links' own. Checksums are hexadecimal."""

    source: str
    quantity: str
    stated: float | str
    measured: float | str
    verdict: str
    """Either "ok" or "bad"; or "possible" or "not comparable", for plaquettes that count an SF boundary."""


@dataclass(frozen=True)
class GaugeInfo:
    """What a gauge file holds. The means are of Re tr / colours, in double precision, for the stored numbers."""

    format: str
    extents: tuple[int, ...]
    """Along x, y, z and t."""
    precision: int
    """32 or 64."""
    byte_order: str
    colours: int
    rows: int
    """How many rows of each link are stored."""
    checksum: str
    """One of "ok", "bad" and "absent"."""
    stored_checksum: str | None
    computed_checksum: str | None
    plaquette: float
    plaquette_spatial: float
    plaquette_temporal: float
    link_trace: float
    header_plaquette: float | None
    header_link_trace: float | None
    unitarity_deviation: float
    """The largest element of |U U† − 1|."""
    problems: tuple[str, ...]
    """Why the file fails its verification. A sound file has none."""
    boundaries: str = "periodic"
    """Or those that are not, such as "open in t"."""
    header_boundaries: str | None = None
    """The header's own words for x, y, z and t."""
    comparisons: tuple[Comparison, ...] = ()
    """All that the headers state about the links, but for `stored_checksum`."""


class Findings(NamedTuple):
    """What the headers and the links say together."""

    boundaries: Boundaries = Boundaries()
    sf_plaquette: Statement | None = None
    """openQCD's plaquette, if it counts a slice that the file lacks."""
    means: Means | None = None
    comparisons: tuple[Comparison, ...] = ()
    sums: Sums | None = None
    doubt: str = ""
    """Says so if a bad plaquette may be that of a sound file."""


def evident_boundaries(stored: StoredField) -> Boundaries:
    """Return the boundaries that a header's words or a patch of links show."""
    return Boundaries.from_words(stored.boundary_words).over(boundaries_in(stored.payload))


def _compare_means(stored: StoredField, backend: Backend, progress: Progress | None) -> Findings:
    payload, boundaries = stored.payload, evident_boundaries(stored)
    means = measure_means(payload, backend, progress, boundaries.conjugated)
    comparisons, sf_plaquette, doubt = [], None, ""
    for stated in stored.statements:
        # tmLQCD's writer of openQCD's layout stores the plaquette as it is given, and tmLQCD normalises it to 1.
        is_of_unit_1 = stated.is_openqcd and stated._replace(unit=1).matches(means.plaquette)
        statement = stated._replace(unit=1) if is_of_unit_1 else stated
        measured, is_plaquette = getattr(means, statement.quantity), statement.quantity is Quantity.PLAQUETTE
        if is_plaquette and boundaries.conjugated and not statement.matches(measured):
            # openQ*D states the plaquette that the same links would have if they were periodic.
            periodic = measure_means(payload, backend).plaquette
            measured = periodic if statement.matches(periodic) else measured
        verdict = "ok" if statement.matches(measured) else "bad"
        if verdict == "bad" and is_plaquette:
            missing = _boundary_behind(statement, payload, boundaries, means, backend)
            if missing and missing.is_shown:
                boundaries, verdict = boundaries._replace(t=missing.kind), "possible"
            elif missing:
                doubt = f"either the file is damaged, or it has an {missing.kind} boundary that its links do not prove"
            if boundaries.t in (SF, OPEN_SF) and (missing or statement.is_openqcd):
                sf_plaquette = sf_plaquette or statement
        elif verdict == "bad" and boundaries.t == SF and statement.quantity in (Quantity.SPATIAL, Quantity.TEMPORAL):
            verdict = "not comparable"  # MILC counts the slices in a way of its own.
        comparisons.append(Comparison(statement.source, statement.quantity.value, statement.value, measured, verdict))
    return Findings(boundaries, sf_plaquette, means, tuple(comparisons), doubt=doubt)


def _boundary_behind(
    plaquette: Statement, payload: Payload, boundaries: Boundaries, means: Means, backend: Backend
) -> MissingSlice | None:
    """Return the time boundary, if any, whose missing slice explains why a plaquette is not that of the links."""
    is_candidate = boundaries.t in (SF, OPEN_SF) or (plaquette.is_openqcd and boundaries.t == PERIODIC)
    # Such a plaquette is only checked against a range, so the links must show no sign of damage themselves.
    if not (is_candidate and means.unitarity_deviation <= UNITARY):
        return None
    return missing_slice(payload, backend, plaquette.value - means.plaquette, boundaries.t)


def compute_sums(payload: Payload, backend: Backend, progress: Progress | None = None) -> Sums:
    """Compute the checksum of a stored field."""
    return payload.checksum.combine(over_slabs(payload.sums, slabs(payload.lattice, 1), backend, progress))


def _examine(stored: StoredField, backend: Backend, progress: Progress | None, *, measure: bool) -> Findings:
    needed = (stored.sums is not None, measure, *(True for _ in stored.further_sums))
    summing, measuring, *summing_further = in_passes(progress, *needed)
    sums = None if stored.sums is None else compute_sums(stored.payload, backend, summing)
    findings = _compare_means(stored, backend, measuring) if measure else Findings()
    comparisons = list(findings.comparisons)
    for further, report in zip(stored.further_sums, summing_further, strict=True):
        computed = compute_sums(replace(stored.payload, checksum=further.checksum), backend, report)
        verdict = "ok" if computed == further.sums else "bad"
        comparisons.append(
            Comparison(further.source, further.name, hexadecimal(further.sums), hexadecimal(computed), verdict)
        )
    return findings._replace(sums=sums, comparisons=tuple(comparisons))


def _problems(stored: StoredField, findings: Findings) -> list[str]:
    problems, sums = [], findings.sums
    if stored.sums and sums and sums != stored.sums:
        problems.append(f"bad checksum: the file states {hexadecimal(stored.sums)}, its data give {hexadecimal(sums)}")
    if findings.means and not all(map(math.isfinite, findings.means)):
        return [*problems, "the links are not finite: they hold NaN, infinity or numbers that overflow"]
    for found in findings.comparisons:
        if found.verdict == "bad":
            stated, measured = (n if isinstance(n, str) else f"{n:.12g}" for n in (found.stated, found.measured))
            name = found.quantity.replace("_", " ")
            doubt = f": {findings.doubt}" if findings.doubt and found.quantity == Quantity.PLAQUETTE else ""
            problems.append(f"bad {name}: {found.source} states {stated}, the links give {measured}{doubt}")
    return problems


def verify(stored: StoredField, backend: Backend, progress: Progress | None = None) -> Findings:
    """Raise `VerificationError` unless a field agrees with all that its file says of it."""
    findings = _examine(stored, backend, progress, measure=bool(stored.statements))
    if problems := _problems(stored, findings):
        raise VerificationError(
            f"{stored.payload.path} fails its verification ({'; '.join(problems)}). To use it all the same, give "
            "--no-verify, or verify=False in Python"
        )
    return findings


def find_boundaries(stored: StoredField, backend: Backend, progress: Progress | None, *, verified: bool) -> Findings:
    """Find the boundaries of a file's links, and verify the file on the way if it is to be `verified`."""
    if verified:
        findings = verify(stored, backend, progress)
    elif any(statement.is_openqcd for statement in stored.statements):
        findings = _compare_means(stored, backend, progress)
    else:
        findings = Findings()
    return findings if findings.means else findings._replace(boundaries=evident_boundaries(stored))


def describe(stored: StoredField, backend: Backend, progress: Progress | None = None) -> GaugeInfo:
    """Measure and verify the links in a file."""
    payload, findings = stored.payload, _examine(stored, backend, progress, measure=True)
    sums, means = findings.sums, findings.means
    assert means is not None
    first_stated = {each.quantity: each.stated for each in findings.comparisons[::-1] if isinstance(each.stated, float)}
    return GaugeInfo(
        format=stored.format,
        extents=payload.extents,
        precision=payload.bits,
        byte_order=payload.byte_order,
        colours=payload.shape[-1],
        rows=payload.rows,
        checksum="absent" if sums is None else "ok" if sums == stored.sums else "bad",
        stored_checksum=hexadecimal(stored.sums) if stored.sums else None,
        computed_checksum=hexadecimal(sums) if sums else None,
        plaquette=means.plaquette,
        plaquette_spatial=means.plaquette_spatial,
        plaquette_temporal=means.plaquette_temporal,
        link_trace=means.link_trace,
        header_plaquette=first_stated.get(Quantity.PLAQUETTE),
        header_link_trace=first_stated.get(Quantity.LINK_TRACE),
        unitarity_deviation=means.unitarity_deviation,
        problems=tuple(_problems(stored, findings)),
        boundaries=str(findings.boundaries),
        header_boundaries=" ".join(stored.boundary_words) or None,
        comparisons=findings.comparisons,
    )
