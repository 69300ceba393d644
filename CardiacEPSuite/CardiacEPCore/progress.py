"""Progress callbacks. A callback may raise `Cancelled`, so long jobs call it about once a second.

Work on arrays that cannot do so is marked `in_worker`, which keeps a panel alive meanwhile.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

_ATTEND_EVERY_S = 0.05
_attend: ContextVar[Callable[[], object] | None] = ContextVar("attend", default=None)

Progress = Callable[[float, str], None]
"""Takes the fraction done, from 0 to 1, and the name of the current stage."""


def silent(fraction: float, stage: str) -> None:
    """Ignore progress."""


def span(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for a step that covers `start` to `stop` of a larger job."""
    return lambda fraction, stage: progress(start + fraction * (stop - start), stage)


def steps(items: Sequence[T], progress: Progress, stage: str) -> Iterator[tuple[T, Progress]]:
    """Report before each item, and yield it with the callback for its share of the job."""
    for index, item in enumerate(items):
        share = span(progress, index / len(items), (index + 1) / len(items))
        share(0, stage)
        yield item, share


@contextmanager
def attending(attend: Callable[[], object]) -> Iterator[None]:
    """Within the block, call `attend` on this thread whenever it waits for a function that is `in_worker`.

    If `attend` raises, the wait ends at once, and the function runs to its end unheeded.
    """
    token = _attend.set(attend)
    try:
        yield
    finally:
        _attend.reset(token)


def in_worker(function: Callable[P, T]) -> Callable[P, T]:
    """Run a function on another thread while the caller is `attending` to a window, and else call it as it is.

    The caller waits for its value or its error either way. The function must not touch a node or a widget, which
    belong to the main thread. A library call that keeps Python's global lock still holds up the window.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        attend = _attend.get()
        if attend is None:
            return function(*args, **kwargs)
        attend()
        context = copy_context()
        context.run(_attend.set, None)
        with _garbage_kept():
            worker = ThreadPoolExecutor(1)
            future = worker.submit(lambda: context.run(function, *args, **kwargs))
            worker.shutdown(wait=False)
            while wait([future], _ATTEND_EVERY_S).not_done:
                attend()
        return future.result()

    return call


@contextmanager
def _garbage_kept() -> Iterator[None]:
    """A collection on the worker's thread could destroy a widget or a node there."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
