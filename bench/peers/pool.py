"""pool.py FILE: an ordered map of a trivial function on two processes."""

import sys
from multiprocessing import Pool


def shout(line):
    return line.upper()


if __name__ == "__main__":
    with open(sys.argv[1]) as lines, Pool(2) as pool:
        sys.stdout.writelines(pool.imap(shout, lines, chunksize=2048))
