// Installs the released Python packages capdag and tolquane in .venv, to test and time against.
import { resolve } from 'node:path';

import { $ } from 'execa';

const PINS = ['capdag==1.524.58', 'tolquane==1.3.2'];

/** Returns the folder of the environment's programs. */
export function installPythonPeers() {
  const bin = resolve('.venv/bin');
  const { stdout } = $.sync({ lines: true, reject: false })`${bin}/python3 -m pip freeze`;
  if (!PINS.every((pin) => stdout?.includes(pin))) {
    $.sync`python3 -m venv --clear .venv`;
    $.sync`${bin}/python3 -m pip install -q --disable-pip-version-check ${PINS}`;
  }
  return bin;
}
