import type { Cap, CapOutput } from '../caps/cap.js';
import { MediaUrn } from '../caps/media-urn.js';
import type { Failure } from '../events/failure.js';
import { Invocation, type Watcher } from '../relay/invocation.js';
import type { Seat } from '../relay/seat.js';
import type { Switch } from '../relay/switch.js';
import { valueBuilder } from '../stream/builders.js';
import { type Flow, nextLoad } from '../stream/flow.js';
import { Item } from '../stream/item.js';
import { type Load, releaseLoad } from '../stream/load.js';
import { Pack } from '../stream/pack.js';
import { Scope } from '../stream/scope.js';
import { Sequence, type Whole } from '../stream/value.js';
import { ignore } from '../stream/waiting.js';
import { readFailure } from '../wire/attribution.js';
import { protocolError } from '../wire/frame.js';
import { ABSENT, RUNS_OUTPUT, type RunsHead, type RunsReport } from '../wire/runs.js';
import type { Column } from './column.js';
import { fusedHead, sendStages } from './fused-request.js';
import { cancelWith } from './jobs.js';
import type { Stretch } from './route.js';
import type { ChainCall, SharedInputs } from './runtime.js';
import { Service, type StepMeter } from './step-meter.js';

/** How the runs of one request end, each by its position in the request. */
interface BatchListener {
  /** The values, of consecutive runs, become the listener's. */
  succeeded(from: number, values: Column): void;
  failed(run: number, failure: Failure, stage: number): void;
  /** No more ends are at hand just now. */
  caughtUp(): void;
  handedBack(from: number): void;
  /** The function waits rather than computes. */
  waits(): void;
  /** The time that these runs took inside the cartridge, and what they gave. */
  measured(runs: number, ms: number, bytesOut: number): void;
}

interface BatchInputs extends SharedInputs {
  readonly inOrder: boolean;
}

const RUNS: CapOutput = {
  name: 'runs',
  urn: MediaUrn.parse(RUNS_OUTPUT),
  optional: false,
  carriesInput: false,
  isSequence: true,
  streaming: false,
  description: 'runs',
};

/** The definition that the response to a batch is held to. */
export function asBatch(cap: Cap): Cap {
  return { ...cap, outputs: [RUNS], mainOutput: undefined };
}

/** One request for many runs of a stretch. `wire/runs.ts` has the form. */
export class BatchRequest {
  /** The runs before this one have ended. */
  ended = 0;
  /** The runs from this one on were handed back. */
  limit: number;
  private readonly meters: readonly StepMeter[];
  private load: Load = [];
  private taken = 0;

  constructor(
    private readonly relay: Switch,
    private readonly call: ChainCall,
    private readonly stretch: Stretch,
    private readonly inputs: BatchInputs,
    private readonly listener: BatchListener,
  ) {
    this.meters = call.meters.slice(stretch.from, stretch.to);
    this.limit = inputs.mains.length;
  }

  /** Rejects if the request itself fails, which leaves the runs from `ended` on undecided. */
  async execute(seat: Seat): Promise<void> {
    const scope = new Scope(this.call.scope);
    const meta: RunsHead = {
      runs: this.limit,
      inOrder: this.inputs.inOrder,
      ...fusedHead(this.call, this.stretch),
    };
    const [head, ...rest] = this.meters as [StepMeter, ...StepMeter[]];
    const cap = asBatch(seat.cap);
    const watcher: Watcher = {
      fail: (failure) => scope.fail(failure),
      callsPeer: () => (head.callsPeers = true),
      turn: ignore,
      moved: ignore,
      log: ({ level, message, progress }) => {
        if (progress === undefined) head.log(level, message);
        else if (this.inputs.mains.length === this.call.runs.indices.length && rest.length === 0) {
          this.call.progress(this.stretch.from, (this.ended + progress) / this.inputs.mains.length);
        }
      },
    };
    const invocation = new Invocation(seat, watcher, this.relay.settings.clock, false, {
      cap,
      meta,
    });
    cancelWith(scope, invocation, this.call, this.stretch.to === this.call.meters.length);
    const service = new Service(this.meters);
    const response = invocation.output(RUNS);
    scope.spawn(this.read(response));
    scope.spawn(this.send(invocation));
    try {
      await scope.join();
    } finally {
      releaseLoad(this.load.slice(this.taken));
      response.close();
      service.end(this.limit);
    }
  }

