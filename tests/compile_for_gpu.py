"""Compile each CUDA kernel to PTX, for the types that it is really given. This needs no GPU.

.ci/run runs it in an environment with the gpu extra.
"""

from types import SimpleNamespace
from unittest.mock import patch

from numba import cuda
from numba.cuda.typing.typeof import typeof

from sv_utils.further.wordpiece import device, kernels, tokenize, train
from sv_utils.further.wordpiece.gpu import GpuTokenizer

CARD = SimpleNamespace(compute_capability=(7, 5))  # the oldest that CUDA 13 supports
ONE_THREAD = SimpleNamespace(grid=lambda _: 0, gridsize=lambda _: 1)


def launches():
    """The argument types of each kernel, from a run of them all as plain Python."""
    seen = {}

    def launch(_, kernel, *arguments):
        seen[kernel.py_func] = tuple(map(typeof, arguments))
        kernel.py_func(*arguments)

    with (
        patch.object(device, "_IS_SIMULATED", True),
        patch.object(GpuTokenizer, "_launch", launch),
        patch.multiple(kernels, cuda=ONE_THREAD, _child=kernels._child.py_func),
    ):
        tokenize(["på sjön"], train(["på sjön"], 20), device="cuda")
    return seen


def test_every_kernel_compiles():
    seen = launches()
    public = {name for name, value in vars(kernels).items() if hasattr(value, "py_func")}
    assert {function.__name__ for function in seen} == public - {"_child"}
    for function, types in seen.items():
        # A call to a device function asks the card what to compile for.
        with patch("numba.cuda.dispatcher.get_current_device", lambda: CARD):
            ptx, _ = cuda.compile_ptx(function, types, cc=CARD.compute_capability)
        assert ".entry" in ptx and function.__name__ in ptx
