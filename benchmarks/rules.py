"""How many rows the rules put in their own k-means cluster, against ExKMC with as many leaves.

ExKMC builds only on Python 3.10 or older. Name such an interpreter, which has it, in EXKMC_PYTHON.
"""

import json
import os
import subprocess

import pandas as pd
from public_data import folder

from centroidal import segment
from centroidal.workflows.explain.rules import find_rules

PEER = """
import json, sys
import numpy as np
from ExKMC.Tree import Tree
from sklearn.cluster import KMeans

for line in sys.stdin:
    rows, centers, n_leaves = map(np.array, json.loads(line))
    kmeans = KMeans(len(centers), init=centers, n_init=1).fit(rows)
    found = Tree(len(centers), int(n_leaves)).fit_predict(rows, kmeans)
    print(np.mean(found == kmeans.labels_), flush=True)
"""


def exkmc_agreement(result, n_leaves):
    print(
        json.dumps([result.matrix.tolist(), result.prepared_centers.tolist(), n_leaves]),
        file=peer.stdin,
        flush=True,
    )
    return float(peer.stdout.readline())


def agreements(table, k):
    """Ours and theirs: with the leaves of our default, with k, and with up to 2k."""
    result = segment(table, k, method="kmeans", keep_outliers=True)
    found = (result.rows, result.profile, result.by_cluster, "en")
    for rules in (result.rules, find_rules(*found, 0), find_rules(*found, k, 0)):
        n_leaves = max(sum(len(rule.alternatives) for rule in rules), k)
        yield sum(rule.catches for rule in rules) / len(table)
        yield exkmc_agreement(result, n_leaves)


if __name__ == "__main__" and "EXKMC_PYTHON" not in os.environ:
    print("Skipped: set EXKMC_PYTHON.")
elif __name__ == "__main__":
    command, lines = [os.environ["EXKMC_PYTHON"], "-c", PEER], {}
    peer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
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
