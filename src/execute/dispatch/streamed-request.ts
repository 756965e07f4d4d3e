import type { Clock } from '../../async/clock.js';
import { Scope, UNWANTED } from '../../async/scope.js';
import { andThen, ignore, type Pending } from '../../async/waiting.js';
import type { ItemPlace } from '../../events/events.js';
import { toFailure } from '../../events/failure.js';
import type { FusedGroup } from '../../plan/execution.js';
import { capTargets, type Target } from '../../plan/machine.js';
import { Invocation, type InvocationObserver } from '../../relay/invocation.js';
import type { Lease } from '../../relay/lease.js';
import type { Argument } from '../../relay/request-input.js';
import { ResponseStream } from '../../relay/response-stream.js';
import { WholeOutput } from '../../relay/whole-output.js';
import { Column } from '../../values/column.js';
import type { ItemStream } from '../../values/item-stream.js';
import { Item } from '../../values/item.js';
import { LiveReference } from '../../values/live-selector.js';
import { isWhole, type Value, type WholeValue } from '../../values/value.js';
import {
  asMapped,
  type RequestMeta,
  STAGE_LEVEL,
  type StageReport,
} from '../../wire/extension-meta.js';
import type { LogEntry } from '../../wire/frame-meta.js';
import { FeedTicket } from '../feed-control.js';
import type { ChainCall, RowInputs } from '../runtime.js';
import { FeedCloser } from './feed-closer.js';
import { pathFor, withoutContent } from './input-files.js';
import { RequestMeter } from './request-meter.js';
import {
  amongFused,
  cancelWith,
  isDeath,
  metaOf,
  type RequestFailure,
  sendArguments,
  type Settlement,
} from './request.js';

const APART_HINT = '--keep-going runs the map apart, and names the item at fault';

/** What the requests of one row share, while they are open side by side. */
interface RowState {
  readonly call: ChainCall;
  readonly row: number;
  readonly args: RowInputs['args'];
  readonly scope: Scope;
  readonly clock: Clock;
  readonly meta: RequestMeta;
  readonly started: Settlement['started'];
  /** The last step's targets that are read whole. */
  readonly outputs: (WholeValue | undefined)[];
  failed: RequestFailure | undefined;
}

/**
 * Takes one row through a whole chain, with a request for each group. Each reads the output of the
 * one before as it comes.
 */
export async function sendStreamed(
  { call, row, args, clock, meta }: Pick<RowState, 'call' | 'row' | 'args' | 'clock' | 'meta'>,
  groups: readonly FusedGroup[],
  leases: readonly Lease[],
  settlement: Settlement,
): Promise<void> {
  const scope = new Scope(call.scope);
  const { started } = settlement;
  const shared: RowState = {
    call,
    row,
    args,
    clock,
    meta,
    started,
    scope,
    outputs: [],
    failed: undefined,
  };
  const requests: StreamedRequest[] = [];
  try {
    for (const group of groups) {
      scope.throwIfCancelled();
      const input = requests.at(-1)?.output ?? call.inputs.of(row).main;
      requests.push(new StreamedRequest(shared, group, leases[requests.length]!, input));
      requests.at(-1)!.start();
    }
  } catch (thrown) {
    scope.fail(thrown);
  }
  const thrown = await scope.join().then(ignore, toFailure);
  for (const { output } of requests) output?.close();
  if (!thrown)
    return settlement.succeeded(
      [0],
      shared.outputs.map((value) => Column.of([value])),
    );
  for (const output of shared.outputs) output?.release();
  const { targets } = call.meters.at(-1)!.step;
  const isUsedUp =
    call.inputs.liveAmong([row]).length > 0 || targets.some((each) => call.isLive(each));
  settlement.failed(0, 1, {
    ...(shared.failed ?? { failure: thrown, position: 0 }),
    mayRerun: !isUsedUp,
  });
}

