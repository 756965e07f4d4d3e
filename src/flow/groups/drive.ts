import { closeWith, linkTo } from '../../deploy/fixed/connect.js';
import { type FixedGroup, titleOf } from '../../deploy/groups.js';
import type { PeerLink } from '../../deploy/link/peer-link.js';
import { peerLost } from '../../deploy/peers.js';
import type { JoinOptions } from '../../deploy/connection.js';
import type { Failure } from '../../events/failure.js';
import type { Verdict } from '../../events/verdict.js';
import { Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Site } from '../engine/site.js';
import { perform, type PerformOptions } from '../perform.js';
import { Downlink } from '../remote/downlink.js';
import { failureIn } from '../remote/messages.js';
import type { Port } from '../remote/port.js';
import type { WiredGraph } from '../wiring/graph.js';
import { fingerprintOf, portOver } from './link-port.js';
import { fixedGroups, place, type Placement } from './placement.js';

/** Runs the nodes that no other group has. Every edge between groups passes through here. */
export class Driver {
  private readonly links: PeerLink[] = [];
  private readonly placement: Placement;

  constructor(
    private readonly graph: WiredGraph,
    /** The group that this process is, if it is one. */
    private readonly own: string | undefined,
    private readonly joining: Pick<JoinOptions, 'file' | 'emit' | 'deathOf'>,
  ) {
    this.placement = place(graph, joining.file);
  }

  async perform(setting: PerformOptions): Promise<Site> {
    const { graph, placement } = this;
    const scope = new Scope(setting.scope);
    const ports = new Map<FixedGroup | undefined, Port>();
    for (const group of fixedGroups(this.joining.file).filter(({ name }) => name !== this.own)) {
      scope.spawn(this.join(group, setting, scope).then((port) => ports.set(group, port)));
    }
    await scope.join();
    const bridges = new Map<FixedGroup | undefined, Downlink>();
    for (const [group, port] of ports) {
      const nodes = graph.nodes.filter(({ id }) => placement[id] === group);
      bridges.set(group, new Downlink(port, nodes, true));
    }
    const onSite = async (site: Site): Promise<void> => {
      for (const port of ports.values()) port.send({ type: 'ready' });
      await setting.onSite?.(site);
    };
    return perform(graph, { ...setting, onSite, elsewhere: (id) => bridges.get(placement[id]) });
  }

  /** Each group ends with this verdict. */
  async close(verdict: Verdict): Promise<void> {
    await Promise.all(this.links.map((link) => closeWith(link, verdict)));
  }

  private async join(group: FixedGroup, { observer }: PerformOptions, scope: Scope): Promise<Port> {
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
    if (answer.type === 'failed') throw failureIn(answer.mishap);
    return port;
  }
}

/** A link is kept up by the thread that also runs the nodes. */
function explained(failure: Failure): Failure {
  if (failure.kind !== 'PeerLost') return failure;
  const hint =
    'a host is also silent while a node computes on its main thread: ' +
    'for long calls use a farm on `threads`, or raise `reconnect_timeout`';
  return failure.with({ hint });
}
