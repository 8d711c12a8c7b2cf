"""Limit the threads of the linear algebra libraries during a fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)  # finding them is slow
_limiting = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Let NumPy and SciPy use one thread each, inside a ``with`` block.

    Each has its own pool of threads. On many small products the two pools
    wait for each other, and a fit can then take 20 times as long.
    """
    # If two fits overlap, only the first sets the limit. The second would
    # take that limit for the user's own setting, and restore it at its end.
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()
