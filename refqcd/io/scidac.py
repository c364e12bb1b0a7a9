"""The records that refqcd writes around a field in a LIME file."""

import math

from .format import Summary, time_stamp
from .lime import BEGINS, ENDS, padding, record_header, xml_record
from .lime_messages import BOUNDARIES, CHECKSUM, FILE, GRID_FORMAT, ILDG_BINARY, RECORD, USER_FILE, USER_RECORD
from .payload import Payload


def frame(payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    """Make the records of a SciDAC file that both QIO and Grid can read.

    QIO takes the first four records by their place, and then skips to a binary record of either name. Grid skips to
    its own record, wants the user's and the private one after it in that order, and knows only ILDG's name.
    """
    for_grid = (
        xml_record(GRID_FORMAT, "FieldMetaData", _grid_description(payload, summary)),
        xml_record(USER_RECORD, "emptyUserRecord", {"dummy": 0}),
        xml_record(RECORD, "scidacRecord", _description(payload)),
    )
    return frame_with(b"".join(for_grid), payload, summary)


def frame_with(extra: bytes, payload: Payload, summary: Summary) -> tuple[bytes, bytes]:
    """Make SciDAC's records around a field, with `extra` ones before its binary record."""
    dims = "".join(f"{extent} " for extent in payload.extents)
    before = (
        xml_record(FILE, "scidacFile", {"version": "1.1", "spacetime": 4, "dims": dims, "volfmt": 0}, BEGINS),
        xml_record(USER_FILE, "info", {"creator": "refqcd"}, ENDS),
        xml_record(RECORD, "scidacRecord", _description(payload), BEGINS),
        xml_record(USER_RECORD, "info", {"creator": "refqcd"}),
        extra,
        _boundaries_record(summary),
        record_header(ILDG_BINARY, payload.nbytes),
    )
    suma, sumb = (f"{value:08x}" for value in summary.sums)
    checksum = xml_record(CHECKSUM, "scidacChecksum", {"version": "1.0", "suma": suma, "sumb": sumb}, ENDS)
    return b"".join(before), padding(payload.nbytes) + checksum


def _description(payload: Payload) -> dict[str, object]:
    *leading, _, _, _, _, spins, colours = payload.shape
    precision = "F" if payload.bits == 32 else "D"
    kind = "ColorMatrix" if spins == colours else "ColorVector" if spins == 1 else "DiracFermion"
    return {
        "version": "1.1",
        "date": f"{time_stamp()} UTC",
        "recordtype": 0,
        "datatype": f"QDP_{precision}{colours}_{kind}",
        "precision": precision,
        "colors": colours,
        "spins": 1 if spins == colours else spins,
        "typesize": spins * colours * payload.dtype.itemsize,
        "datacount": math.prod(leading),
    }


def _grid_description(payload: Payload, summary: Summary) -> dict[str, object]:
    """List every member of Grid's FieldMetaData. Its reader aborts on a missing number; 0 means "not measured"."""
    numbers = ("data_start", "link_trace", "plaquette", "checksum", "scidac_checksuma", "scidac_checksumb")
    texts = ("hdr_version", "storage_format", "data_type", "ensemble_id", "ensemble_label", "ildg_lfn")
    return {
        "nd": 4,
        "dimension": "".join(f"<elem>{extent}</elem>" for extent in payload.extents),
        "boundary": "".join(f"<elem>{word}</elem>" for word in summary.boundaries.words),
        **dict.fromkeys((*numbers, "sequence_number"), 0),
        **dict.fromkeys((*texts, "creator_hardware"), ""),
        "creator": "refqcd",
        **dict.fromkeys(("creation_date", "archive_date"), f"{time_stamp()} UTC"),
        "floating_point": f"IEEE{payload.bits}BIG",
    }


def _boundaries_record(summary: Summary) -> bytes:
    if summary.boundaries.are_periodic:
        return b""
    plaquette = {} if summary.sf_plaquette is None else {"openqcdPlaquette": repr(summary.sf_plaquette)}
    return xml_record(BOUNDARIES, "boundaries", {"boundary": " ".join(summary.boundaries.words), **plaquette})
