"""`python FOLDER MODULE` loads a module, and calls its functions as file descriptor 3 asks.

`python FOLDER --needs MODULE…` only says what the modules import.
"""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit("a module needs Python 3.9 or later, and this is " + sys.version.split()[0])
    # The package's folder may be shared or read-only.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    if sys.argv[1] == "--needs":
        from capdag_shim.needs import report

        report(sys.argv[2:])
        sys.exit()
    from capdag_shim.serve import serve

    sys.dont_write_bytecode = before
    serve(sys.argv.pop())
