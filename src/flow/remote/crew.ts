import { MAX_WORKERS } from '../../deploy/limits.js';
import { Reaper } from '../../process/reaper.js';
import { systemClock } from '../../async/clock.js';
import { Scope } from '../../async/scope.js';
import { miswired, NodeFailure } from '../errors.js';
import type { PerformOptions } from '../perform.js';
import type { WiredGraph, WiredNode } from '../wiring/graph.js';
import { Downlink } from './downlink.js';
import { startProcess, startThread, type WorkerHost } from './hosts.js';
import { failureIn, type Setup } from './messages.js';
import { shipped } from './shipping.js';

/** For a worker that is done to write out what it has printed. */
const EXIT_MS = 60_000;

/** A thread or a process for each worker of this host's farms. */
export class Crew {
  readonly bridges = new Map<number, Downlink>();
  private readonly hosts = new Map<number, WorkerHost>();
  private readonly reaper = new Reaper();

  constructor(
    private readonly graph: WiredGraph,
    private readonly runtime: 'threads' | 'processes',
    private readonly setting: PerformOptions,
  ) {}

  /** Answers once every worker has found its code, so a failure here consumes no input. */
  async hire(): Promise<void> {
    const { graph, setting } = this;
    const nodes = graph.nodes.filter((node) => !setting.elsewhere?.(node.id) && this.moves(node));
    if (nodes.length === 0) return;
    if (nodes.length > MAX_WORKERS) {
      const problem = `takes the graph past ${MAX_WORKERS} ${this.runtime}`;
      throw miswired(nodes[MAX_WORKERS]!.name, problem, 'use fewer workers');
    }
    const origin = await setting.origin(nodes[0]!);
    const setups = nodes.map((node): Setup => ({
      type: 'setup',
      graph: shipped(graph, node, origin),
      node: node.id,
      path: origin.path,
      argv: process.argv,
      cwd: process.cwd(),
      spans: setting.observer.span !== undefined,
    }));
    const scope = new Scope(setting.scope);
    for (const setup of setups) scope.spawn(this.start(setup, origin.cwd, scope));
    await scope.join();
    for (const { port } of this.hosts.values()) port.send({ type: 'ready' });
  }

  async dismiss(): Promise<void> {
    const hosts = [...this.hosts.values()];
    const killAll = (): void => hosts.forEach((host) => host.kill());
    for (const [node, host] of this.hosts) if (!this.bridges.get(node)?.isDone) host.kill();
    const cleanups = [systemClock.after(EXIT_MS, killAll), this.setting.scope.onCancel(killAll)];
    await Promise.all(hosts.map(({ gone }) => gone));
    for (const cleanup of cleanups) cleanup();
    this.reaper.close();
  }

  /** What goes round within a worker would be hidden from a loop around it. */
  private moves({ id, movable }: WiredNode): boolean {
    const { edges, loops } = this.graph;
    if (!movable || !edges.some(({ from, to }) => from === id && to === id)) return movable;
    return loops.every(({ nodes }) => nodes.length === 1 || !nodes.includes(id));
  }

  private async start(setup: Setup, cwd: string, scope: Scope): Promise<void> {
    const node = this.graph.nodes[setup.node]!;
    const host = this.runtime === 'threads' ? startThread() : await startProcess(this.reaper, cwd);
    const { port, gone } = host;
    this.hosts.set(node.id, host);
    const died = { kind: 'WorkerDied', class: 'environment', code: 'WORKER_DIED' } as const;
    // eslint-disable-next-line @typescript-eslint/no-floating-promises -- `dismiss` awaits it
    gone.then((facts) => port.lose(new NodeFailure(node, { ...died, ...facts })));
    port.send(setup);
    const answer = await scope.race(port.next());
    if (answer.type === 'lost') throw answer.failure;
    if (answer.type === 'failed') throw failureIn(answer.mishap);
    this.bridges.set(node.id, new Downlink(port, [node], false));
  }
}
