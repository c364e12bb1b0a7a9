"""The reference at chosen sites of a lattice that is too large to hold, and the choice of those sites."""
