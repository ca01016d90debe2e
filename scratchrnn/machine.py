"""Two settings of the machine that matter more to small models than any arithmetic does."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

# Below this many multiplications, OpenBLAS keeps a product on one thread by itself.
SMALL_MATRICES = 2**18
SMALL_VECTORS = 10_000

_limiting = threading.Lock()  # held by the outermost block, which is the one that restores
_as_it_is = contextlib.nullcontext()

# Linux's allocator hands large blocks back to the system, and every training step would pay to
# fetch them again. Once it has seen a block this size freed, it keeps smaller ones.
np.empty(31 * 2**20, np.uint8)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Use one thread for matrix products, then put the old number back.

    A second thread gains little at our sizes. On a busy machine it costs several times over,
    because each product waits for a thread that is not running.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    before = []
    try:
        for library in _libraries():
            before.append((library, library.get_num_threads()))
            library.set_num_threads(1)
        yield
    finally:
        for library, threads in before:
            library.set_num_threads(threads)
        _limiting.release()


def one_thread_for(
    multiplications: int, small: int = SMALL_MATRICES
) -> contextlib.AbstractContextManager[None]:
    """`one_thread`, unless the largest product is so small that there is no need to ask."""
    return _as_it_is if multiplications < small else one_thread()


@functools.cache
def _libraries() -> list[Any]:
    """The matrix libraries whose threads we may limit."""
    if "OPENBLAS_NUM_THREADS" in os.environ:  # the user has chosen
        return []
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
