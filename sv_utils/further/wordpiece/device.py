"""Where the work is done. Each device is a function: a batch of texts → its `Windows`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import config

from sv_utils.errors import InputError, how_to_install, require_choice
from sv_utils.further.wordpiece.model import WordPiece
from sv_utils.further.wordpiece.windows import Layout, Windows
from sv_utils.kernels import Spans
from sv_utils.kernels.cache import Encode

_GPU_PACKAGES = 'cupy-cuda13x "numba-cuda[cu13]" "numpy<2.5"'
_IS_SIMULATED = bool(getattr(config, "ENABLE_CUDASIM", False))  # NUMBA_ENABLE_CUDASIM=1


def array_library(device: str) -> Any:
    """NumPy or CuPy. The simulator's kernels run on the CPU, so they take NumPy arrays."""
    require_choice("device", device, ["cpu", "cuda"])
    if device == "cpu" or _IS_SIMULATED:
        return np
    try:
        import cupy
        from numba import cuda

        cupy.cuda.runtime.getDeviceCount()
        cuda.current_context()
    except Exception as error:  # a missing package, library, driver or card each have their own
        raise InputError(
            f"The device cuda needs an NVIDIA GPU, its driver and two packages ({error}). "
            "The device cpu gives the same result.\n" + how_to_install(_GPU_PACKAGES)
        ) from error
    return cupy


def has_gpu() -> bool:
    try:
        return array_library("cuda") is not np
    except InputError:
        return False


def on_device(device: str, model: WordPiece, layout: Layout) -> Callable[[Spans], Windows]:
    xp = array_library(device)
    if device == "cpu":
        return partial(_on_cpu, model.block_encoder(), layout)

    from sv_utils.further.wordpiece.gpu import GpuTokenizer

    if "_gpu" not in vars(model):  # the tables stay on the GPU for as long as the model lives
        vars(model)["_gpu"] = GpuTokenizer(model, xp)
    return partial(vars(model)["_gpu"], layout)


def _on_cpu(encode: Encode, layout: Layout, texts: Spans) -> Windows:
    ids, bounds = encode(texts)
    starts, held, metadata = layout.plan(np.diff(bounds).astype(int), np)
    padded = np.pad(ids, (layout.margin, layout.length))
    rows = np.lib.stride_tricks.sliding_window_view(padded, layout.length)[starts]
    mask = np.arange(layout.length) < (held + len(layout.frame))[:, None]
    rows[~mask] = layout.padding
    if layout.frame:
        rows[:, 0], rows[np.arange(len(rows)), held + 1] = layout.frame
    return Windows(rows, mask.astype(np.int32), metadata)
