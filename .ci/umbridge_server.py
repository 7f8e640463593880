"""Serves the Ishigami models on a free port of 127.0.0.1, and writes that port to a file."""

import math
import socket
import sys
from functools import partial
from pathlib import Path

import umbridge
from aiohttp import web
from ishigami import ishigami

Config = dict[str, str]


class Ishigami(umbridge.Model):
    def get_input_sizes(self, config: Config) -> list[int]:
        return [2, 1]

    def get_output_sizes(self, config: Config) -> list[int]:
        return [1]

    def supports_evaluate(self) -> bool:
        return True

    def __call__(self, inputs: list[list[float]], config: Config) -> list[list[float]]:
        (z1, z2), (z3,) = inputs
        level = config.get("level") or self.name
        if level == "diverging":
            return [[math.nan if z1 > 0 else z1]]
        return [[ishigami(level, z1, z2, z3)]]


def run_on(listener: socket.socket, app: web.Application, port: int) -> None:
    run_app(app, sock=listener, print=None)


# The library would listen on every interface.
listener = socket.create_server(("127.0.0.1", 0))
run_app = web.run_app
web.run_app = partial(run_on, listener)
Path(sys.argv[1]).write_text(str(listener.getsockname()[1]))
umbridge.serve_models([Ishigami("fine"), Ishigami("any")])
