"""tolquane_flows.py farm|log FILE: the same jobs as flows."""

import re
import sys

import tolquane as tq

DIGITS = re.compile(r"[0-9]+")


@tq.source
def lines():
    with open(sys.argv[2]) as file:
        yield from file


def shout(line):
    return line.upper()


@tq.node
def errors(line):
    return line if "ERROR" in line else tq.SKIP


@tq.node
def mask(line):
    return DIGITS.sub("N", line)


@tq.sink
def show(line):
    sys.stdout.write(line)


if __name__ == "__main__":
    if sys.argv[1] == "farm":
        tq.run(lines >> tq.farm(shout, workers=2, ordered=True) >> show, runtime="processes")
    else:
        tq.run(lines >> errors >> mask >> tq.node(shout) >> show)
