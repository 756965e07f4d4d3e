import { closeWith, linkTo } from '../../deploy/fixed/connect.js';
import { type FixedGroup, titleOf } from '../../deploy/groups.js';
import type { PeerLink } from '../../deploy/link/peer-link.js';
import { peerLost } from '../../deploy/peers.js';
import type { JoinOptions } from '../../deploy/connection.js';
import type { Failure } from '../../events/failure.js';
import type { Verdict } from '../../events/verdict.js';
import { Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Partition } from '../engine/partition.js';
import { runPartition, type ExecutionOptions } from '../run-partition.js';
import { Downlink } from '../remote/downlink.js';
import { deserializeFailure } from '../remote/messages.js';
import type { WorkerPort } from '../remote/port.js';
import type { WiredGraph } from '../wiring/graph.js';
import { fingerprintOf, portOver } from './link-port.js';
import { fixedGroups, place, type NodePlacement } from './placement.js';

/** Runs the nodes that no other group has. Every edge between groups passes through here. */
export class FlowDriver {
  private readonly links: PeerLink[] = [];
  private readonly placement: NodePlacement;

  constructor(
    private readonly graph: WiredGraph,
    /** The group that this process is, if it is one. */
    private readonly own: string | undefined,
    private readonly joining: Pick<JoinOptions, 'file' | 'emit' | 'deathOf'>,
  ) {
    this.placement = place(graph, joining.file);
  }

  async run(options: ExecutionOptions): Promise<Partition> {
    const { graph, placement } = this;
    const scope = new Scope(options.scope);
    const ports = new Map<FixedGroup | undefined, WorkerPort>();
    for (const group of fixedGroups(this.joining.file).filter(({ name }) => name !== this.own)) {
      scope.spawn(this.join(group, options, scope).then((port) => ports.set(group, port)));
    }
    await scope.join();
    const bridges = new Map<FixedGroup | undefined, Downlink>();
    for (const [group, port] of ports) {
      const nodes = graph.nodes.filter(({ id }) => placement[id] === group);
      bridges.set(group, new Downlink(port, nodes, true));
    }
    const onReady = async (partition: Partition): Promise<void> => {
      for (const port of ports.values()) port.send({ type: 'ready' });
      await options.onReady?.(partition);
    };
    return runPartition(graph, {
      ...options,
      onReady,
      elsewhere: (id) => bridges.get(placement[id]),
    });
  }

  /** Each group ends with this verdict. */
  async close(verdict: Verdict): Promise<void> {
    await Promise.all(this.links.map((link) => closeWith(link, verdict)));
  }

  private async join(
    group: FixedGroup,
    { observer }: ExecutionOptions,
    scope: Scope,
  ): Promise<WorkerPort> {
    const link = await linkTo(group, { ...this.joining, scope, purpose: 'run' });
    this.links.push(link);
    const flow = fingerprintOf(this.graph, this.placement);
    const channel = link.open({ flow, spans: observer.span !== undefined });
    const port = portOver(channel, [link]);
    const hint = 'start it with `capdag run` and the same module, not with `capdag serve`';
    const left = peerLost(`${titleOf(group)} does not run this flow`, hint);
    channel.ended.then(({ failure }) => port.lose(failure ? explained(failure) : left), ignore);
    const answer = await scope.race(port.next());
    if (answer.type === 'lost') throw answer.failure;
    if (answer.type === 'failed') throw deserializeFailure(answer.serialized);
    return port;
  }
}

/** Adds a hint: a node that blocks the main thread also stops the link's heartbeats. */
function explained(failure: Failure): Failure {
  if (failure.kind !== 'PeerLost') return failure;
  const hint =
    'a host is also silent while a node computes on its main thread: ' +
    'for long calls use a farm on `threads`, or raise `reconnect_timeout`';
  return failure.with({ hint });
}
