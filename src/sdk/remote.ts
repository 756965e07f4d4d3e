import { deferred, ignore } from '../async/waiting.js';
import type { Failure } from '../events/failure.js';
import type { ItemBatch } from '../values/item-batch.js';
import { AWAITS_THREAD, HAS_THREAD } from '../wire/frame-meta.js';
import type { ActiveCall, CallContext } from './call.js';
import type { DeclaredCap } from './declare.js';
import type { Args } from './spec.js';

/** How to reach a cap whose function runs in another process. Its `run` must call `call.started`. */
export interface Remote {
  /** Given if the function keeps the other process busy until it returns. */
  readonly thread?: RequestMutex | undefined;
  /** Makes a call for each input in one round trip, until one fails or `ms` have passed. */
  readonly many?:
    ((inputs: ItemBatch, args: Args, call: ActiveCall, ms: number) => Promise<Made>) | undefined;
}

export function remoteOf({ handler }: DeclaredCap): Remote | undefined {
  return handler.remote;
}

/** The results of the first few inputs. */
export interface Made {
  readonly done: number;
  readonly items: ItemBatch;
  /** The items of each call, unless each has given one. */
  readonly counts?: readonly number[] | undefined;
  /** The failure of the first call that gave no result. */
  readonly failure?: Failure | undefined;
  /** The next call has begun, and the request's next use of `run` continues it. */
  readonly isUnfinished: boolean;
}

/** Lets requests take turns, in the order in which they ask. */
export class RequestMutex {
  private owner: CallContext | undefined;
  private holds = 0;
  private free = ignore;
  private last = Promise.resolve();

  get isFree(): boolean {
    return this.owner === undefined;
  }

  /**
   * Resolves to a function that ends the turn, which is safe to call more than once. A request
   * that has the turn may take it again.
   */
  async take(context: CallContext): Promise<() => void> {
    if (this.owner === context) return this.hold();
    const [before, ended] = [this.last, deferred()];
    const isReported = context.hasTimeout === true && this.owner !== undefined;
    this.last = ended.promise;
    if (isReported) context.log(AWAITS_THREAD);
    const turn = before.then(() => {
      [this.owner, this.free] = [context, () => ended.resolve()];
      return this.hold();
    });
    const release = await context.scope.race(turn, (late) => late());
    if (isReported) context.log(HAS_THREAD);
    return release;
  }

  private hold(): () => void {
    let isHeld = true;
    this.holds++;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      if (--this.holds > 0) return;
      this.owner = undefined;
      this.free();
    };
  }
}
