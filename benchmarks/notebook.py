"""What an analyst would write in place of `centroidal cluster`: k-means, and the best silhouette.

python benchmarks/notebook.py TABLE.csv FOLDER
"""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler


def notebook(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labelled rows and each cluster's means."""
    features = pd.get_dummies(frame.drop(columns="id", errors="ignore"), dtype=float)
    X = StandardScaler().fit_transform(features.fillna(features.median()))
    fits = [KMeans(k, random_state=0).fit(X) for k in range(2, 11)]
    # On a sample, as ours is: on all rows it would take hours.
    scores = [silhouette_score(X, fit.labels_, sample_size=10_000, random_state=0) for fit in fits]
    labels = fits[scores.index(max(scores))].labels_
    return frame.assign(cluster=labels), features.groupby(labels).mean()


if __name__ == "__main__":
    labelled, means = notebook(pd.read_csv(sys.argv[1]))
    labelled.to_csv(f"{sys.argv[2]}/notebook-labels.csv", index=False)
    means.to_csv(f"{sys.argv[2]}/notebook-clusters.csv")
    print(len(means))
