"""The bytes that other programs' writers produce, built without refqcd's own writers."""

import struct
import zlib

import numpy as np


def record(name, body):
    body = body if isinstance(body, bytes) else body.encode()
    return struct.pack(">IHHQ128s", 0x456789AB, 1, 0xC000, len(body), name.encode()) + body + bytes(-len(body) % 8)


def xml(name, root, **items):
    return record(name, f"<{root}>" + "".join(f"<{tag}>{text}</{tag}>" for tag, text in items.items()) + f"</{root}>")


def scidac_sums(sites):
    sums = [0, 0]
    for rank, site in enumerate(sites):
        crc = zlib.crc32(site.tobytes())
        for which, turn in enumerate((rank % 29, rank % 31)):
            sums[which] ^= (crc << turn | crc >> 32 - turn) & 0xFFFFFFFF
    return sums


def binary(sites, name="scidac-binary-data", site_axes=4):
    """Make the binary record and the checksum of an array whose first axes are t, z, y, x."""
    rows = np.ascontiguousarray(sites, ">c16").reshape(np.prod(sites.shape[:site_axes]), -1)
    suma, sumb = scidac_sums(rows)
    return record(name, rows.tobytes()) + xml("scidac-checksum", "scidacChecksum", suma=f"{suma:x}", sumb=f"{sumb:x}")


def scidac_file(extents):
    return xml("scidac-private-file-xml", "scidacFile", dims=" ".join(map(str, extents)), volfmt=0)


def scidac_record(datatype, colours, spins, size, count, **more):
    """Describe a site of `count` elements, each of `size` complex numbers in double precision."""
    numbers = {"colors": colours, "spins": spins, "typesize": 16 * size, "datacount": count}
    return xml("scidac-private-record-xml", "scidacRecord", datatype=datatype, precision="D", **numbers, **more)


def ildg_format(extents, field="su3gauge"):
    return xml(
        "ildg-format", "f", field=field, precision=64, **dict(zip(("lx", "ly", "lz", "lt"), extents, strict=True))
    )


def grid_format(extents, **more):
    return xml("grid-format", "FieldMetaData", dimension="".join(f"<elem>{n}</elem>" for n in extents), **more)


def lime_records(content):
    """Yield the type and the content of each record."""
    position = 0
    while position < len(content):
        length, name = struct.unpack_from(">Q128s", content, position + 8)
        yield name.rstrip(b"\0").decode(), content[position + 144 : position + 144 + length]
        position += 144 + length + -length % 8


def nersc(links, dtype=">c16", rows=3, **entries):
    """Make a NERSC file with its checksum. An entry of None is left out."""
    data = np.ascontiguousarray(np.moveaxis(links, 0, 4)[..., :rows, :], dtype)
    header = {
        "DATATYPE": "4D_SU3_GAUGE_3x3" if rows == 3 else "4D_SU3_GAUGE",
        **{f"DIMENSION_{axis}": links.shape[5 - axis] for axis in (1, 2, 3, 4)},
        "CHECKSUM": f"{data.view(dtype[0] + 'u4').sum(dtype=np.uint32):x}",
        "FLOATING_POINT": "IEEE64BIG",
        **entries,
    }
    lines = "".join(f"{key} = {value}\n" for key, value in header.items() if value is not None)
    return f"BEGIN_HEADER\n{lines}END_HEADER\n".encode() + data.tobytes()


def openqcd_links(links):
    """Order links as openQCD exports them."""
    pairs = np.array([(links[mu], np.roll(links[mu], 1, 3 - mu)) for mu in (3, 0, 1, 2)]).transpose(
        2, 5, 4, 3, 0, 1, 6, 7
    )
    return pairs[np.indices(pairs.shape[:4]).sum(axis=0) % 2 == 1].astype("<c16").tobytes()


def openqcd(links, header_plaquette):
    t, z, y, x = links.shape[1:5]
    return struct.pack("<4id", t, x, y, z, header_plaquette) + openqcd_links(links)
