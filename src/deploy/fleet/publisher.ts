import { randomUUID } from 'node:crypto';

import { Admission, claimAll, Pool } from '../../async/admission.js';
import { systemClock } from '../../async/clock.js';
import type { Item } from '../../values/item.js';
import type { Scope } from '../../async/scope.js';
import { RETRY_MS } from './dial.js';
import { isStoreFull } from './broker-errors.js';
import type { FleetRun } from './run.js';
import type { Job } from './protocol.js';

/** Limited so that jobs do not time out behind one another on a slow link. */
const PUBLISHED_AT_ONCE = 32;
const LARGE_PUBLISHED_AT_ONCE = 2;
const LARGE_BYTES = 1 << 17;
/** For the inputs in all open jobs. Further inputs stay on the driver until a worker asks. */
const MAX_INLINE_BYTES = 32 << 20;

/** Puts the driver's jobs on the queue, within the room that the broker's store has. */
export class JobPublisher {
  /** Once the store has been full, it gets only references and tiny inputs. */
  private hasBeenFull = false;
  private readonly admission = new Admission();
  private readonly small = claimAll([new Pool('publishing', PUBLISHED_AT_ONCE)]);
  private readonly large = claimAll([new Pool('publishing large', LARGE_PUBLISHED_AT_ONCE)]);

  constructor(
    private readonly run: FleetRun,
    private readonly hasQueuedJobs: () => boolean,
  ) {}

  /** Returns a function that queues the job. Workers can fetch its input while `scope` lasts. */
  prepare(
    subject: string,
    job: Omit<Job, 'input'>,
    input: Item,
    scope: Scope,
  ): () => Promise<void> {
    const { blobs, queue } = this.run;
    let blob = blobs.pack(input, Math.min(MAX_INLINE_BYTES, queue.maxBytes / 2));
    scope.onCancel(() => blobs.discard(blob));
    const encrypt = (): Buffer => {
      scope.throwIfCancelled();
      if (this.hasBeenFull && blob instanceof Uint8Array) {
        blobs.discard(blob);
        blob = blobs.pack(input, 0);
      }
      return this.run.cipher.encrypt(subject, { ...job, input: blob } satisfies Job);
    };
    return async () => {
      const isLarge = blob instanceof Uint8Array && blob.length > LARGE_BYTES;
      const claim = isLarge ? this.large : this.small;
      const slots = await this.admission.enter(claim, claim, scope);
      try {
        await this.publish(subject, encrypt, scope);
      } catch (thrown) {
        // Every later job would be refused too, and each would wait for it.
        if (scope.reason === undefined) this.run.scope.fail(thrown);
        throw thrown;
      } finally {
        this.admission.leave(slots);
      }
    };
  }

  /** On a full store, waits while this run has jobs in it, and then for `reconnect_timeout`. */
  private async publish(subject: string, encrypt: () => Buffer, scope: Scope): Promise<void> {
    const { broker } = this.run;
    let deadline: number | undefined;
    const ifFull = (thrown: unknown): undefined => {
      if (!isStoreFull(thrown)) throw thrown;
      const now = systemClock.now();
      if (deadline === undefined || this.hasQueuedJobs()) deadline = now + broker.reconnectMs;
      if (now > deadline) throw thrown;
    };
    for (;;) {
      const encrypted = encrypt();
      // The id lets the broker drop a duplicate that is sent after a lost acknowledgement.
      const options = { msgID: randomUUID() };
      const attempt = (): Promise<unknown> =>
        broker.js.publish(subject, encrypted, options).catch(ifFull);
      if (await broker.retry(scope, attempt)) return;
      if (!this.hasBeenFull) broker.note(`the broker of ${broker.title} is full; waiting for room`);
      this.hasBeenFull = true;
      await scope.sleep(systemClock, RETRY_MS);
    }
  }
}
