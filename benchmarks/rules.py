"""How many rows the rules put in their own k-means cluster, against ExKMC with as many leaves."""

import numpy as np
import pandas as pd
from ExKMC.Tree import Tree
from public_data import folder
from sklearn.cluster import KMeans

from centroidal import segment
from centroidal.workflows.explain.rules import find_rules


def exkmc_agreement(matrix, centers, labels, n_leaves):
    kmeans = KMeans(len(centers), init=centers, n_init=1).fit(matrix)
    tree = Tree(k=len(centers), max_leaves=n_leaves)
    return np.mean(tree.fit_predict(np.array(matrix), kmeans) == labels)


def agreements(table, k):
    """Ours and theirs: with the leaves of our default, with k, and with up to 2k."""
    result = segment(table, k, method="kmeans", keep_outliers=True)
    found = (result.rows, result.profile, result.by_cluster, "en")
    for rules in (result.rules, find_rules(*found, 0), find_rules(*found, k, 0)):
        n_leaves = max(sum(len(rule.alternatives) for rule in rules), k)
        yield sum(rule.catches for rule in rules) / len(table)
        yield exkmc_agreement(result.matrix, result.prepared_centers, result.labels, n_leaves)


if __name__ == "__main__":
    lines = {}
    for file in sorted((folder() / "groups").glob("*.csv.gz")):
        truths = (table := pd.read_csv(file)).filter(like="truth:")
        for k in (3, 8):
            lines[file.name.split(".")[0], k] = [*agreements(table.drop(columns=truths.columns), k)]
    columns = pd.MultiIndex.from_product([["default", "k", "2k"], ["ours", "ExKMC"]])
    scores = pd.DataFrame(lines.values(), pd.MultiIndex.from_tuples(lines), columns)
    print(scores.round(3).to_string(), scores.mean().round(3).to_string(), sep="\n")
    leads = scores.xs("ours", axis=1, level=1) - scores.xs("ExKMC", axis=1, level=1)
    print(
        pd.DataFrame(
            {"ahead": (leads > 0).sum(), "behind": (leads < 0).sum(), "worst": leads.min()}
        )
    )
