"""HDBSCAN as its papers define it, on sets of rows and a whole table."""

import numpy as np


def mutual_reachability(table, min_samples):
    cores = np.sort(table, axis=1)[:, min_samples - 1]
    reach = np.maximum(table, np.maximum.outer(cores, cores))
    np.fill_diagonal(reach, 0)
    return cores, reach


def condense(Z, min_cluster_size):
    """Nested clusters, each with the density at which every one of its rows leaves it."""
    members = [{row} for row in range(len(Z) + 1)]
    for left, right in Z[:, :2].astype(int):
        members.append(members[left] | members[right])

    def follow(node, birth):
        cluster = {"birth": birth, "leaves": {}, "children": []}
        while True:
            *halves, height, _ = Z[node - len(Z) - 1]
            density = 1 / height if height else np.inf
            large = [int(h) for h in halves if height and len(members[int(h)]) >= min_cluster_size]
            staying = members[large[0]] if len(large) == 1 else set()
            cluster["leaves"] |= dict.fromkeys(members[node] - staying, density)
            if len(large) != 1:
                return cluster | {"children": [follow(half, density) for half in large]}
            node = large[0]

    return follow(2 * len(Z), 0.0)


def excess_of_mass(cluster):
    """The greatest total stability within a cluster, and the clusters that have it."""
    own = sum(density - cluster["birth"] for density in cluster["leaves"].values())
    below = [excess_of_mass(child) for child in cluster["children"]]
    total = sum(stability for stability, _ in below)
    if total > own or not cluster["birth"]:
        return total, [one for _, chosen in below for one in chosen]
    return own, [cluster]


def hdbscan(Z, min_cluster_size):
    """Labels in the order of the clusters' first rows, probabilities and GLOSH scores."""
    root, n_rows = condense(Z, min_cluster_size), len(Z) + 1
    labels, probabilities, scores = np.full(n_rows, -1), np.zeros(n_rows), np.zeros(n_rows)
    for label, cluster in enumerate(
        sorted(excess_of_mass(root)[1], key=lambda c: min(c["leaves"]))
    ):
        last = max(cluster["leaves"].values())
        for row, density in cluster["leaves"].items():
            labels[row], probabilities[row] = label, 1 if density == last else density / last

    def score(cluster):
        finite = [density for density in cluster["leaves"].values() if density < np.inf]
        peak = max([cluster["birth"], *finite, *map(score, cluster["children"])])
        handed_on = {row for child in cluster["children"] for row in child["leaves"]}
        for row in cluster["leaves"].keys() - handed_on:
            density = cluster["leaves"][row]
            scores[row] = 1 - density / peak if density < peak else 0
        return peak

    score(root)
    return labels, probabilities, scores
