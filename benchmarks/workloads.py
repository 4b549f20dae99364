"""The data that the benchmarks cluster."""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def overlapping_blobs(n_rows: int, n_features: int, n_blobs: int, dtype: type) -> np.ndarray:
    """Unit Gaussians whose centres are about four standard deviations apart."""
    random = np.random.default_rng(0)
    centers = random.normal(scale=4 / np.sqrt(2 * n_features), size=(n_blobs, n_features))
    rows = random.standard_normal((n_rows, n_features), dtype)
    rows += centers[random.integers(n_blobs, size=n_rows)]
    return rows


def correlated_vectors(n_rows: int, n_features: int, n_topics: int = 1000) -> np.ndarray:
    """Overlapping topics of uneven size, whose variance falls as 1 / rank along rotated axes."""
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(n_features, n_features)))[0]
    mixing = (rotation / np.arange(1, n_features + 1)[:, None] ** 0.5).astype(np.float32)
    topics = 0.7 * random.standard_normal((n_topics, n_features), np.float32)
    shares, rows = random.dirichlet(np.ones(n_topics)), np.empty((n_rows, n_features), np.float32)
    for block in np.array_split(rows, n_rows // 20_000 + 1):
        own = topics[random.choice(n_topics, len(block), p=shares)]
        block[:] = (own + random.standard_normal(block.shape, np.float32)) @ mixing
    return rows


def pixels() -> np.ndarray:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32) / 255


def fashion_mnist() -> np.ndarray:
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    path = folder / "train-images-idx3-ubyte.gz"
    if not path.exists():
        raise FileNotFoundError(
            f"no {path}: install Debian's dataset-fashion-mnist, or set FASHION_MNIST"
        )
    images = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return images.reshape(-1, 784).astype(np.float32) / 255


def token_embeddings() -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    return load_file(weights)["embeddings.word_embeddings.weight"]


# name: (rows, k)
WORKLOADS: dict[str, tuple[Callable[[], np.ndarray], int]] = {
    "small": (lambda: overlapping_blobs(2000, 8, 6, np.float64), 6),
    "pixels": (pixels, 64),
    "blobs-16": (lambda: overlapping_blobs(1_000_000, 16, 32, np.float64), 32),
    "blobs-128": (lambda: overlapping_blobs(200_000, 128, 256, np.float32), 256),
    "fashion-mnist": (fashion_mnist, 256),
    "tokens": (token_embeddings, 1024),
}


def distinct_start(rows: np.ndarray, k: int) -> np.ndarray:
    """k different rows, drawn at random."""
    drawn = rows[np.random.default_rng(1).permutation(len(rows))[: 8 * k]]
    return drawn[np.sort(np.unique(drawn, axis=0, return_index=True)[1])[:k]]


def tf_idf_like(n_rows: int = 100_000, n_terms: int = 50_000, n_topics: int = 100) -> Any:
    """About 100 terms a row, by Zipf's law: half from all terms, half from the row's topic."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfTransformer

    random, length = np.random.default_rng(0), 120
    terms = (n_terms ** random.random((n_rows, length))).astype(np.int32) - 1
    offsets = random.integers(n_terms, size=n_topics)[random.integers(n_topics, size=(n_rows, 1))]
    terms[:, length // 2 :] = (terms[:, length // 2 :] + offsets) % n_terms
    bounds = np.arange(0, terms.size + 1, length)
    counts = csr_matrix((np.ones(terms.size), terms.ravel(), bounds), (n_rows, n_terms))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)
