"""Which gauge groups and representations a kernel is defined for."""

import enum

from ..lattice.groups import SU3, Group


class Groups(enum.Enum):
    """What an entry declares as its `groups`."""

    SU3 = "SU(3) in the fundamental representation"
    GAUGE = "SU(2) to SU(8), with no fermions"
    FUNDAMENTAL = "SU(2) to SU(8) in the fundamental representation"
    ALL = "SU(2) to SU(8) in every representation"

    def __contains__(self, group: Group) -> bool:
        return group == SU3 or self is Groups.ALL or (self is not Groups.SU3 and group.is_fundamental)
