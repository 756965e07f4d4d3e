import { systemClock } from '../../async/clock.js';
import { Scope } from '../../async/scope.js';
import { MAX_WORKERS } from '../../deploy/limits.js';
import { Reaper } from '../../process/reaper.js';
import type { Neighbour } from '../engine/partition.js';
import type { FlowObserver } from '../engine/status.js';
import { miswired, NodeFailure } from '../errors.js';
import type { WiredGraph, WiredNode } from '../wiring/graph.js';
import { Downlink } from './downlink.js';
import { deserializeFailure, type Setup } from './messages.js';
import { shipped } from './shipping.js';
import { startProcess, startThread, type WorkerHandle } from './start-worker.js';
import type { WorkerModule } from './worker-module.js';

/** How long a finished worker gets to flush its output. */
const EXIT_MS = 60_000;

export interface WorkerOptions {
  readonly scope: Scope;
  readonly observer: FlowObserver;
  /** The module that workers load. Called only if there are workers, with the first of them. */
  readonly workerModule: (worker: WiredNode) => WorkerModule | Promise<WorkerModule>;
  /** The neighbour that leads to a node, if the node is in another group. */
  readonly elsewhere?: (node: number) => Neighbour | undefined;
}

/** A thread or a process for each worker of this host's farms. */
export class FarmWorkers {
  readonly bridges = new Map<number, Downlink>();
  private readonly workers = new Map<number, WorkerHandle>();
  private readonly reaper = new Reaper();

  constructor(
    private readonly graph: WiredGraph,
    private readonly runtime: 'threads' | 'processes',
    private readonly options: WorkerOptions,
  ) {}

  /** Resolves once every worker has loaded its code, so a failure here consumes no input. */
  async start(): Promise<void> {
    const { graph, options } = this;
    const nodes = graph.nodes.filter(
      (node) => !options.elsewhere?.(node.id) && this.isMovable(node),
    );
    if (nodes.length === 0) return;
    if (nodes.length > MAX_WORKERS) {
      const problem = `takes the graph past ${MAX_WORKERS} ${this.runtime}`;
      throw miswired(nodes[MAX_WORKERS]!.name, problem, 'use fewer workers');
    }
    const workerModule = await options.workerModule(nodes[0]!);
    const setups = nodes.map((node): Setup => ({
      type: 'setup',
      graph: shipped(graph, node, workerModule),
      node: node.id,
      path: workerModule.path,
      argv: process.argv,
      cwd: process.cwd(),
      spans: options.observer.span !== undefined,
    }));
    const scope = new Scope(options.scope);
    for (const setup of setups) scope.spawn(this.startWorker(setup, workerModule.cwd, scope));
    await scope.join();
    for (const { port } of this.workers.values()) port.send({ type: 'ready' });
  }

  async close(): Promise<void> {
    const workers = [...this.workers.values()];
    const killAll = (): void => workers.forEach((worker) => worker.kill());
    for (const [node, worker] of this.workers) if (!this.bridges.get(node)?.isDone) worker.kill();
    const cleanups = [systemClock.after(EXIT_MS, killAll), this.options.scope.onCancel(killAll)];
    await Promise.all(workers.map(({ gone }) => gone));
    for (const cleanup of cleanups) cleanup();
    this.reaper.close();
  }

  /** A node that feeds back to itself stays here if an outer loop must count its items. */
  private isMovable({ id, movable }: WiredNode): boolean {
    const { edges, loops } = this.graph;
    if (!movable || !edges.some(({ from, to }) => from === id && to === id)) return movable;
    return loops.every(({ nodes }) => nodes.length === 1 || !nodes.includes(id));
  }

  private async startWorker(setup: Setup, cwd: string, scope: Scope): Promise<void> {
    const node = this.graph.nodes[setup.node]!;
    const worker =
      this.runtime === 'threads' ? startThread() : await startProcess(this.reaper, cwd);
    const { port, gone } = worker;
    this.workers.set(node.id, worker);
    const died = { kind: 'WorkerDied', class: 'environment', code: 'WORKER_DIED' } as const;
    // eslint-disable-next-line @typescript-eslint/no-floating-promises -- `dismiss` awaits it
    gone.then((facts) => port.lose(new NodeFailure(node, { ...died, ...facts })));
    port.send(setup);
    const answer = await scope.race(port.next());
    if (answer.type === 'lost') throw answer.failure;
    if (answer.type === 'failed') throw deserializeFailure(answer.serialized);
    this.bridges.set(node.id, new Downlink(port, [node], false));
  }
}
