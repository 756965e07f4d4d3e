import { type Failure, toFailure } from '../events/failure.js';
import { cancellation, isCancellation, Scope } from '../async/scope.js';
import { checkChoice, checkOptions } from './blocks/options.js';
import { type Shape, shapeOf } from './blocks/shape.js';
import { aggregate } from './errors.js';
import { cancelOnInterrupt } from './interrupt.js';
import { perform, type PerformOptions } from './perform.js';
import { refusedRun } from './remote/run-guard.js';
import { type Runtime, RUNTIMES } from './runtimes.js';
import { type Report, reportOf } from './statistics.js';
import type { EdgeOptions, Graph } from './types.js';
import type { WiredGraph } from './wiring/graph.js';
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

const KEYS = ['runtime', 'signal', 'module', 'deploy', 'group', 'capacity', 'batch'];
/** Where the script's imports were loaded, before any `chdir`. */
const FIRST_FOLDER = process.cwd();

/** Runs a graph to its end. If nodes fail, it rejects with an `AggregateError` of them. */
export async function run(graph: Graph, options: RunOptions = {}): Promise<Report> {
  const shape = shapeOf(graph, 'run');
  return refusedRun() ?? runShape(shape, options, true);
}

/** A cap does not heed Ctrl-C, since its process is not its own. */
export async function runShape(
  shape: Shape,
  options: RunOptions,
  heedsInterrupt = false,
): Promise<Report> {
  checkOptions('run', options, KEYS);
  const { runtime = 'async', signal } = options;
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
  const origin: PerformOptions['origin'] = async (worker) =>
    (await import('./remote/origin.js')).originOf(options.module, worker, FIRST_FOLDER, scope);
  const setting = { runtime, scope, observer: { warn }, origin };
  let failures: readonly Failure[];
  try {
    const site = await performAnywhere(wired, setting, options);
    if (!site.scope.reason) return reportOf(site, runtime, performance.now() - began);
    failures = site.failures.length > 0 ? site.failures : [site.scope.reason];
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

async function performAnywhere(
  graph: WiredGraph,
  setting: PerformOptions,
  { deploy, group }: RunOptions,
): ReturnType<typeof perform> {
  if (deploy === undefined && group === undefined) return perform(graph, setting);
  const { performAsGroup } = await import('./groups/library.js');
  return performAsGroup(graph, setting, deploy, group);
}
