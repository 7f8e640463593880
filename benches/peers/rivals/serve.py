"""Answers each line of standard input, a study, with the estimates of the rival that it names."""

import importlib
import json
import sys

from study import Study, send

for line in sys.stdin.buffer:
    request = json.loads(line)
    rival = importlib.import_module(request["script"])
    try:
        send({"estimates": rival.estimate(Study(**request["study"]), **request["settings"])})
    except Exception as error:
        send({"failure": repr(error)})
