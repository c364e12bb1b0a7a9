"""What the packages export. A name that is listed here is promised to users: add to it, and never take away."""

import importlib
import pkgutil

import pytest

import refqcd

PUBLIC = {
    "refqcd": """
        Array Backend BackendUnavailableError FieldError ParameterError RefqcdError TraceError available_backends
        get_backend persist to_numpy use_backend
    """,
    "refqcd.lattice": """
        ANTIPERIODIC_TIME EVEN ODD PERIODIC Geometry SiteTables apply_boundary collect constant distribute embed_parity
        extract_block gather insert_block join_field join_parities kernel largest namespace random_spinor shift
        site_tables split_field stack_over sum_over take_parity total with_precision TimeBoundary mix_slices
    """,
    "refqcd.algebra": """
        GAMMA GAMMA5 Max Sum abs_squared adjoint axpby axpy conj_times dot elementwise exp_su3 max_abs norm norm2 scale
        spin_multiply trace traceless_antihermitian xpay exp_su generators project_su represent
    """,
    "refqcd.generator": """
        GeneratedField
    """,
    "refqcd.gauge": """
        IWASAKI_C1 PLANES SYMANZIK_C1 ape energy_density field_strength flow_steps gauge_action gauge_force hyp
        link_trace over_improved_stout plaquette plaquette_energy_density polyakov_loop random_gauge_transformation
        random_links rectangle scale_t0 scale_w0 stout symanzik_flow topological_charge topological_charge_density
        transform_links transform_spinor unit_links wilson_flow DBW2_C1
        FixedGauge fix_gauge gauge_condition overrelaxation steepest_descent
    """,
    "refqcd.dirac": """
        Asqtad Clover CloverTerm HasenbuschTwist PreparedClover TwistedDoublet wilson_links
        CovariantDerivative CovariantShift DiracOperator FifthDimension GaussianSmearing Hisq
        ImprovedStaggered Laplacian Mobius MobiusEofa Operator PathWeights Shamir Shamir5d Staggered StaggeredHop
        TwistedClover TwistedMass Wilson WilsonHop asqtad_links hisq_first_level hisq_links with_staggered_phases
        zmobius_coefficients
    """,
    "refqcd.solvers": """
        ConvergenceError Eigenpairs Inverse Solution bicgstab cg cg_iterations cgnr lowest_eigenpairs multishift_cg
        solve true_residual
    """,
    "refqcd.multigrid": """
        CoarseOperator Prolongation block_orthonormalise coarse_links
    """,
    "refqcd.measurements": """
        Propagator gamma_structure meson_correlator midpoint_correlator pion_correlator point_source propagator
        wall_source SIXTEEN ConservedCurrents Nucleon bilinears conserved_currents meson_contraction meson_correlators
        momentum_source noise_source nucleon_correlator open_contraction sequential_source staggered_mesons
    """,
    "refqcd.dynamics": """
        Action LogDeterminant MatrixElement Ratio Rational Smeared SquaredNorms TwoFlavour link_gradient
        GaugeAction Integrator force_gradient leapfrog minimum_norm momentum_action random_momenta update_links
        update_momenta BoundedGaugeAction
    """,
    "refqcd.conventions": """
        CONVENTIONS Convention Formulas Layout convert from_convention get_convention to_convention
    """,
    "refqcd.io": """
        FileFormatError GaugeInfo VerificationError convert_gauge inspect_gauge read_fermion read_gauge write_fermion
        write_gauge
    """,
    "refqcd.validation": """
        CaseFolderError Comparison Report Result check_folder check_kernel compare compare_arrays compare_folders
        evaluate export export_cases register_kernel validate check_force check_integrator
    """,
    "refqcd.benchmark": """
        Timing bench
    """,
}


@pytest.mark.parametrize("package", PUBLIC)
def test_a_package_exports_exactly_its_public_names(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == sorted(PUBLIC[package].split())
    # A submodule of the same name can take a function's place.
    assert [name for name in module.__all__ if isinstance(getattr(module, name), type(refqcd))] == []


def test_every_subpackage_is_listed():
    found = {module.name for module in pkgutil.iter_modules(refqcd.__path__, "refqcd.") if module.ispkg}
    assert found - {"refqcd.catalogue", "refqcd.cli", "refqcd.operators"} == PUBLIC.keys() - {"refqcd"}
