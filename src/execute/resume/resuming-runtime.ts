import { toFailure } from '../../events/failure.js';
import type { ChainUnit, MachinePlan } from '../../plan/plan.js';
import type { Clock } from '../../async/clock.js';
import { Scope } from '../../async/scope.js';
import { SpoolFolder } from '../../values/spool-folder.js';
import { ignore, type Pending } from '../../async/waiting.js';
import { BatchSizer, MAX_BYTES_IN_MEMORY } from '../dispatch/batch-sizer.js';
import type { ChainCall, EngineRuntime } from '../runtime.js';
import { spillToDisk } from '../spill.js';
import { CallResults, type IsRedone } from './call-results.js';
import { Fingerprints } from './fingerprints.js';
import { KeyMaker } from './keys.js';
import { type StoredResults, ResultStore } from './store.js';

/** A batch that was sized for stored results may have none. It is then made in parts, so many at once. */
const MAX_OPEN_PARTS = 64;

/** What is known of one resumable step, over all the calls of a run. */
interface ReuseState {
  /** For results that are read from the store. */
  readonly sizer: BatchSizer;
  /** The latest call had nothing left to make. */
  isReusing: boolean;
  marked?: string;
  hasWarned?: boolean;
}

/** Reuses what the store has of a resumable step's rows, and stores the rest before passing it on. */
export class ResumingRuntime implements EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  private readonly maker: KeyMaker;
  private readonly states = new Map<ChainUnit, ReuseState>();
  /** Lookups run one at a time. They only compute, so side by side they would all finish late. */
  private lookups: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly inner: EngineRuntime,
    private readonly store: ResultStore,
    private readonly code: Fingerprints,
    private readonly isRedone: IsRedone = () => false,
  ) {
    this.clock = inner.clock;
    this.folder = inner.folder;
    this.maker = new KeyMaker(code);
  }

  batchSize(chain: ChainUnit, plan: MachinePlan): number {
    const state = this.states.get(chain);
    return Math.max(this.inner.batchSize(chain, plan), state?.isReusing ? state.sizer.size : 1);
  }

  async runChain(call: ChainCall): Promise<void> {
    const { chain } = call;
    if (!chain.resumable) return this.inner.runChain(call);
    try {
      const lookup = this.lookups.then(() => this.reuse(call));
      this.lookups = lookup.catch(ignore);
      await this.make(call, ...(await lookup));
    } catch (thrown) {
      call.scope.throwIfCancelled();
      // The store, or the step's code, cannot be read or written. No row is to blame for that.
      call.runScope.fail(toFailure(thrown).with({ step: chain.steps[0].step.name }));
      throw thrown;
    }
  }

  private async begin({ chain, meters, scope }: ChainCall): Promise<ReuseState> {
    const { unmatched = [] } = await scope.race(this.code.plainCode(chain.steps[0].step));
    for (const entry of unmatched)
      meters[0]!.note(`has ${entry} in \`depends\`, which matches nothing`);
    const state = { sizer: new BatchSizer(), isReusing: false };
    this.states.set(chain, state);
    return state;
  }

  /** Returns the rows that are left to make. */
  private async reuse(call: ChainCall): Promise<[CallResults, readonly number[]]> {
    call.scope.throwIfCancelled();
    const state = this.states.get(call.chain) ?? (await this.begin(call));
    const results = await CallResults.open(call, this.maker, this.store);
    const left: (number | undefined)[] = [...call.rows];
    const startMs = this.clock.now();
    let [count, weight] = [0, 0];
    for await (const found of results.find(this.isRedone)) {
      const { positions, outputs } = found;
      for (const at of positions) left[at] = undefined;
      count += positions.length;
      call.noteReused(positions.map((at) => call.rows[at]!));
      for (const column of outputs) weight += column.flat?.items.load ?? column.weight;
      for (const name of ['reused', 'done'] as const) call.meters[0]!.count(name, positions.length);
      const passed = {
        positions,
        outputs:
          weight > MAX_BYTES_IN_MEMORY
            ? outputs.map((each) => spillToDisk(each, this.folder))
            : outputs,
      };
      await this.passOn(call, passed, () =>
        found.isFormat1 ? this.keep(call, results, passed) : undefined,
      );
    }
    state.sizer.measured(count, this.clock.now() - startMs, weight);
    state.isReusing = count === left.length;
    return [results, left.filter((row) => row !== undefined)];
  }

  private async make(
    call: ChainCall,
    results: CallResults,
    rows: readonly number[],
  ): Promise<void> {
    const scope = new Scope(call.scope);
    const positionOf: number[] = [];
    call.rows.forEach((row, at) => (positionOf[row] = at));
    const succeed: ChainCall['succeed'] = (ended, outputs) => {
      const made = { positions: ended.map((row) => positionOf[row]!), outputs };
      scope.spawn(this.passOn(call, made, () => this.keep(call, results, made)));
    };
    const open = new Set<Promise<unknown>>();
    for (let from = 0; from < rows.length && !scope.reason;) {
      const size = this.inner.batchSize(call.chain, call.plan);
      const own = rows.slice(from, (from += rows.length - from > 2 * size ? size : Infinity));
      const part: Promise<unknown> = this.inner
        .runChain({ ...call, scope, rows: own, succeed })
        .then(
          () => open.delete(part),
          (thrown) => scope.fail(thrown),
        );
      scope.spawn(part);
      if (open.add(part).size >= MAX_OPEN_PARTS) await Promise.race(open);
    }
    await scope.join();
  }

  private async passOn(
    call: ChainCall,
    { positions, outputs }: StoredResults,
    first: () => Pending,
  ): Promise<void> {
    try {
      const pending = first();
      if (pending) await pending;
      call.scope.throwIfCancelled();
    } catch (thrown) {
      for (const column of outputs) column.release();
      throw thrown;
    }
    call.succeed(
      positions.map((at) => call.rows[at]!),
      outputs,
    );
  }

  private keep(
    { chain, meters, scope }: ChainCall,
    results: CallResults,
    made: StoredResults,
  ): Pending {
    const [state, meter] = [this.states.get(chain)!, meters[0]!];
    const { changed, keys } = results;
    if (changed !== undefined && !state.hasWarned) {
      state.hasWarned = true;
      meter.note(
        `stores no more results, since ${changed} has changed while it ran; if the step writes there, give it a \`version\` and keep that path out of \`run\``,
      );
    }
    if (changed !== undefined || meter.callsPeers) return undefined;
    if (state.marked !== keys.settings)
      for (const key of [keys.cap, keys.code, keys.settings]) this.store.mark(key);
    state.marked = keys.settings;
    if (keys.holds === undefined) return results.put(made);
    return scope
      .race(keys.holds().catch(() => false))
      .then((holds) => (holds ? results.put(made) : undefined));
  }
}