  private async send(invocation: Invocation): Promise<void> {
    const { mains, args } = this.inputs;
    await sendStages(
      invocation,
      args,
      this.stretch,
      mains instanceof Pack ? mains : new Sequence(mains),
    );
    invocation.request.endInput();
  }

  private async read(response: Flow): Promise<void> {
    const output = this.meters.at(-1)?.step.cap.mainOutput;
    while (await this.fill(response)) {
      const report = this.load.at(this.taken++)?.meta as RunsReport | undefined;
      if (report === undefined) throw protocolError('a batch gave more values than it announced');
      const { done, counts, failure, handedBack } = report;
      if (this.ended + done > this.limit) throw protocolError('a batch gave too many results');
      this.account(report);
      if (counts === undefined && !output?.isSequence) await this.singles(response, done);
      else await this.counted(response, done, counts, output);
      if (failure) this.listener.failed(this.ended++, readFailure(failure), failure.stage);
      if (report.waiting) this.listener.waits();
      if (handedBack !== undefined) this.listener.handedBack((this.limit = handedBack));
      if (this.taken >= this.load.length) this.listener.caughtUp();
    }
    if (this.ended !== this.limit) throw protocolError('a batch ended before all of its runs');
  }

  private account({ done, failure, bytesIn, stages }: RunsReport): void {
    const runs = done + Number(failure !== undefined);
    let total = 0;
    stages.forEach(([busyMs, items, bytes], stage) => {
      const meter = this.meters[stage];
      total += busyMs;
      meter?.worked(busyMs);
      meter?.moved(items, stages[stage - 1]?.[2] ?? bytesIn, bytes);
      meter?.count('done', done + Number(failure !== undefined && stage < failure.stage));
    });
    this.listener.measured(runs, total, stages.at(-1)?.[2] ?? 0);
  }

  /** The results of runs that gave one item each. */
  private async singles(response: Flow, count: number): Promise<void> {
    for (const end = this.ended + count; this.ended < end;) {
      if (!(await this.fill(response))) throw tooFew();
      const values = this.load.slice(this.taken, this.taken + end - this.ended);
      this.taken += values.length;
      this.succeeded(values);
    }
  }

  /** The results of runs that may be absent, or are sequences. */
  private async counted(
    response: Flow,
    done: number,
    counts: RunsReport['counts'],
    output: CapOutput | undefined,
  ): Promise<void> {
    const values: (Whole | undefined)[] = [];
    try {
      for (let at = 0; at < done; at++) {
        const count = counts?.[at] ?? 1;
        if (count === ABSENT) {
          if (output && !output.optional) throw protocolError('a required output is absent');
          values.push(undefined);
        } else if (output?.isSequence) values.push(await this.sequence(response, count));
        else values.push(this.atHand() ?? (await this.single(response)));
      }
    } finally {
      this.succeeded(values);
    }
  }

  private atHand(): Item | undefined {
    return this.taken < this.load.length ? this.load.at(this.taken++) : undefined;
  }

  private succeeded(values: Column): void {
    this.listener.succeeded(this.ended, values);
    this.ended += values.length;
  }

  private async single(response: Flow): Promise<Item> {
    if (await this.fill(response)) return this.load.at(this.taken++) as Item;
    throw tooFew();
  }

  private async sequence(response: Flow, count: number): Promise<Whole> {
    const builder = valueBuilder(true, this.relay.settings.folder);
    try {
      for (let place = 0; place < count; place++) {
        const { content, meta } = this.atHand() ?? (await this.single(response));
        builder.add([new Item(content, place, undefined, meta)]);
      }
      return builder.finish();
    } catch (thrown) {
      builder.discard();
      throw thrown;
    }
  }

  private async fill(response: Flow): Promise<boolean> {
    if (this.taken >= this.load.length)
      [this.load, this.taken] = [(await nextLoad(response)) ?? [], 0];
    return this.load.length > 0;
  }
}

function tooFew(): Failure {
  return protocolError('a batch gave fewer values than it announced');
}
