// Installs the released Python packages capdag and tolquane in .venv, as peers.
import { execFileSync, spawnSync } from 'node:child_process';
import { resolve } from 'node:path';

const PINS = ['capdag==1.524.58', 'tolquane==1.3.2'];

/** Answers with the folder of the environment's programs. */
export function installPythonPeers() {
  const bin = resolve('.venv/bin');
  const python = `${bin}/python3`;
  const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });
  const installed = spawnSync(python, ['-m', 'pip', 'freeze'], { encoding: 'utf8' }).stdout ?? '';
  if (!PINS.every((pin) => installed.split('\n').includes(pin))) {
    run('python3', '-m', 'venv', '--clear', '.venv');
    run(python, '-m', 'pip', 'install', '-q', '--disable-pip-version-check', ...PINS);
  }
  return bin;
}
