"""The step of `make wheel` that puts compiled kernels in the wheel. Other builds skip it."""

import os
from functools import partial
from importlib.metadata import distribution

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

from centroidal.compiling.kernels import compile_kernels, fill_cache
from centroidal.runtime.cache import SHIPPED, compile_again
from centroidal.runtime.host import IS_X86, PROCESSOR
from centroidal.runtime.processors import CLASSES


def other_classes():
    names = os.environ.get("PROCESSORS", " ".join(CLASSES) if IS_X86 else "").split()
    if unknown := set(names) - set(CLASSES):
        raise ValueError(f"PROCESSORS may name {', '.join(CLASSES)}; got {', '.join(unknown)}.")
    return [CLASSES[name] for name in names if CLASSES[name] != PROCESSOR]


class KernelsHook(BuildHookInterface):
    def initialize(self, version, build_data):
        others, own = other_classes(), compile_kernels()
        files = list(own)
        # Nothing is run for the other classes, so this machine need not belong to them.
        again = [partial(compile_again, file) for file in own]
        for processor in others:
            files += fill_cache(again, environment=processor.environment)
        folder = f"centroidal/{SHIPPED.name}"
        build_data["force_include"] |= {str(file): f"{folder}/{file.name}" for file in files}
        # The kernels link only to Python and Numba, so they run wherever this build of Numba does.
        lines = distribution("numba").read_text("WHEEL").splitlines()
        tags = [line.removeprefix("Tag: ") for line in lines if line.startswith("Tag: ")]
        build_data.update(tag=tags[-1], pure_python=False)