/** The request that takes one row through one fused group. It is a task of the row's scope. */
class StreamedRequest implements InvocationObserver {
  /** The input of the next request, if there is one. */
  output: ItemStream | undefined;
  private readonly meter: RequestMeter;
  private readonly invocation: Invocation;
  private readonly targets: readonly Target[];
  /** The input, if it comes from a producer that is still at work. */
  private readonly stream: ItemStream | undefined;
  private readonly feed: FeedTicket | undefined;
  private readonly closer: FeedCloser | undefined;
  private readonly kept: (WholeOutput | undefined)[] = [];
  private readonly isFused: boolean;
  /** The cartridge reports how long the call took, since its process may work for other steps meanwhile. */
  private readonly isTimed: boolean;
  /** The first stage of a fused map. */
  private readonly mapsFrom: number;
  /** The item that a fused map has failed on. */
  private failedItem: ItemPlace | undefined;
  private readonly doneStages = new Set<number>();
  /** The stage that a failure of the request belongs to. */
  private blamed = 0;
  private readonly wantedTargets: Set<Target>;
  private unwanted = false;

  constructor(
    private readonly state: RowState,
    private readonly group: FusedGroup,
    lease: Lease,
    private readonly input: Argument | undefined,
  ) {
    const { call, clock } = state;
    const meters = call.meters.slice(group.from, group.to);
    const { step, mapped, measured } = meters.at(-1)!;
    const { map } = call.chain;
    this.mapsFrom = map && map.from < group.to ? map.from - group.from : Infinity;
    const endsInMap = this.mapsFrom < Infinity;
    const cap = endsInMap ? asMapped(step.cap) : step.cap;
    this.targets = endsInMap
      ? [{ ...step.targets[0]!, output: cap.mainOutput! }]
      : capTargets(step);
    this.wantedTargets = new Set(this.targets);
    this.feed = group.from === 0 ? call.feed : undefined;
    this.stream = input && !(input instanceof LiveReference) && !isWhole(input) ? input : undefined;
    this.stream?.holdBack?.(true);
    this.isFused = meters.length > 1;
    this.isTimed =
      lease.connection.session.link.protocol.extensions.has('fusion') &&
      mapped &&
      measured &&
      !this.isFused;
    this.meter = new RequestMeter(call, group);
    const inputFile = pathFor(lease, input);
    if (inputFile !== undefined) this.input = withoutContent(input as Item, this.meter);
    const more = {
      ...(this.isTimed && { timed: true }),
      ...(inputFile !== undefined && { inputFiles: [inputFile] }),
      ...(endsInMap && { mapsFrom: this.mapsFrom }),
      ...state.meta,
    };
    const meta = metaOf(call, group, [state.row], more);
    this.invocation = new Invocation(lease, this, clock, !!this.feed, meta && { meta, cap });
    this.invocation.request.rowId = call.idOf(state.row);
    this.invocation.input.opensAtOnce =
      call.mayStarve && meters.some((each) => each.step.cap.metadata.ends === 'early');
    if (meters.some((each) => each.step.cap.metadata.hears_stop === 'true')) {
      this.invocation.input.beforeFeedEnds = async () => {
        const { request } = this.invocation;
        if ((await call.wasInputStopped()) && !request.closed) request.closeFeeds();
      };
    }
    this.closer = this.feed && new FeedCloser(this.invocation, this.feed, clock);
  }

  start(): void {
    const { invocation, group } = this;
    const { call, scope } = this.state;
    if (group.to < call.meters.length) this.output = this.streamOf(this.targets[0]!);
    else for (const target of this.targets) this.kept.push(this.deliver(target));
    scope.hold();
    invocation.lifetime.onCancel(() => {
      this.ended();
      scope.letGo();
    });
    const isWholeChain = group.to - group.from === call.meters.length;
    cancelWith(scope, invocation, call, isWholeChain && this.stream === undefined && !this.feed);
    try {
      const sent = andThen(this.send(), () => {
        invocation.request.endInput();
        this.closer?.inputSent();
      });
      if (sent) scope.spawn(sent.catch((thrown) => this.fail(thrown)));
    } catch (thrown) {
      this.fail(thrown);
    }
  }

  callsPeer(): void {
    this.meter.of(0).callsPeers = true;
  }

  started(): void {
    this.state.started?.();
  }

  turn(busy: boolean): void {
    if (!this.isFused && !this.isTimed) this.meter.of(0).turn(busy);
  }

