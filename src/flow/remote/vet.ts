import { tmpdir } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { deserialize } from 'node:v8';

import { Failure } from '../../events/failure.js';
import { describeEnding, ProcessGroup } from '../../process/group.js';
import { Reaper } from '../../process/reaper.js';
import type { Scope } from '../../async/scope.js';
import type { WiredGraph } from '../wiring/graph.js';
import { nodeFlags } from './start-worker.js';
import { deserializeFailure, type SerializedFailure } from './messages.js';

/** The build puts all bundles in one folder. */
const ENTRY = new URL('flow-vet.js', import.meta.url);

/*
 * Node's permissions do not bind native code, but the limit on the size of files does. Stdin holds
 * two bytes, so that reading it shows. The answer comes on descriptor 3, apart from what is printed.
 */
const SCRIPT = 'ulimit -f 0 && echo " " | "$@" 3>&1 >/dev/null';

export interface VetRequest {
  readonly path: string;
  /** What messages call the module. */
  readonly name: string;
  readonly cwd: string;
  /** Workers or groups will each load the module, so it must leave no timers or exit handlers. */
  readonly hasWorkers: boolean;
  /** For `check` and `graph`, which want its default graph and may change nothing at all. */
  readonly inspects?: boolean;
}

export type VetAnswer = { readonly graph: WiredGraph } | { readonly serialized: SerializedFailure };

/**
 * Loads a module in a process that may write no file, start no program and open no connection,
 * and throws if it tries. With `inspects`, it returns the module's graph, less the functions.
 * The module sees `argv` as `process.argv`.
 */
export async function vet(
  request: VetRequest,
  scope: Scope,
  argv = process.argv,
): Promise<WiredGraph | undefined> {
  const { name, cwd, inspects } = request;
  const node = [process.execPath, ...flagsFor(request), fileURLToPath(ENTRY)];
  const args = ['-c', SCRIPT, 'capdag-vet', ...node, JSON.stringify(request), ...argv];
  const reaper = new Reaper();
  try {
    const group = await ProcessGroup.start({ program: '/bin/sh', args, cwd }, reaper);
    const [bytes, ending] = await scope.race(
      Promise.all([buffer(group.child.stdout), group.closed]),
    );
    if (bytes.length > 0) {
      const answer = deserialize(bytes) as VetAnswer;
      if ('serialized' in answer) throw deserializeFailure(answer.serialized);
      return answer.graph;
    }
    if (!inspects && ending.how === 'exited' && ending.status === 0) return undefined;
    const message = `cannot load ${name}: it ${describeEnding(ending)}`;
    throw new Failure({ kind: 'InvalidGraph', message, context: group.stderrTail() });
  } finally {
    // It kills the process, if that is still loading.
    reaper.close();
  }
}

function flagsFor({ inspects }: VetRequest): string[] {
  const known = process.allowedNodeEnvironmentFlags;
  const flags = [
    ...nodeFlags().filter((flag) => !/^--allow-/.test(flag)),
    known.has('--permission') ? '--permission' : '--experimental-permission',
    '--no-warnings',
    '--allow-fs-read=*',
    // Module hooks may need a thread.
    '--allow-worker',
  ];
  if (inspects)
    return known.has('--no-experimental-sqlite') ? [...flags, '--no-experimental-sqlite'] : flags;
  // The loader tsx does not start without its cache, in which this process has left the module.
  return [...flags, '--allow-addons', `--allow-fs-write=${tmpdir()}/tsx-*`];
}
