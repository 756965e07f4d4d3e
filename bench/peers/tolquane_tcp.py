"""tolquane_tcp.py FILE BATCH GROUP PORT PORT: the lines go to a second group, and come back in capitals."""

import os
import sys

import tolquane as tq

path, batch, group, near, far = sys.argv[1:]


@tq.source
def lines():
    with open(path) as file:
        yield from file


@tq.node
def shout(line):
    return line.upper()


@tq.sink
def show(line):
    sys.stdout.write(line)


deploy = {
    "options": {"secret": os.environ["CAPDAG_SECRET"]},
    "groups": {
        "near": {"endpoint": f"127.0.0.1:{near}", "nodes": ["lines", "show"]},
        "far": {"endpoint": f"127.0.0.1:{far}", "nodes": ["shout"]},
    },
}
tq.run(lines >> shout >> show, deploy=deploy, group=group, batch=int(batch), capacity=max(1024, 8 * int(batch)))
