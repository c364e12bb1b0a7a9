"""What the records of a LIME file state about its links."""

import re

from .lime import Record
from .lime_messages import BOUNDARIES, ETMC_INFO, GRID_FORMAT, GRID_NORM, ILDG_FORMAT, USER_FILE, USER_RECORD, Message
from .statements import (
    FurtherSums,
    Quantity,
    Statement,
    assigned,
    if_measured,
    milc_statements,
    milc_sums,
    openqcd_plaquette,
)

_NORM_TOLERANCE = 4e-5
"""Grid's."""


def stated_means(message: Message, colours: int) -> tuple[Statement, ...]:
    """List the numbers in our own record, and in those of Grid, tmLQCD, USQCD, MILC and CPS."""
    carried = if_measured(BOUNDARIES, Quantity.PLAQUETTE, message.tag(BOUNDARIES, "openqcdPlaquette"))
    found = [openqcd_plaquette(BOUNDARIES, statement.printed) for statement in carried]
    found += if_measured(GRID_FORMAT, Quantity.PLAQUETTE, message.tag(GRID_FORMAT, "plaquette"))
    found += if_measured(GRID_FORMAT, Quantity.LINK_TRACE, message.tag(GRID_FORMAT, "link_trace"))
    found += if_measured(GRID_NORM, Quantity.NORM2, message.tag(GRID_NORM, "norm2"), _NORM_TOLERANCE)
    if info := message.about.get(ETMC_INFO):
        found += if_measured(ETMC_INFO, Quantity.PLAQUETTE, info.tag("plaquette") or assigned(info.text(), "plaquette"))
    for record in _user_records(message):
        text = record.text()
        if re.search(r"<usqcdInfo\b", text):
            for tag, key, quantity in (
                ("plaq", "PLAQUETTE", Quantity.PLAQUETTE),
                ("linktr", "LINK_TRACE", Quantity.LINK_TRACE),
            ):
                found += if_measured(record.type, quantity, record.tag(tag) or assigned(text, key))
        found += milc_statements(record.type, text, colours)
    return tuple(found)


def stated_sums(message: Message, colours: int) -> tuple[FurtherSums, ...]:
    """List the checksums besides SciDAC's."""
    return tuple(sums for record in _user_records(message) for sums in milc_sums(record.type, record.text(), colours))


def stated_boundaries(message: Message) -> tuple[str, ...]:
    """Return the words for the boundaries, if a record has them."""
    return tuple((message.tag(BOUNDARIES, "boundary") or message.tag(GRID_FORMAT, "boundary") or "").split())


def _user_records(message: Message) -> list[Record]:
    # In MILC's files of fat links, long links and momenta, the file's record describes the links that they came from.
    names = (USER_RECORD, USER_FILE) if ILDG_FORMAT in message.about else (USER_RECORD,)
    return [message.about[name] for name in names if name in message.about]
