"""Dirac operators, with their blocks, adjoints and Schur forms."""

from ..operators.laplacian import CovariantDerivative, CovariantShift, GaussianSmearing, Laplacian
from ..operators.operator import Operator
from .asqtad import Asqtad, asqtad_links
from .clover import Clover
from .clover_term import CloverTerm
from .doublet import TwistedDoublet
from .eofa import MobiusEofa
from .even_odd import DiracOperator
from .fat_links import PathWeights
from .fifth_dimension import FifthDimension, zmobius_coefficients
from .hasenbusch_twist import HasenbuschTwist
from .hisq import Hisq, hisq_first_level, hisq_links
from .hop import WilsonHop
from .mobius import Mobius, Shamir, Shamir5d
from .staggered import ImprovedStaggered, Staggered
from .staggered_hop import StaggeredHop
from .staggered_phases import with_staggered_phases
from .twisted_clover import PreparedClover, TwistedClover, wilson_links
from .twisted_mass import TwistedMass
from .wilson import Wilson

__all__ = [
    "Asqtad",
    "Clover",
    "CloverTerm",
    "CovariantDerivative",
    "CovariantShift",
    "DiracOperator",
    "FifthDimension",
    "GaussianSmearing",
    "HasenbuschTwist",
    "Hisq",
    "ImprovedStaggered",
    "Laplacian",
    "Mobius",
    "MobiusEofa",
    "Operator",
    "PathWeights",
    "PreparedClover",
    "Shamir",
    "Shamir5d",
    "Staggered",
    "StaggeredHop",
    "TwistedClover",
    "TwistedDoublet",
    "TwistedMass",
    "Wilson",
    "WilsonHop",
    "asqtad_links",
    "hisq_first_level",
    "hisq_links",
    "wilson_links",
    "with_staggered_phases",
    "zmobius_coefficients",
]
