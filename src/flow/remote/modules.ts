import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { Failure, toFailure } from '../../events/failure.js';
import { failureOf } from '../../sdk/errors.js';
import { deferred } from '../../async/waiting.js';
import { type BlockShape, shapeIn } from '../blocks/shape.js';
import { refuseRuns } from './run-guard.js';

export type ModuleExports = Readonly<Record<string, unknown>>;

export function pathOf(module: string | URL): string {
  const path = String(module).startsWith('file:') ? fileURLToPath(module) : String(module);
  try {
    return realpathSync(path);
  } catch (thrown) {
    throw toFailure(thrown, 'cannot find the module of the flow');
  }
}

/** Undefined under `node -e` or in the REPL. */
export function mainScript(): string | undefined {
  const [, script] = process.argv;
  return script === undefined ? undefined : resolved(resolve(script), resolve(script));
}

/** Imports a module that must not run a graph itself. `name` is what messages call it. */
export async function loadModule(path: string, name: string): Promise<ModuleExports> {
  const refusal = deferred<never>();
  const stuck = (): void =>
    refusal.reject(refused(name, 'waits for ever as it loads', 'await that in a node'));
  const hint = 'export the graph, and leave the running to `capdag run` or to another script';
  const allowRuns = refuseRuns(() =>
    refusal.reject(refused(name, 'runs a graph as it loads', hint)),
  );
  process.once('beforeExit', stuck);
  const loading = importModule(path).catch((thrown) => Promise.reject(unloadable(name, thrown)));
  const exports = await Promise.race([loading, refusal.promise]);
  process.off('beforeExit', stuck);
  allowRuns();
  return exports;
}

export function defaultGraph(exports: ModuleExports, name: string): BlockShape {
  const shape = shapeIn(exports.default);
  if (shape) return shape;
  const hint =
    'end it with `export default pipeline(…)`, and leave the running to the command; ' +
    `a module of caps goes with a machine, as --module ${name}`;
  throw refused(name, 'exports no graph as its default', hint);
}

export function refused(name: string, problem: string, hint: string): Failure {
  return new Failure({ kind: 'InvalidGraph', message: `${name} ${problem}`, hint });
}

export function unloadable(name: string, thrown: unknown): Failure {
  const failure = failureOf(thrown);
  const message = `cannot load ${name}: ${failure.message}`;
  return failure.with({ kind: 'InvalidGraph', class: 'input', message });
}

/** Where capdag is not installed beside the module, a hook supplies it. That costs a thread. */
export async function importModule(path: string): Promise<ModuleExports> {
  if (resolved('capdag/flow', path))
    return (await import(pathToFileURL(path).href)) as ModuleExports;
  const { load } = await import('../../module-host/load.js');
  return (await load(path)).exports;
}

function resolved(specifier: string, from: string): string | undefined {
  try {
    return createRequire(from).resolve(specifier);
  } catch {
    return undefined;
  }
}
