"""Classes of processor. All the models of a class run the same machine code."""

from typing import NamedTuple


class Processor(NamedTuple):
    """In LLVM's words, as `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` take them."""

    name: str
    features: str

    def has(self, features: str) -> bool:
        return set(features.split(",")) <= set(self.features.split(","))

    @property
    def environment(self) -> dict[str, str]:
        """What makes a new process compile for it."""
        return {"NUMBA_CPU_NAME": self.name, "NUMBA_CPU_FEATURES": self.features}


# Every feature that the psABI's levels let LLVM use, so that a model must have them all.
_V2 = "+cmov,+crc32,+cx8,+cx16,+fxsr,+mmx,+popcnt,+sahf,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3"
_V3 = f"{_V2},+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_V4 = f"{_V3},+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"

# The fastest first.
CLASSES = {
    "avx512-vnni": Processor("x86-64-v4", f"{_V4},+avx512vnni"),
    "avx512": Processor("x86-64-v4", _V4),
    "avx2-vnni": Processor("x86-64-v3", f"{_V3},+avxvnni"),
    "avx2": Processor("x86-64-v3", _V3),
}


def class_of(model: Processor) -> Processor:
    """The fastest class whose code the model can run. Where there is none, the model itself."""
    return next((kind for kind in CLASSES.values() if model.has(kind.features)), model)
