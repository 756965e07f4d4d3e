import { cancellation, isCancellation, Scope } from '../async/scope.js';
import { type Failure, toFailure } from '../events/failure.js';
import { checkChoice, checkOptions } from './blocks/options.js';
import { type BlockShape, blockShapeOf } from './blocks/shape.js';
import { Partition } from './engine/partition.js';
import type { NodeStatus } from './engine/status.js';
import { aggregate } from './errors.js';
import { cancelOnInterrupt } from './interrupt.js';
import { refusedRun } from './remote/run-guard.js';
import { type ExecutionOptions, runPartition } from './run-partition.js';
import { type Runtime, RUNTIMES } from './runtimes.js';
import type { EdgeOptions, Graph } from './types.js';
import { wire } from './wiring/wire.js';

/** `capacity` and `batch` are for the edges that set none. */
export interface RunOptions extends EdgeOptions {
  readonly runtime?: Runtime;
  /** Cancels the run, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** The module that exports the graph or its workers. `threads` and `processes` need it. */
  readonly module?: string | URL;
  /** A deploy file, and the group in it that this process is. */
  readonly deploy?: string;
  readonly group?: string;
}

export type NodeStatistics = Readonly<Omit<NodeStatus, 'state'>>;

export interface Report {
  readonly runtime: Runtime;
  readonly elapsedMs: number;
  /** By name, as `explain` gives them. */
  readonly nodes: Readonly<Record<string, NodeStatistics>>;
  /** The node that was busy for longest. */
  readonly bottleneck: string;
}

const KEYS = ['runtime', 'signal', 'module', 'deploy', 'group', 'capacity', 'batch'];
/** Where the script's imports were loaded, before any `chdir`. */
const FIRST_FOLDER = process.cwd();

/** Runs a graph to its end. If nodes fail, it rejects with an `AggregateError` of them. */
export async function run(graph: Graph, options: RunOptions = {}): Promise<Report> {
  const shape = blockShapeOf(graph, 'run');
  return refusedRun() ?? runShape(shape, options, true);
}

/** `heedsInterrupt` is false for a cap, whose process belongs to the run that started it. */
export async function runShape(
  shape: BlockShape,
  options: RunOptions,
  heedsInterrupt = false,
): Promise<Report> {
  checkOptions('run', options, KEYS);
  const { runtime = 'async', signal, deploy, group } = options;
  checkChoice('run', 'runtime', runtime, RUNTIMES);
  const wired = wire(shape, options);
  signal?.throwIfAborted();

  const began = performance.now();
  const scope = new Scope();
  const abort = (): void => scope.cancel(cancellation('CANCELLED', 'user', 'the run was aborted'));
  signal?.addEventListener('abort', abort);
  const warn = ({ message }: Failure): void => process.emitWarning(message, 'FlowWarning');
  const interrupt = (): void => scope.cancel(cancellation('CANCELLED', 'user', 'interrupted'));
  const forgetInterrupt = heedsInterrupt ? cancelOnInterrupt(interrupt) : undefined;
  const workerModule: ExecutionOptions['workerModule'] = async (worker) =>
    (await import('./remote/worker-module.js')).loadWorkerModule(
      options.module,
      worker,
      FIRST_FOLDER,
      scope,
    );
  const execution = { runtime, scope, observer: { warn }, workerModule };
  let failures: readonly Failure[];
  try {
    const partition =
      deploy === undefined && group === undefined
        ? await runPartition(wired, execution)
        : await (await import('./groups/library.js')).runAsGroup(wired, execution, deploy, group);
    if (!partition.scope.reason) return reportOf(partition, runtime, performance.now() - began);
    failures = partition.failures.length > 0 ? partition.failures : [partition.scope.reason];
  } catch (thrown) {
    const failure = toFailure(thrown);
    if (!('node' in failure) && !isCancellation(failure)) throw failure;
    failures = [failure];
  } finally {
    signal?.removeEventListener('abort', abort);
    forgetInterrupt?.();
  }
  if (failures.every(isCancellation)) signal?.throwIfAborted();
  throw aggregate(failures);
}

function reportOf({ graph, statuses }: Partition, runtime: Runtime, elapsedMs: number): Report {
  const entries = graph.nodes.map(({ id, name }) => {
    const { itemsIn, itemsOut, busyMs, waitingMs, queueHighWater } = statuses[id]!;
    return [name, { itemsIn, itemsOut, busyMs, waitingMs, queueHighWater }] as const;
  });
  const [bottleneck] = entries.reduce((a, b) => (b[1].busyMs > a[1].busyMs ? b : a));
  return { runtime, elapsedMs, nodes: Object.fromEntries(entries), bottleneck };
}
