"""Every algorithm by name. Adding one takes a generator and a line here."""

from collections.abc import Mapping
from typing import Any

from tansig.algorithms import adam, adaptive, conjugate, descent, gauss_newton, newton, sampled
from tansig.algorithms.algorithm import Algorithm, Rule
from tansig.algorithms.conjugate import conjugate_gradient
from tansig.errors import InputError, check_choice

DESCENT = "descent"
ADAPTIVE = "adaptive rate"
CONJUGATE = "conjugate gradient"
NEWTON = "Newton and quasi-Newton"
GAUSS_NEWTON = "Gauss-Newton"

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm("traingd", descent.gradient_descent, DESCENT),
        Algorithm("traingdm", descent.momentum_descent, DESCENT),
        Algorithm("incremental", descent.incremental_descent, DESCENT),
        Algorithm("quickprop", descent.quickprop, DESCENT),
        Algorithm("trainrp", descent.resilient_propagation, DESCENT),
        Algorithm("traingda", adaptive.adaptive_descent, ADAPTIVE),
        Algorithm("traingdx", adaptive.adaptive_momentum, ADAPTIVE),
        Algorithm("normalized-adaptive", adaptive.normalized_adaptive, ADAPTIVE),
        Algorithm("traincgf", conjugate_gradient(conjugate.fletcher_reeves), CONJUGATE, 1e-10),
        Algorithm("traincgp", conjugate_gradient(conjugate.polak_ribiere), CONJUGATE, 1e-10),
        Algorithm("traincgb", conjugate.powell_beale, CONJUGATE, 1e-10),
        Algorithm("cg-hestenes-stiefel", conjugate_gradient(conjugate.hestenes_stiefel), CONJUGATE, 1e-10),
        Algorithm("cg-daniel", conjugate.daniel, CONJUGATE, 1e-10),
        Algorithm("cg-dai-yuan", conjugate_gradient(conjugate.dai_yuan), CONJUGATE, 1e-10),
        Algorithm("cg-hager-zhang", conjugate_gradient(conjugate.hager_zhang), CONJUGATE, 1e-10),
        Algorithm("trainscg", conjugate.scaled_conjugate_gradient, CONJUGATE, 1e-6),
        Algorithm("newton", newton.newton, NEWTON, 1e-7, matrices=5),
        Algorithm("trainbfg", newton.bfgs, NEWTON, 1e-6, matrices=2),
        Algorithm("trainoss", newton.one_step_secant, NEWTON, 1e-10),
        Algorithm("gauss-newton", gauss_newton.gauss_newton, GAUSS_NEWTON, 1e-7, matrices=5),
        Algorithm("trainlm", gauss_newton.levenberg_marquardt, GAUSS_NEWTON, 1e-7, matrices=4),
        Algorithm("trainbr", gauss_newton.bayesian_regularization, GAUSS_NEWTON, 1e-7, matrices=5),
        Algorithm("sampled-lm", sampled.sampled_lm, GAUSS_NEWTON, 1e-7, matrices=4),
        Algorithm("adam", adam.adam, ADAPTIVE),
        Algorithm("lbfgs", newton.limited_memory_bfgs, NEWTON, 1e-6),
    )
}


def find_algorithm(algorithm: str | Rule) -> Algorithm:
    """The algorithm of this name, or one made from the caller's generator function."""
    if isinstance(algorithm, Algorithm):
        return algorithm
    if callable(algorithm):
        return Algorithm(getattr(algorithm, "__name__", "custom"), algorithm)
    check_choice("algorithm", algorithm, ALGORITHMS)
    return ALGORITHMS[algorithm]


def check_algorithm(algorithm: str | Rule, options: Mapping[str, Any] | None = None) -> Algorithm:
    """Refuse an unknown algorithm or a bad option without training, and return the algorithm."""
    found = find_algorithm(algorithm)
    if not isinstance(options, Mapping | None) or not all(isinstance(name, str) for name in options or ()):
        raise InputError(f"options must map names to values, like {{'lr': 0.1}}, not {options!r}.")
    found.check_options(options or {})
    return found
