import { fstatSync, readFileSync, statSync } from 'node:fs';

import { Spare } from '../process/spare.js';
import { TAME } from '../project/bundled/tame.js';

/* This runs before the rest of the command is even loaded. Most runs need another Node. */

const LONGEST_GLANCED_AT = 1 << 16;
const STEP = /->\s*([^\s>]+?)\s*->/g;

/** A guess, on which only time depends. */
function mayNeedProcess(machine = ''): boolean {
  const text = machine.startsWith('[') ? machine : glanceAt(machine);
  const caps = [...text.matchAll(STEP)].map(([, cap = '']) => cap);
  return caps.length === 0 || !caps.every((cap) => TAME.has(cap)) || fstatSync(0).isFIFO();
}

function glanceAt(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LONGEST_GLANCED_AT ? readFileSync(path, 'utf8') : '';
  } catch {
    return '';
  }
}

const [command, machine] = process.argv.slice(2);

export const spare =
  command === 'run' && mayNeedProcess(machine)
    ? new Spare(`${__dirname}/cartridge.cjs`)
    : undefined;
