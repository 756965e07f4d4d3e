import type { Failure } from '../../events/failure.js';
import type { Scope } from '../../async/scope.js';
import type { UserFunction } from '../blocks/shape.js';
import { miswired, withFix } from '../errors.js';
import type { WiredNode } from '../wiring/graph.js';
import { catalogOf } from './catalog.js';
import { type ModuleExports, importModule, mainScript, pathOf } from './modules.js';
import { vet } from './vet.js';

/** A vetted module, and the names under which a worker that loads it will know each function. */
export interface WorkerModule {
  readonly path: string;
  /** The folder that this process was in when it loaded the module. */
  readonly cwd: string;
  readonly names: WeakMap<UserFunction, string>;
}

export function workerModuleOf(exports: ModuleExports, path: string, cwd: string): WorkerModule {
  const names = new WeakMap([...catalogOf(exports)].map(([name, code]) => [code, name]));
  return { path, cwd, names };
}

/** For the `module` option of `run`. `worker` is the first node that needs it. */
export async function loadWorkerModule(
  module: string | URL | undefined,
  worker: WiredNode,
  cwd: string,
  scope: Scope,
): Promise<WorkerModule> {
  const path = module === undefined ? undefined : pathOf(module);
  if (path === undefined || path === mainScript()) throw needsModule(worker);
  await vet({ path, name: path, cwd, hasWorkers: true }, scope).catch((thrown: Failure) => {
    throw thrown.with({ message: withFix(thrown) });
  });
  return workerModuleOf(await importModule(path), path, cwd);
}

function needsModule({ name, parts }: WiredNode): Error {
  const given = parts[0]?.code.name ?? '';
  const fix = [
    'export the function, or the whole graph, from a module that only defines things, and name it:',
    `  import { ${/^[\w$]+$/.test(given) ? given : 'work'} } from './work.mjs';`,
    "  await run(graph, { runtime, module: new URL('./work.mjs', import.meta.url) });",
  ];
  const problem = 'runs in a worker, which needs a `module` other than the script that calls `run`';
  return miswired(name, problem, fix.join('\n'));
}
