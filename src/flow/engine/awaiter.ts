import { cancellation } from '../../async/scope.js';
import { type Deferred, deferred } from '../../async/waiting.js';
import { Receiver } from './receiver.js';
import type { Wait, Work } from './scheduler.js';
import type { Step } from './step.js';

/** Thrown through a node's code once nobody wants its results. It is no failure. */
export const HALT = cancellation('UNWANTED', 'user', 'nothing reads this node any more');
const GRACE_MS = 1000;

/** Waits for the user's promises, and meanwhile for whatever those await of the graph. */
export class Awaiter {
  readonly receiver: Receiver;
  /** It asks for room only when it is awaited, so a send that nobody awaits is no wait. */
  readonly room: PromiseLike<void> = {
    then: (yes, no) => {
      const wanted = (this.roomWanted ??= deferred());
      if (this.isAwaiting) this.step.actor.wake();
      else this.answerRoom();
      return wanted.promise.then(yes, no);
    },
  };
  private roomWanted: Deferred<void> | undefined;
  private isAwaiting = false;

  constructor(private readonly step: Step) {
    this.receiver = new Receiver(step.actor);
  }

  *settled(promise: PromiseLike<unknown>, wait: Wait): Work<unknown> {
    const { step, receiver } = this;
    const { actor } = step;
    let outcome: { value: unknown } | { thrown: unknown } | undefined;
    const settle = (how: typeof outcome): void => {
      outcome ??= how;
      actor.wake();
    };
    promise.then(
      (value) => settle({ value }),
      (thrown: unknown) => settle({ thrown }),
    );
    let cancelTimer: (() => void) | undefined;
    this.isAwaiting = true;
    while (outcome === undefined) {
      if (actor.site.scope.reason) {
        cancelTimer ??= actor.site.clock.after(GRACE_MS, () => {
          actor.site.abandon(actor.node);
          settle({ thrown: HALT });
        });
      }
      if (step.owes) yield* step.handOn();
      else if (this.roomWanted) yield* this.grantRoom();
      else if (receiver.isAsked) yield* receiver.serve();
      else if (wait === 'outside' && actor.halted) outcome = { thrown: HALT };
      else yield wait;
    }
    this.isAwaiting = false;
    this.answerRoom();
    cancelTimer?.();
    if ('thrown' in outcome) throw outcome.thrown;
    return outcome.value;
  }

  private *grantRoom(): Work {
    const { actor } = this.step;
    yield* actor.room();
    if (actor.left <= 0) yield* actor.giveWay();
    this.answerRoom();
  }

  private answerRoom(): void {
    const { roomWanted } = this;
    const { actor, part } = this.step;
    this.roomWanted = undefined;
    const isInOnEnd = actor.ending && part.form !== 'source';
    if (actor.halted && !isInOnEnd) roomWanted?.reject(HALT);
    else roomWanted?.resolve();
  }
}
