"""Palettes: our time and error beside scikit-learn's KMeans on all the pixels.

    python benchmarks/quantize.py [PHOTO ...]

Without a photograph, the large one is a sample image enlarged to 12 megapixels, with noise like a
sensor's. Both sides go from pixels in memory to codes. Our error is that of the rounded palette.
"""

import sys
import time

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image
from timing import best_time

from centroidal.workflows.quantize.quantize import quantize


def enlarged(pixels: np.ndarray) -> np.ndarray:
    large = np.asarray(Image.fromarray(pixels).resize((4240, 2832), Image.Resampling.BICUBIC))
    noise = 2 * np.random.default_rng(0).standard_normal(large.shape, np.float32)
    return (large + noise).round().clip(0, 255).astype(np.uint8)


def error(pixels: np.ndarray, decoded: np.ndarray) -> float:
    gaps = pixels.astype(np.float32) - decoded.reshape(pixels.shape)
    return float(np.square(gaps).mean(dtype=np.float64))


def compare(name: str, pixels: np.ndarray, colors: int) -> bool:
    ours = error(pixels, quantize(pixels, colors).decode())
    our_time = best_time(lambda: quantize(pixels, colors), seconds=0.5)
    began = time.perf_counter()
    peer = KMeans(colors, random_state=0).fit(pixels.reshape(-1, 3).astype(np.float32))
    peer_time = time.perf_counter() - began
    exact, rounded = (
        error(pixels, centers[peer.labels_])
        for centers in (peer.cluster_centers_, peer.cluster_centers_.round())
    )
    print(
        f"{name:<18}{pixels.size / 3e6:5.1f} MP{colors:5} colours{our_time:8.3f} s"
        f"{peer_time:8.2f} s{peer_time / our_time:7.1f}x{ours:10.2f}{rounded:10.2f}{exact:10.2f}",
        flush=True,
    )
    return ours <= rounded


if __name__ == "__main__":
    print(
        f"{'':39}{'ours':>10}{'sklearn':>10}{'':8}{'our MSE':>10}{'sklearn':>10}{'unrounded':>10}"
    )
    samples = {name: load_sample_image(name) for name in ("china.jpg", "flower.jpg")}
    large = {path: np.asarray(Image.open(path).convert("RGB")) for path in sys.argv[1:]}
    large = large or {"china, enlarged": enlarged(samples["china.jpg"])}
    cases = [(*sample, colors) for sample in samples.items() for colors in (4, 16, 64, 256)]
    cases += [(*photo, 16) for photo in large.items()]
    if not all([compare(*case) for case in cases]):  # noqa: C419
        sys.exit("an error is higher than scikit-learn's")
