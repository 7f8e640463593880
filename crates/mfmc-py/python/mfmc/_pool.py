"""Runs models in other processes.

Each is a fresh interpreter that gets the functions by value. So lambdas and the functions of a
notebook work, and a script needs no `if __name__ == "__main__"`.
"""

import contextlib
import functools
import io
import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np

from ._evaluator import Array, Evaluator, Reply
from ._key import own_packages
from .errors import InvalidError, ModelError

# The seconds that a process gets to hand in its finished runs, or to exit, before it is killed.
GRACE = 1.0

# Numerical libraries would otherwise start a thread for each core in each process.
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")

# Until it serves, Ctrl-C ends a process without a traceback.
START = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
sys.path[:] = sys.argv[2:]
from mfmc._pool import serve
serve()
"""


class RemoteError(Exception):
    """The traceback of an exception in another process."""


class Worker:
    """One process, which evaluates one batch at a time."""

    def __init__(self, threads: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # Its own group keeps the terminal's Ctrl-C away, and lets us end what it starts.
            self.process = subprocess.Popen(
                [sys.executable, "-c", START, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                env=dict.fromkeys(THREAD_LIMITS, str(threads)) | dict(os.environ),
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self.connection = Connection(ours.detach())
        self.known: set[str] = set()

    def evaluate(self, name: str, packed: bytes, inputs: Array) -> Reply:
        try:
            self.connection.send((name, None if name in self.known else packed, inputs))
            # What the model has started may hold the connection open after a crash.
            while not self.connection.poll(GRACE):
                if self.process.poll() is not None:
                    raise EOFError
            reply, raised, trace = self.connection.recv()
        except (EOFError, OSError):
            problem = f"ended its process, with the status {self.process.wait()}"
            raise ModelError(f"model {name!r} {problem}") from None
        self.known.add(name)
        if trace is None:
            return reply
        try:
            error = pickle.loads(raised)
        except Exception:
            error = ModelError(f"model {name!r} raised the exception above")
        error.__cause__ = RemoteError(f"\n{trace}")
        return reply._replace(error=error)

    def send(self, number: signal.Signals) -> None:
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)


class Pool:
    """The processes of one study, which all its plain functions share."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.workers: list[Worker] = []
        # A process starts only once it is needed, and the one used last is used first.
        self.idle: queue.LifoQueue[Worker | None] = queue.LifoQueue()
        for _ in range(size):
            self.idle.put(None)
        self.interrupted: float | None = None

    def evaluate(self, name: str, packed: bytes, inputs: Array) -> Reply:
        """Waits for a free process, and then for its outputs. Any thread may call it."""
        worker = self.idle.get()
        try:
            if self.interrupted is not None:
                raise KeyboardInterrupt
            if worker is None or worker.process.poll() is not None:
                worker = Worker(max(1, _cores() // self.size))
                self.workers.append(worker)
            return worker.evaluate(name, packed, inputs)
        finally:
            self.idle.put(worker)

    def interrupt(self) -> None:
        """Asks the processes to stop. Called again after a while, it kills them."""
        if self.interrupted is None:
            self.interrupted, number = time.monotonic(), signal.SIGINT
        elif time.monotonic() > self.interrupted + GRACE:
            number = signal.SIGKILL
        else:
            return
        for worker in self.workers:
            worker.send(number)

    def close(self) -> None:
        for worker in self.workers:
            worker.connection.close()
        deadline = time.monotonic() + GRACE
        for worker in self.workers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.process.wait(max(0.0, deadline - time.monotonic()))
            worker.send(signal.SIGKILL)
            worker.process.wait()


def _cores() -> int:
    """Those that this process may use, which under Slurm are not all."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pickler(cloudpickle.Pickler):
    """Sends the user's cached functions by value, as their plain ones are."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, functools._lru_cache_wrapper):
            own = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            if str(item.__module__).partition(".")[0] in own:
                return _cached, (item.__wrapped__, item.cache_parameters())
        return super().reducer_override(item)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def pack(evaluator: Evaluator) -> bytes:
    """The user's modules go by value too, since what is on disk may differ from what is here."""
    known = cloudpickle.list_registry_pickle_by_value()
    packages = [it for it in own_packages() if it.__name__ not in known]
    try:
        for package in packages:
            cloudpickle.register_pickle_by_value(package)
        Pickler(packed := io.BytesIO()).dump(evaluator)
        return packed.getvalue()
    except Exception as error:
        raise InvalidError(
            f"model {evaluator.name!r} cannot be sent to another process: {error}. Make that "
            "object or import its module inside the function, or leave `processes` out"
        ) from error
    finally:
        for package in packages:
            cloudpickle.unregister_pickle_by_value(package)


def serve() -> None:
    """The life of a worker. It ends when its parent closes the connection, or dies."""
    connection, evaluators = Connection(int(sys.argv[1])), {}
    os.set_inheritable(connection.fileno(), False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            name, packed, inputs = connection.recv()
            try:
                if packed is not None:
                    evaluators[name] = pickle.loads(packed)
                reply = evaluators[name](inputs)
            except Exception as error:
                reply = Reply(np.empty((0, 0)), None, 0.0, error)
            raised = trace = None
            if reply.error is not None:
                trace = "".join(traceback.format_exception(reply.error))
                with contextlib.suppress(Exception):
                    raised = cloudpickle.dumps(reply.error)
            sys.stdout.flush()
            connection.send((reply._replace(error=None), raised, trace))
