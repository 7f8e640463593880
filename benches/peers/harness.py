"""What every peer's script shares: the request, the answer and the rule for timing."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# JAX has no dependable setting for one thread, so the whole process keeps to one core.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def request() -> Any:
    """The JSON that the comparison left in the working folder."""
    return json.loads(Path("request.json").read_text())


def answer(value: Any) -> None:
    """Prints the script's one JSON value. Arrays become lists."""
    print(json.dumps(value, default=lambda array: array.tolist()))


def fastest(work: Callable[[], T]) -> tuple[float, T]:
    """The seconds of the fastest call, and its result, by the rule in `timing.rs`.

    The first call is not timed, which leaves compilation out.
    """
    result = work()
    times: list[float] = []
    while sum(times) < 1.0 or (len(times) < 3 and min(times) < 2.0):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_solver(peer: str, solve: Callable[[Any], Any], rows: Any, stride: int = 1) -> Any:
    """Times a solver on every `stride`-th row."""
    seconds, outputs = fastest(lambda: solve(rows[::stride]))
    return {"peer": peer, "seconds": seconds, "stride": stride, "outputs": outputs}
