import { listen } from '../../deploy/fixed/listen.js';
import type { FixedGroup } from '../../deploy/groups.js';
import type { LinkChannel } from '../../deploy/link/channel.js';
import type { PeerLink } from '../../deploy/link/peer-link.js';
import { peerLost } from '../../deploy/peers.js';
import type { ServeOptions } from '../../deploy/connection.js';
import { Failure, toFailure } from '../../events/failure.js';
import type { Verdict } from '../../events/verdict.js';
import { Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Partition } from '../engine/partition.js';
import { reportWhenDrained } from '../event-loop-drained.js';
import { finishPendingWork } from '../pending-work.js';
import { runPartition, type ExecutionOptions } from '../run-partition.js';
import { serializeFailure } from '../remote/messages.js';
import { Uplink } from '../remote/uplink.js';
import type { WiredGraph } from '../wiring/graph.js';
import { fingerprintOf, portOver } from './link-port.js';
import { place, type NodePlacement } from './placement.js';

/** Runs one group's nodes for the driver that comes, and ends with that driver's verdict. */
export class Follower {
  partition: Partition | undefined;
  private refusal: Failure | undefined;
  private readonly placement: NodePlacement;

  constructor(
    private readonly graph: WiredGraph,
    private readonly group: FixedGroup,
    private readonly serving: Pick<ServeOptions, 'file' | 'emit' | 'onReady'>,
    private readonly options: Pick<ExecutionOptions, 'runtime' | 'scope' | 'workerModule'>,
    /** Waits until the nodes' output is written. Set if the driver's verdict will end this process. */
    private readonly flushed?: () => Promise<void>,
  ) {
    this.placement = place(graph, serving.file);
  }

  async follow(): Promise<Verdict> {
    const { group, serving, options } = this;
    const terms = { ...serving, scope: options.scope, once: true };
    const verdict = await listen(group, terms, (link) => this.serveDriver(link));
    if (this.refusal) throw this.refusal;
    if (verdict === undefined) throw options.scope.failure ?? options.scope.reason!;
    return verdict;
  }

  private async serveDriver(link: PeerLink): PeerLink['ended'] {
    const scope = new Scope();
    link.onChannel = (channel, header) => scope.spawn(this.work(link, channel, header));
    const ending = await link.ended;
    await scope.settle();
    return ending;
  }

  private async work(link: PeerLink, channel: LinkChannel, header: unknown): Promise<void> {
    const { graph, placement, group } = this;
    const { flow, spans } = Object(header) as { flow?: unknown; spans?: unknown };
    if (flow !== fingerprintOf(graph, placement)) {
      const message = 'it runs another graph than its driver, or places the nodes otherwise';
      const hint = 'give every host the same module, arguments, deploy file and capdag';
      const failure = new Failure({ kind: 'InvalidGraph', message, hint });
      await link.fail((this.refusal = failure));
      return;
    }
    const port = portOver(channel);
    const gone = peerLost('the driver has ended the run');
    channel.ended.then(({ failure }) => port.lose(failure ?? gone), ignore);
    const uplink = new Uplink(port, spans === true);
    const onReady = async (partition: Partition): Promise<void> => {
      port.send({ type: 'ready' });
      const answer = await port.next();
      if (answer.type === 'lost') partition.fail(answer.failure);
    };
    const elsewhere = (id: number): Uplink | undefined =>
      placement[id] === group ? undefined : uplink;
    try {
      const { observer } = uplink;
      const whenDrained = (partition: Partition): (() => void) =>
        reportWhenDrained(partition, port, link);
      this.partition = await runPartition(graph, {
        ...this.options,
        observer,
        elsewhere,
        onReady,
        whenDrained,
      });
      if (!this.partition.scope.reason && this.flushed) {
        link.unref();
        await finishPendingWork().finally(() => link.ref());
        await this.flushed();
      }
      uplink.finish();
    } catch (thrown) {
      port.send({ type: 'failed', serialized: serializeFailure(toFailure(thrown)) });
    }
  }
}
