"""Gauge and fermion files: ILDG, SciDAC, NERSC, MILC, openQCD, HiRep and .npy, read and written in slabs."""

from .errors import FileFormatError, VerificationError
from .reading import inspect_gauge, read_fermion, read_gauge
from .verification import GaugeInfo
from .writing import convert_gauge, write_fermion, write_gauge

__all__ = [
    "FileFormatError",
    "GaugeInfo",
    "VerificationError",
    "convert_gauge",
    "inspect_gauge",
    "read_fermion",
    "read_gauge",
    "write_fermion",
    "write_gauge",
]
