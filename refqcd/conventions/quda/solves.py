"""UNFINISHED."""

from ..translation import Adapter

KERNELS: dict[str, Adapter] = {}
