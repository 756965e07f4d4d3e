// Installs the released Python packages capdag and tolquane in .venv, to test and time against.
import { resolve } from 'node:path';

import { execaSync } from 'execa';

const PINS = ['capdag==1.524.58', 'tolquane==1.3.2'];

/** `more` are further pins. Returns the folder of the environment's programs. */
export function installPythonPeers(more = []) {
  const pins = [...PINS, ...more];
  const bin = resolve('.venv/bin');
  const python = `${bin}/python3`;
  const { stdout } = execaSync(python, ['-m', 'pip', 'freeze'], { lines: true, reject: false });
  if (!pins.every((pin) => stdout?.includes(pin))) {
    execaSync('python3', ['-m', 'venv', '--clear', '.venv']);
    execaSync(python, ['-m', 'pip', 'install', '-q', '--disable-pip-version-check', ...pins]);
  }
  return bin;
}
