import { spawnSync } from 'node:child_process';

import { Failure, usage } from '../../events/failure.js';
import { shapeIn } from '../../flow/blocks/shape.js';
import { catalogOf, namesIn, type Origin } from '../../flow/remote/catalog.js';
import { refusePrograms, START_IT_IN_A_NODE } from '../../flow/remote/doors.js';
import { importModule, pathOf } from '../../flow/remote/modules.js';
import { OFFER, type Taker } from '../../flow/remote/offer.js';
import { Patches } from '../../flow/remote/patches.js';
import { silence, spareFiles } from '../../flow/remote/spare-files.js';
import type { WiredGraph } from '../../flow/wiring/graph.js';
import { wire } from '../../flow/wiring/wire.js';
import { lookAt } from '../../io/paths.js';
import { placeInReport } from '../../project/modules/place.js';
import { failureOf } from '../../sdk/errors.js';
import { deferred } from '../../stream/waiting.js';
import type { RunFlags } from '../flags.js';
import type { Session } from '../session.js';

const FOR_MACHINES =
  'input filesFrom null lines from live selector arg control output force keepIntermediates ' +
  'jobs keepGoing resume workers devBin module config traceFrames';
const HINT = 'end it with `export default pipeline(…)`, and leave the running to the command';

export interface LoadedFlow {
  readonly graph: WiredGraph;
  readonly origin: () => Origin;
}

interface Restraint {
  /** As it loads, the module changes no file that exists, such as a sink's, and starts no program. */
  readonly sparesFiles?: boolean;
  /** As it loads, it prints nothing on stdout. */
  readonly isSilent?: boolean;
}

/** The module sees `words` as its own arguments, and its printing goes the way of results. */
export async function loadFlow(
  file: string,
  words: string[],
  session: Session,
  { sparesFiles, isSilent }: Restraint = {},
): Promise<LoadedFlow> {
  const { flags, scope } = session.context;
  const { stdout, stderr } = session.stdio;
  const odd = FOR_MACHINES.split(' ').find((key) => flags[key as keyof RunFlags] !== undefined);
  if (odd !== undefined) {
    const flag = odd.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    throw usage(`--${flag} is for machines`, 'a flow has its sources, sinks and farms in its code');
  }
  if (!lookAt(file)?.isFile()) throw usage(`there is no flow module ${file}`);
  const path = pathOf(file);
  process.argv = [process.execPath, path, ...words];
  (flags.json ? stderr : stdout).adopt(process.stdout);
  stderr.adopt(process.stderr);

  const refusal = deferred<never>();
  const refuse = (problem: string, hint = HINT): void =>
    refusal.reject(new Failure({ kind: 'InvalidGraph', message: `${file} ${problem}`, hint }));
  const patches = new Patches();
  if (sparesFiles) {
    const problem = 'starts a program as it loads, and here loading it must change nothing';
    spareFiles(patches);
    refusePrograms(patches, () => refuse(problem, START_IT_IN_A_NODE));
  }
  if (isSilent) silence(patches, process.stdout);
  patches.turn(true);

  const stuck = (): void => refuse('waits for ever as it loads');
  const take: Taker = (_, how) =>
    how === 'run' ? (refuse('runs a graph as it loads'), new Promise(() => {})) : undefined;
  Object.assign(globalThis, { [OFFER]: take });
  process.once('beforeExit', stuck);
  const loading = importModule(path).catch((thrown) => Promise.reject(unloadable(file, thrown)));
  const exports = await scope
    .race(Promise.race([loading, refusal.promise]))
    .finally(() => patches.turn(false));
  process.off('beforeExit', stuck);
  Reflect.deleteProperty(globalThis, OFFER);
  const shape = shapeIn(exports.default);
  if (shape === undefined) {
    throw new Failure({
      kind: 'InvalidGraph',
      message: `${file} exports no graph as its default`,
      hint: `${HINT}; a module of caps goes with a machine, as --module ${file}`,
    });
  }
  const origin = (): Origin => ({ path, from: 'exports', names: namesIn(catalogOf(exports)) });
  return { graph: wire(shape), origin };
}

function unloadable(file: string, thrown: unknown): Failure {
  const failure = failureOf(thrown);
  // Only Node's own report says where a syntax error is.
  const report =
    thrown instanceof SyntaxError && spawnSync(process.execPath, ['--check', pathOf(file)]);
  const at = report ? placeInReport(report.stderr.toString()) : undefined;
  const message = `cannot load ${file}: ${failure.message}`;
  return failure.with({ kind: 'InvalidGraph', class: 'input', message, at });
}
