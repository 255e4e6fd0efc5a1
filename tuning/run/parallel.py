"""Runs work on several CPUs, and on no more than --jobs allows."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
# taskset or a batch system may have left this process only some of the machine's.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Ctrl-C and errors reach only one thread. This tells the others to stop their programs.
cancelled = threading.Event()
_limit: int | None = None


def limit_jobs(count: int | None) -> None:
    global _limit
    _limit = count


def job_count(otherwise: int = CORES) -> int:
    return _limit or otherwise


def dealt(items: Sequence[T], count: int) -> list[Sequence[T]]:
    """In turns, into at most `count` shares, of which none is empty."""
    return [items[first::count] for first in range(min(count, len(items)))]


def in_parallel(work: Callable[[T], None], items: Sequence[T], threads: int = 0) -> None:
    """Starts them in their order."""
    pool = ThreadPoolExecutor(threads or job_count())
    # From within such work, an error has yet to reach the main thread, and must be there first.
    stop = cancelled if threading.current_thread() is threading.main_thread() else threading.Event()
    try:
        futures = [pool.submit(work, item) for item in items]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
    except BaseException:
        stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        stop.clear()
