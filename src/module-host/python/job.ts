import { Condition, ignore } from '../../async/waiting.js';
import type { ActiveCall } from '../../sdk/call.js';
import type { ItemBatch } from '../../values/item-batch.js';
import type { Interpreter, PythonMessage } from './interpreter.js';
import type { PythonReply, Start } from './messages.js';

const INTERRUPT_EVERY_MS = 50;
/** How long a call that has timed out may go on, before Python is started anew. */
const GRACE_MS = 1000;

let lastId = 0;

/** What one message has started in Python, until its last reply. */
export class PythonJob {
  /** While Python's main thread works on the job: what lets another have it. */
  endTurn: (() => void) | undefined;
  private readonly id = ++lastId;
  private readonly replies: PythonMessage<PythonReply>[] = [];
  private readonly changed = new Condition();
  private isOpen = true;
  private isCancelled = false;
  private forget = ignore;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly python: Interpreter,
    private readonly call: ActiveCall,
    private readonly onStuck: () => void,
  ) {}

  start(start: Start, inputs: ItemBatch): void {
    const { python, id } = this;
    python.jobs.set(id, (reply) => this.receive(reply));
    python.send({ ...start, id }, inputs);
    this.forget = this.call.context.scope.onCancel(() => this.cancel());
  }

  resume(): void {
    this.python.send({ ask: 'next', id: this.id });
  }

  /** The next reply that has a `state`. It rejects as soon as the call is cancelled. */
  async read(): Promise<PythonMessage<PythonReply>> {
    for (;;) {
      this.call.context.scope.throwIfCancelled();
      if (this.replies.length > 0) return this.replies.shift()!;
      await this.changed.wait();
    }
  }

  /** Safe to call more than once, and after the end. */
  cancel(): void {
    if (!this.isOpen || this.isCancelled) return;
    this.isCancelled = true;
    this.python.send({ ask: 'cancel', id: this.id });
    this.changed.notify();
    const { timeoutMs, hasTimeout } = this.call.context;
    let msLeft = timeoutMs !== undefined || hasTimeout ? GRACE_MS : Infinity;
    // A signal is lost if it comes before the function has begun.
    const insist = (): void => {
      if (this.endTurn) this.python.interrupt();
      if ((msLeft -= INTERRUPT_EVERY_MS) > 0) return;
      clearInterval(this.timer);
      this.onStuck();
    };
    this.timer = setInterval(insist, INTERRUPT_EVERY_MS).unref();
    insist();
  }

  private receive(reply: PythonMessage<PythonReply>): void {
    const { state, log, emit } = reply.head;
    const { call } = this;
    if (state === undefined) {
      if (this.isCancelled) return;
      if (log) call.context.log(log);
      else call.send(reply.values.at(0), emit)?.catch(ignore);
      return;
    }
    if (state !== 'running') {
      this.endTurn?.();
      this.endTurn = undefined;
    }
    if (state === 'done' || state === 'failed') {
      this.isOpen = false;
      this.python.jobs.delete(this.id);
      this.forget();
      clearInterval(this.timer);
    }
    this.replies.push(reply);
    this.changed.notify();
  }
}
