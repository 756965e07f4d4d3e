import { times } from '../../values/arrays.js';
import type { Pending } from '../../async/waiting.js';
import type { ChainCall } from '../runtime.js';
import { KeyMaker, type CallKeys } from './keys.js';
import { ResultLog } from './result-log.js';
import { type StoredResults, ResultStore } from './store.js';

/** Whether a row is to be made again, whatever is stored for it. */
export type IsRedone = (call: ChainCall, row: number) => boolean;

/** The store, as one call of a resumable step sees it. Rows go by their positions in the call. */
export class CallResults {
  private constructor(
    private readonly call: ChainCall,
    readonly keys: CallKeys,
    private readonly maker: KeyMaker,
    private readonly store: ResultStore,
    private readonly log: ResultLog,
  ) {}

  static async open(call: ChainCall, maker: KeyMaker, store: ResultStore): Promise<CallResults> {
    const keys = await maker.keysOf(call);
    const log = await call.scope.race(store.log(keys.log, call.runScope));
    return new CallResults(call, keys, maker, store, log);
  }

  /** A file that all keys stand on, if it has changed since it was digested. */
  get changed(): string | undefined {
    return this.keys.stamps.find((stamp) => !stamp.holds())?.path;
  }

  /** What is stored of the call's rows. Those in format 1 come last, to be stored anew. */
  async *find(isRedone: IsRedone): AsyncGenerator<StoredResults & { isFormat1?: boolean }> {
    const { call, store } = this;
    if (this.changed !== undefined) return;
    const missing = call.rows.map((row, at) =>
      isRedone(call, row) ? undefined : this.currentKey(at),
    );
    for await (const found of store.find(this.log, missing, call.scope)) {
      for (const at of found.positions) missing[at] = undefined;
      yield found;
    }
    if (!store.has(this.keys.cap, ['v1'])) return;
    const marked = new Map<string, boolean>();
    const isMarked = (code: string): boolean =>
      marked.get(code) ?? marked.set(code, store.has(code, ['v1'])).get(code)!;
    for (const [at, row] of call.rows.entries()) {
      const key = missing[at] && (await this.maker.format1Key(call, row, isMarked));
      const outputs = key && this.currentKey(at) && (await store.entry('v1', key, call.scope));
      if (outputs) yield { positions: [at], outputs, isFormat1: true };
    }
  }

  /** The columns stay the caller's. Small results are stored before it returns. */
  put({ positions, outputs }: StoredResults): Pending {
    const { store, log } = this;
    const current = times(positions.length, (each) => each).filter((each) =>
      this.currentKey(positions[each]!),
    );
    const keys = current.map((each) => this.keys.rows[positions[each]!]!);
    const columns = outputs.map((column) => column.pick(current));
    const large = store.putSmall(log, keys, columns);
    const putLarge = async (): Promise<void> => {
      for (const each of large) {
        const fits = await store.putLarge(
          log,
          keys[each]!,
          columns.map(({ values }) => values[each]),
          this.call.runScope,
        );
        if (!fits)
          this.call.meters[0]!.log(
            'warn',
            'its result is larger than CAPDAG_RESULTS_LIMIT, and is not stored',
          );
      }
    };
    return large.length > 0 ? putLarge() : undefined;
  }

  private currentKey(position: number): string | undefined {
    const { rows, rowStamps } = this.keys;
    return rowStamps.get(position)?.some((stamp) => !stamp.holds()) ? undefined : rows[position];
  }
}