  moved(items: number, bytesIn: number, bytesOut: number): void {
    if (this.isFused) this.meter.of(0).moved(0, bytesIn, 0);
    else this.meter.of(0).moved(items, bytesIn, bytesOut);
  }

  log({ level, message, progress, stage: told = 0 }: LogEntry): void {
    const stage = this.isFused ? told : 0;
    if (progress !== undefined) return this.meter.progress(stage, progress);
    if (level !== STAGE_LEVEL || !(this.isFused || this.isTimed))
      return this.meter.of(stage).log(level, message, this.state.call.whereIs(this.state.row));
    const { tally, ending, calls, item } = JSON.parse(message) as StageReport;
    this.meter.add(stage, tally);
    if (calls !== undefined) this.meter.called(stage, calls, ending === 'failed');
    if (ending === 'failed') [this.blamed, this.failedItem] = [stage, item];
    if (ending !== 'done' || stage + 1 === this.meter.stages) return;
    this.finish(stage);
    if (this.blamed === stage) this.blamed++;
  }

  fail(thrown: unknown): void {
    const { state } = this;
    if (this.unwanted || state.failed) return;
    const meter = this.meter.of(this.blamed);
    const cause = toFailure(thrown).with({ step: meter.step.name, ...this.failedItem });
    const last = this.meter.of(this.meter.stages - 1);
    const isUnsure = meter !== last && (isDeath(cause) || cause.kind === 'ActivityTimeout');
    const hint = this.mapsFrom < Infinity ? APART_HINT : undefined;
    const failure = isUnsure
      ? amongFused(cause, last.step).with({ hint: cause.hint ?? hint })
      : cause;
    state.failed = { failure, position: this.group.from + this.blamed };
    // The step must be held back before this request's lease goes to the next row.
    meter.holdBack(failure);
    state.scope.fail(failure);
  }

  private send(): Pending {
    const { invocation, input, group } = this;
    const { args } = this.state;
    const { cap } = invocation;
    if (!this.isFused)
      return invocation.input.sendAll(
        cap,
        (arg) => (arg === cap.mainArg && input) || args[group.from]?.get(arg),
      );
    return sendArguments(invocation, args, group).then(() =>
      invocation.input.send(cap.urn.in.toString(), input as Value),
    );
  }

  /** Hands a target to whoever reads it as it comes, or else keeps it. */
  private deliver(target: Target): WholeOutput | undefined {
    const { call, scope, row } = this.state;
    if (!call.isLive(target)) return this.invocation.keep(target.output);
    const output = this.streamOf(target);
    output.isStored = true;
    // Closed only once it is read no more, since a closed stream looks complete.
    const read = call
      .passOn(row, target, output, () => this.readerLeft(target))
      .catch((thrown) => this.fail(thrown))
      .finally(() => output.close());
    scope.spawn(scope.race(read));
  }

  private streamOf(target: Target): ResponseStream {
    return this.invocation.output(target.output, () => this.readerLeft(target));
  }

  private readerLeft(target: Target): void {
    // A bounded step is left to finish, so that its audit never depends on timing.
    const mayNotEnd =
      this.stream ?? this.feed ?? this.targets.some(({ output }) => output.streaming);
    if (!this.wantedTargets.delete(target) || this.wantedTargets.size > 0 || !mayNotEnd) return;
    this.unwanted = true;
    if (this.closer) this.closer.abandon(UNWANTED);
    else this.invocation.request.cancel(UNWANTED);
  }

  private ended(): void {
    const { scope, outputs } = this.state;
    this.meter.close(1);
    try {
      if (scope.reason !== undefined) return;
      for (const kept of this.kept) outputs.push(kept?.take());
      this.stream?.close();
      this.feed?.end();
      for (let stage = 0; stage < this.meter.stages; stage++) this.finish(stage);
    } catch (thrown) {
      this.fail(thrown);
    } finally {
      for (const kept of this.kept) kept?.discard();
    }
  }

  private finish(stage: number): void {
    if (this.doneStages.has(stage) || stage >= this.mapsFrom) return;
    this.doneStages.add(stage);
    if (this.state.call.rows.length === 1) this.meter.progress(stage, 1);
    this.meter.passed(1, stage, stage + 1);
  }
}
