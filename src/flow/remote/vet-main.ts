import { writeFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { serialize } from 'node:v8';

import { type Failure, toFailure } from '../../events/failure.js';
import { childrenOf, type BlockShape, shapeIn } from '../blocks/shape.js';
import { pendingWork } from '../pending-work.js';
import { wire } from '../wiring/wire.js';
import { type SideEffect, noteLeftovers, stdinEffect, stopAtEffects, TIMER } from './effects.js';
import { serializeFailure } from './messages.js';
import { defaultGraph, loadModule, refused, unloadable } from './modules.js';
import { withoutCode } from './shipping.js';
import type { VetAnswer, VetRequest } from './vet.js';

/* The process in which `vet` loads a module. Exiting with status 0 and no answer means it passed. */

const ANSWER_FD = 3;
const NATIVE_CODE = /ERR_DLOPEN_DISABLED|loading addons is disabled|node:sqlite/;

const { path, name, hasWorkers, inspects } = JSON.parse(process.argv[2]!) as VetRequest;
process.argv = process.argv.slice(3);

process.on('uncaughtException', (thrown) => fail(unloadable(name, thrown)));
stopAtEffects(refuse);
const leftover = hasWorkers ? noteLeftovers() : undefined;

const exports = await loadModule(path, name).catch(toFailure);
refuse(stdinEffect());
// Signals, and the ends of timers, are delivered in the next turn of the event loop.
await setImmediate();
await setImmediate();
try {
  if (exports instanceof Error) throw exports;
  refuse(leftover?.());
  // Work that the module started and did not await may still write.
  await pendingWork(100);
  refuse(leftover?.());
  if (hasWorkers && process.getActiveResourcesInfo().includes('Timeout')) refuse(TIMER);
  // A source such as readline's reads stdin at once, but never moves to a worker, so it is allowed.
  if (hasWorkers && !Object.values(exports).map(shapeIn).some(startsWithStream))
    refuse(stdinEffect());
  if (inspects) answer({ graph: withoutCode(wire(defaultGraph(exports, name))) });
} catch (thrown) {
  fail(toFailure(thrown));
}
// The exit handlers of packages run now, under the same restrictions.
process.exit(0);

function startsWithStream(shape: BlockShape | undefined): boolean {
  if (shape?.type === 'node') return shape.parts[0]?.readsStream === true;
  return shape !== undefined && startsWithStream(childrenOf(shape)[0]);
}

function refuse(effect: SideEffect | undefined): void {
  if (effect === undefined) return;
  const { problem, hint, place } = effect;
  fail(refused(name, place ? `${problem} (${place})` : problem, hint));
}

function fail(failure: Failure): void {
  if (!inspects || !NATIVE_CODE.test(failure.message))
    return answer({ serialized: serializeFailure(failure) });
  const problem = 'imports native code as it loads, which could change a file unseen';
  const hint = 'import it in the node that uses it, with `await import(…)` in a `factory`';
  answer({ serialized: serializeFailure(refused(name, problem, hint)) });
}

/** None of the module's code runs after this, not even an exit handler. */
function answer(what: VetAnswer): void {
  writeFileSync(ANSWER_FD, serialize(what));
  process.kill(process.pid, 'SIGKILL');
}
