"""tolquane_rates.py pipeline|farm|spin ITEMS [WORKERS]: the jobs of bench/flows.mjs."""

import sys
import time

import tolquane as tq


def double(n):
    return n * 2


def spin(n):
    for _ in range(100_000):
        n = (n * 1103515245 + 12345) & 0xFFFFFFFF
    return n


class Total:
    total = 0

    def __call__(self, n):
        self.total += n

    def on_end(self, ctx):
        print(self.total)


if __name__ == "__main__":
    job, numbers = sys.argv[1], tq.from_iterable(range(int(sys.argv[2])))
    if job == "pipeline":
        began = time.perf_counter()
        tq.run(numbers >> tq.sink(Total))
        with open("tolquane.seconds", "a") as file:
            print(time.perf_counter() - began, file=file)
    else:
        workers = tq.farm(double if job == "farm" else spin, int(sys.argv[3]))
        tq.run(numbers >> workers >> tq.sink(Total), runtime="processes")
