import { cancellation } from '../../async/scope.js';
import { type Deferred, deferred } from '../../async/waiting.js';
import type { NodePart } from '../blocks/shape.js';
import { Actor } from './actor.js';
import { Receiver } from './receiver.js';
import type { Coroutine, WaitReason } from './scheduler.js';

/** Thrown through a node's code once nobody wants its results. It is no failure. */
export const HALT = cancellation('UNWANTED', 'user', 'nothing reads this node any more');
const GRACE_MS = 1000;

/** What the helpers of a `PartRunner` use of it. The members are described there. */
export interface RunningPart {
  readonly part: NodePart;
  readonly actor: Actor;
  readonly next: RunningPart | undefined;
  readonly awaiter: Awaiter;
  readonly isPlain: boolean;
  readonly pending: unknown[];
  readonly hasPending: boolean;
  noteStyle(style: 'sends'): void;
  pass(value: unknown): Coroutine | undefined;
  forwardPending(): Coroutine;
  forwardEarly(): void;
}

/** Waits for a user's promise, and meanwhile serves its sends and receives. */
export class Awaiter {
  readonly receiver: Receiver;
  /** A lazy thenable: it waits for room only if awaited, so an unawaited send never blocks. */
  readonly room: PromiseLike<void> = {
    then: (yes, no) => {
      const wanted = (this.roomWanted ??= deferred());
      if (this.isAwaiting) this.runner.actor.wake();
      else this.answerRoom();
      return wanted.promise.then(yes, no);
    },
  };
  private roomWanted: Deferred<void> | undefined;
  private isAwaiting = false;

  constructor(private readonly runner: RunningPart) {
    this.receiver = new Receiver(runner.actor);
  }

  *settled(promise: PromiseLike<unknown>, wait: WaitReason): Coroutine<unknown> {
    const { runner, receiver } = this;
    const { actor } = runner;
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
      if (actor.partition.scope.reason) {
        cancelTimer ??= actor.partition.clock.after(GRACE_MS, () => {
          actor.partition.abandon(actor.node);
          settle({ thrown: HALT });
        });
      }
      if (runner.hasPending) yield* runner.forwardPending();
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

  private *grantRoom(): Coroutine {
    const { actor } = this.runner;
    yield* actor.waitForRoom();
    if (actor.leftInTurn <= 0) yield* actor.endTurn();
    this.answerRoom();
  }

  private answerRoom(): void {
    const { roomWanted } = this;
    const { actor, part } = this.runner;
    this.roomWanted = undefined;
    const isInOnEnd = actor.ending && part.form !== 'source';
    if (actor.halted && !isInOnEnd) roomWanted?.reject(HALT);
    else roomWanted?.resolve();
  }
}
