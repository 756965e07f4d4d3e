"""Reads descriptions of graphs as JSON, runs each on Tolquane, and prints the results."""

import json
import sys

import tolquane as tq


def whose(item, ctx):
    ctx.send([ctx.index, item])


def uneven(items):
    for _ in range(len(items) % 3):
        yield [n * 2 for n in items]


def collatz(pair):
    n, steps = pair
    return [n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1]


def route(pair, ctx):
    if pair[0] == 1:
        ctx.send(pair[1])
    else:
        ctx.feedback(pair)


class Sum:
    def __init__(self):
        self.total = 0

    def __call__(self, n):
        self.total += n
        return tq.SKIP

    def on_end(self, ctx):
        ctx.send([ctx.index, self.total])


NODES = {
    "whose": whose,
    "uneven": uneven,
    "collatz": collatz,
    "route": route,
    "Sum": Sum,
    "double": lambda n: n * 2,
    "odd": lambda n: n if n % 2 else tq.SKIP,
    "r": lambda item: ["R", item],
    "g": lambda item: ["G", item],
    "size": len,
}
CODE = {"key", "emitter", "collector", "R", "G"}


def build(spec):
    if isinstance(spec, str):
        return NODES[spec]
    block, *parts, options = spec
    options = {k: NODES[v] if k in CODE and v else v for k, v in options.items()}
    return getattr(tq, block)(*map(build, parts), **options)


def outcome(case):
    try:
        out = tq.to_list()
        tq.run(tq.from_iterable(case["items"]) >> build(case["graph"]) >> out, runtime="sync")
        return out.items
    except tq.GraphError:
        return "refused"


json.dump([outcome(case) for case in json.load(sys.stdin)], sys.stdout)
