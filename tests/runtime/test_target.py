"""Kernels compile for a class of processor, apart from everyone else's Numba code."""

import gc
import pickle
from typing import NamedTuple

import numpy as np
import pytest

from centroidal.runtime.host import BYTE_DOT_LANES, HAS_DOT_INSTRUCTION, PROCESSOR
from centroidal.runtime.jit import Pinned, kernel
from centroidal.runtime.processors import CLASSES, Processor, class_of
from centroidal.runtime.simd import add_product, load, store
from centroidal.runtime.target import Kernel


@pytest.mark.parametrize("name", CLASSES)
def test_a_model_gets_the_fastest_class_that_it_can_run(name):
    kind = CLASSES[name]
    assert class_of(Processor("model", f"+sha,-amx-tile,{kind.features}")) == kind
    for feature in kind.features.split(","):
        lacking = [f"-{f[1:]}" if f == feature else f for f in kind.features.split(",")]
        model = Processor("model", ",".join(lacking))
        assert class_of(model) != kind
        assert model.has(class_of(model).features)


def test_other_processors_are_compiled_for_by_model():
    for model in (Processor("neoverse-v2", "+neon,+sve"), Processor("apple-m1", "")):
        assert class_of(model) == model


def products_of_64_lanes(dtype, instruction):
    def square(values):
        lanes = load(values, 0, 64)
        store(values, 0, add_product(lanes, lanes, lanes))

    compiled = Kernel(square)
    compiled._cache.load_overload = compiled._cache.save_overload = lambda *_: None
    compiled(np.ones(64, dtype))
    [assembly] = compiled.inspect_asm().values()
    return [line for line in assembly.splitlines() if instruction in line]


@pytest.mark.skipif(not PROCESSOR.has("+avx512f"), reason="needs AVX-512")
def test_avx512_keeps_its_whole_vectors():
    products = products_of_64_lanes(np.float32, "vfmadd")
    assert len(products) == 4
    assert all("zmm" in line for line in products)


@pytest.mark.skipif(not PROCESSOR.has("+avx2,+fma"), reason="needs AVX2")
def test_bytes_take_one_product_for_each_register():
    products = products_of_64_lanes(np.int32, "vpdpbusd" if HAS_DOT_INSTRUCTION else "vpmaddubsw")
    assert len(products) == 64 // BYTE_DOT_LANES


@pytest.mark.skipif(not PROCESSOR.has("+dotprod"), reason="needs NEON's dot product")
def test_bytes_take_neons_dot_product():
    assert len(products_of_64_lanes(np.int32, "sdot")) == 64 // BYTE_DOT_LANES


@pytest.mark.slow
def test_other_numba_code_compiles_as_before(run_python, tmp_path):
    script = """
        import numba, numpy as np
        from llvmlite import binding
        from centroidal.geometry.checking import check_rows
        from centroidal.runtime.threads import Team
        for dtype in (np.float32, np.float64):
            theirs = numba.njit(lambda a, b: np.ones(min(a, b)).sum())
            print(check_rows(np.full((9, 2), -3, dtype), Team()).magnitude, theirs(2, 5))
        print(theirs.targetctx.codegen().magic_tuple()[1] == binding.get_host_cpu_name())
    """
    printed = run_python(script, NUMBA_CACHE_DIR=str(tmp_path))
    assert printed.split() == ["3.0", "2.0", "3.0", "2.0", "True"]


class Mixed(NamedTuple):
    values: np.ndarray
    numbers: tuple
    flag: bool


@kernel
def unpack(mixed):
    return mixed.values[1, 0], mixed.values.shape, mixed.numbers, mixed.flag


@kernel
def calls_a_kernel(mixed):
    return unpack(mixed)[0] + 1


NUMBERS = (-5, np.int32(-7), np.uint8(200), np.uint64(2**64 - 1), 0.1, np.float32(0.5), (1, 2))
MIXED = Mixed(np.arange(6.0).reshape(2, 3).T, NUMBERS, True)


def test_arguments_arrive_whole():
    assert unpack(MIXED) == (1.0, (3, 2), NUMBERS, True)
    assert calls_a_kernel(MIXED) == 2.0
    assert gc.isenabled()


@pytest.mark.parametrize(
    "change",
    [{"values": None}, {"values": np.ones((2, 2), np.float32)}, {"numbers": ("a", *NUMBERS[1:])}],
)
def test_a_pinned_kernel_refuses_what_it_cannot_read(change):
    pinned = Pinned(unpack)
    pinned.call(MIXED)
    with pytest.raises(TypeError):
        pinned.call(MIXED._replace(**change))


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(unpack)) is unpack
