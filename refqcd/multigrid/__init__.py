"""The parts of multigrid: a basis on blocks, the transfer between two lattices, and the coarse operator."""

from .coarse_operator import CoarseOperator
from .galerkin import coarse_links
from .transfer import Prolongation, block_orthonormalise

__all__ = ["CoarseOperator", "Prolongation", "block_orthonormalise", "coarse_links"]
