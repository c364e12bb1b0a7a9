"""The integer hash behind every generated number. `refqcd_generator.h` and `refqcd_generator.f90` have the same."""

import numpy as np

from refqcd_backends import Array

COMPONENTS_OF_SLOT = 128
"""Each direction, slice s, chirality or right-hand side of a site has this many components to itself."""

_STEP = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB)))


def splitmix(state: Array, number: Array) -> Array:
    """Return output `number`, from 0, of SplitMix64 (Steele, Lea and Flood) for a state. All are arrays of uint64.

    For one state it is a bijection of the number, and so it has no period below 2⁶⁴.
    """
    bits = state + (number + np.uint64(1)) * _STEP
    for shift, factor in _ROUNDS:
        bits ^= bits >> shift
        bits *= factor
    bits ^= bits >> np.uint64(31)
    return bits


def uniform_numbers(seed: int, field: int, sites: Array, components: Array) -> Array:
    """Return exact reals in [−1, 1), for arrays of uint64 that broadcast.

    They have 53 bits, so that a kernel which should work in double precision cannot round them unnoticed.
    """
    key = splitmix(np.array([seed], np.uint64), np.array([field], np.uint64))[0]
    bits = splitmix(splitmix(key, sites), components)
    bits >>= np.uint64(11)
    reals = bits.view(np.int64) * 2.0**-52
    reals -= 1.0
    return reals
