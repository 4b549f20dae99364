"""What `segment` finds with no options: known groups, tables with none, and other seeds.

Name sections on the command line, or folders of tables with `truth:` columns. By default all run.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from public_data import folder
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from centroidal import segment

SIZES = (50, 100, 300, 1000, 5000, 100_000)
WIDTHS = (1, 2, 3, 4, 6, 10, 20)
LETTERS = np.array(list("abcdefgh"))

# From uniform chances and a generator. The first kinds keep one mode when they are correlated.
SMOOTH = {
    "normal": lambda u, r: 50 + r.uniform(1, 9) * stats.norm.ppf(u),
    "skewed": lambda u, r: 100 * np.exp(r.uniform(0.4, 1.5) * stats.norm.ppf(u)),
    "exponential": lambda u, r: -np.log(u),
    "heavy-tailed": lambda u, r: stats.t.ppf(u, 3),
    "count": lambda u, r: stats.poisson.ppf(u, r.choice([0.3, 1, 3, 8])),
    "waiting": lambda u, r: stats.geom.ppf(u, r.uniform(0.15, 0.6)) - 1,
    "answer": lambda u, r: np.rint(r.uniform(2.5, 4) + stats.norm.ppf(u)).clip(1, 5),
    "coin": lambda u, r: np.where(u < r.choice([0.5, 0.3, 0.1]), "yes", "no"),
    "flag": lambda u, r: 1 * (u < r.choice([0.5, 0.2])),
    "category": lambda u, r: LETTERS[
        r.dirichlet(np.full(r.integers(3, 8), 3)).cumsum().searchsorted(u)
    ],
}
KINDS = SMOOTH | {
    "uniform": lambda u, r: 100 * u,
    "age": lambda u, r: np.floor(18 + u * r.integers(10, 60)),
    "even answer": lambda u, r: np.floor(u * r.choice([3, 5, 7, 10])),
    "lumpy answer": lambda u, r: r.dirichlet(np.ones(5)).cumsum().searchsorted(u),
    "mostly zero": lambda u, r: (u > 0.6) * r.lognormal(4, 1, len(u)),
}


def tables_without_groups(count: int, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Of one kind of column or many; independent, sheared or with one factor; some with gaps."""
    names = [*KINDS, *["mixed"] * 5]
    for number in range(count):
        random, name = np.random.default_rng([seed, number]), names[number % len(names)]
        n, d = random.choice(SIZES), random.choice(WIDTHS)
        shared = random.choice([0, 0, 0.3, 0.6]) if name in (*SMOOTH, "mixed") else 0
        common, own = random.normal(size=n), random.normal(size=(d, n))
        chances = stats.norm.cdf(shared**0.5 * common + (1 - shared) ** 0.5 * own)
        kinds = (
            random.choice([*(SMOOTH if shared else KINDS)], d) if name == "mixed" else [name] * d
        )
        columns = (KINDS[kind](u, random) for kind, u in zip(kinds, chances, strict=True))
        table = pd.DataFrame({f"v{at}": column for at, column in enumerate(columns)})
        if name in ("uniform", "exponential") and number // len(names) % 2:
            table, name = (
                table @ pd.DataFrame(random.normal(size=(d, d)), *[table.columns] * 2),
                f"sheared {name}",
            )
        table = table.mask(random.random(table.shape) < 0.1 * (number % 7 == 0))
        yield f"{name} {n}x{d} r={shared}", table


def known_groups(path: Path) -> None:
    scores, n_real = {}, 0
    for file in sorted(path.glob("*.csv.gz")):
        truths = (table := pd.read_csv(file)).filter(like="truth:")
        result = segment(table.drop(columns=truths.columns))
        score = max(
            adjusted_rand_score(truth.dropna().astype(str), result.labels[truth.notna()])
            for _, truth in truths.items()
        )
        scores[f"{file.name.split('.')[0]} ({result.method.name} {result.k})"] = score
        n_real += not result.is_imposed
    print(
        f"{path.name}: mean ARI {np.mean([*scores.values()]):.3f}; {n_real} of {len(scores)} real"
    )
    print("  " + "; ".join(f"{name} {score:.2f}" for name, score in scores.items()))


def no_groups(count: int = 300, seed: int = 1) -> None:
    tables = tables_without_groups(count, seed)
    called = [name for name, table in tables if segment(table).choice.k > 1]
    print(f"no groups: {len(called)} of {count} called clustered.", "; ".join(called))


def steadiness() -> None:
    """The lesser agreement with the default run, of another seed and of another order of rows."""
    tables = {f.name: pd.read_csv(f) for f in sorted((folder() / "groups").glob("*.csv.gz"))}
    for name in ("telco_churn", "fast_food_survey", "german_credit", "CC GENERAL"):
        tables[name] = pd.read_csv(folder() / "tables" / f"{name}.csv")
    unsteady = []
    for name, table in tables.items():
        table = table.drop(columns=table.filter(like="truth:").columns)
        labels, order = segment(table).labels, np.random.default_rng(0).permutation(len(table))
        reseeded = adjusted_rand_score(labels, segment(table, random_state=1).labels)
        reordered = adjusted_rand_score(labels[order], segment(table.iloc[order]).labels)
        if (least := min(reseeded, reordered)) < 0.9:
            unsteady.append(f"{name} {least:.2f}")
    print(f"steady: {len(tables) - len(unsteady)} of {len(tables)}.", "; ".join(unsteady))


if __name__ == "__main__":
    for section in sys.argv[1:] or ("groups", "shapes", "none", "steady"):
        if section in ("none", "steady"):
            no_groups() if section == "none" else steadiness()
        else:
            known_groups(folder() / section)
