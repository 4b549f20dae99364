"""GaussianMixture beside scikit-learn's, and the latent class model beside StepMix.

python benchmarks/mixtures.py [iterations] [fit] [predict] [predict_proba] [score_samples]
    [likelihood] [classes] [SEED [COUNT]]
"""

import sys
import warnings
from functools import partial

import numpy as np
from defaults import settle
from mixture_problems import Problem, drawn, gaussians, tables
from sklearn import mixture
from sklearn.metrics import adjusted_rand_score
from timing import best_time, once

from centroidal import GaussianMixture
from centroidal.mixture.fit import fit_mixture
from centroidal.mixture.options import MixtureOptions
from centroidal.mixture.sample import Sample
from centroidal.workflows.methods.mixture import PSEUDO_COUNT

# Rows, features, components, the covariance, and how many times as fast it should be.
WORKLOADS = (
    (100_000, 8, 10, "full", 15),
    (50_000, 20, 10, "tied", 15),
    (20_000, 50, 10, "full", 5),
    (100_000, 32, 10, "diag", 5),
    (400, 5, 3, "full", 5),
)
SURVEYS = ((1000, 8, 3), (10_000, 15, 5), (50_000, 20, 6))  # rows, questions, classes
_BOTH = (GaussianMixture, mixture.GaussianMixture)
_SEEDS, _LEVELS, _TOL = 3, 4, 1e-3


def _line(title: object, ours: float, theirs: float) -> str:
    return f"{title} {ours * 1e3:9.2f} ms {theirs * 1e3:9.2f} ms {theirs / ours:6.2f}x"


def iterations(seed: int, count: int) -> None:
    """20 iterations from the same start."""
    for n_rows, d, k, kind, target in WORKLOADS:
        X = gaussians(np.random.default_rng(seed), n_rows, d, k, 4, kind)
        precisions = {"full": [np.eye(d)] * k, "tied": np.eye(d), "diag": np.ones((k, d))}[kind]
        options = {"weights_init": np.full(k, 1 / k), "precisions_init": np.array(precisions)}
        options |= {"means_init": X[:k], "covariance_type": kind, "max_iter": 20, "tol": 0}
        models, seconds = [make(k, **options) for make in _BOTH], []
        for model in models:
            settle()
            seconds.append(best_time(partial(model.fit, X)))
        apart = np.abs(models[0].means_ - models[1].means_).max()
        line = _line(Problem("20 iterations", X, k, kind), *seconds)
        print(f"{line} (target {target}x); means {apart:.0e} apart", flush=True)


def _seconds(name: str, problem: Problem) -> list[float]:
    """Of a fit, the mean over some seeds. Of another call, the best."""
    (_, X, k, kind), seconds = problem, []
    for make in _BOTH:
        models = [make(k, covariance_type=kind, random_state=seed) for seed in range(_SEEDS)]
        fitted = models[0].fit(X if name == "fit" else X[:5000])  # That loads the kernels too.
        settle()
        if name == "fit":
            seconds.append(np.mean([once(model.fit, X)[0] for model in models]))
        else:
            seconds.append(best_time(partial(getattr(fitted, name), X), 0.15))
    return seconds


def defaults(name: str, seed: int, count: int) -> None:
    """Both with no options, on drawn problems."""
    ratios = []
    for problem in drawn(seed, count):
        ours, theirs = _seconds(name, problem)
        ratios.append(theirs / ours)
        print(_line(problem, ours, theirs), flush=True)
    mean = np.exp(np.log(ratios).mean())
    print(f"{name}, seed {seed}: {mean:.2f}x in the geometric mean, {min(ratios):.2f}x at worst")


def likelihood(seed: int, count: int) -> None:
    """One default fit against ten restarts. Both have the same floor, so that scores compare."""
    for title, problems in (("drawn", drawn(seed, count, 10_000)), ("tables", tables())):
        gains = []
        for problem in problems:
            options = {"covariance_type": problem.kind, "random_state": seed, "reg_covar": 1e-6}
            ours = GaussianMixture(problem.k, **options).fit(problem.X)
            theirs = mixture.GaussianMixture(problem.k, n_init=10, **options).fit(problem.X)
            gains.append(ours.score(problem.X) - theirs.score(problem.X))
            print(f"{problem} {gains[-1]:+10.4f}", flush=True)
        if gains:
            above, below = (np.count_nonzero(sign * np.array(gains) > _TOL) for sign in (1, -1))
            print(
                f"{title}: the mean log-likelihood is higher by over {_TOL} on {above} of "
                f"{len(gains)}, and lower on {below}; {np.median(gains):+.4f} in the median"
            )


def classes(seed: int, count: int) -> None:
    """Default against default, on answers of which a twentieth are missing."""
    from stepmix.stepmix import StepMix

    for n_rows, n_questions, k in SURVEYS:
        random, n_levels = np.random.default_rng(seed), (_LEVELS,) * n_questions
        chances = random.dirichlet(np.ones(_LEVELS), (k, n_questions)).cumsum(axis=2)
        truth = random.integers(k, size=n_rows)
        X = (random.random((n_rows, n_questions, 1)) > chances[truth]).sum(axis=2).astype(float)
        X[random.random(X.shape) < 0.05] = np.nan

        def fit(X=X, k=k, n_levels=n_levels):
            # As the command calls it.
            options = MixtureOptions(k, "tied", random_state=seed, n_levels=n_levels)
            options.pseudo_count = PSEUDO_COUNT
            return fit_mixture(X, None, options)[0].mixture

        found, sample = fit(), Sample.of_matrix(X, n_levels)
        peer = StepMix(k, measurement="categorical_nan", random_state=seed, progress_bar=0)
        ours, theirs = once(fit)[0], once(peer.fit, X)[0]
        scores = sample.log_likelihood(found) / n_rows, peer.score(X)
        agreements = (
            adjusted_rand_score(truth, x) for x in (sample.labels(found), peer.predict(X))
        )
        print(
            _line(f"{n_rows:>7,} x {n_questions:<3} k={k}", ours, theirs),
            "mean log-likelihood {:.4f} and {:.4f},".format(*scores),
            "ARI {:.3f} and {:.3f}".format(*agreements),
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    calls = ("fit", "predict", "predict_proba", "score_samples")
    parts = {"iterations": iterations} | {name: partial(defaults, name) for name in calls}
    parts |= {"likelihood": likelihood, "classes": classes}
    numbers = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    seed, count = numbers + [0, 40][len(numbers) :]
    for name in [word for word in sys.argv[1:] if not word.isdecimal()] or parts:
        parts[name](seed, count)
