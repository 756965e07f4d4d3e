"""Imported before upstream's package, whose default registry is a public address."""

import os
import sys

REACHING_OUT = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}


def refuse(event, _args):
    # An exception could be caught, and the attempt would then go unnoticed.
    if event in REACHING_OUT:
        print(f"offline: refused {event}", file=sys.stderr, flush=True)
        os._exit(70)


sys.addaudithook(refuse)
