import type { Clock } from '../../stream/clock.js';

/**
 * Why a node has paused: to let others have a `turn`, for `input` or room for its `output`, for
 * `work` of its own such as a promise, or for the world `outside` to feed or read the graph.
 */
export type Wait = 'turn' | 'input' | 'output' | 'work' | 'outside';

/** A node's life is a generator, so pausing costs no promise and the order is ours to decide. */
export type Work<T = void> = Generator<Wait, T, void>;

export interface Task {
  /** Nothing once it has ended. */
  readonly wait: Wait | undefined;
  queued: boolean;
  resume(): void;
}

const SLICE_MS = 10;

/**
 * Resumes woken tasks in turn. In `lockstep`, nothing else runs while a task awaits its own work,
 * and the outside is heard only when all else is at rest, so timing cannot change the order.
 */
export class Scheduler {
  private readonly ready: Task[] = [];
  private readonly later: Task[] = [];
  private holder: Task | undefined;
  private running = false;
  private sliceEnd = 0;

  constructor(
    private readonly clock: Clock,
    public lockstep: boolean,
    private readonly onIdle: () => void,
  ) {}

  wake(task: Task): void {
    if (task.wait === undefined) return;
    if (!task.queued && task !== this.holder) {
      (this.lockstep && task.wait === 'outside' ? this.later : this.ready).push(task);
    }
    task.queued = true;
    if (this.running) return;
    this.running = true;
    queueMicrotask(this.run);
  }

  private readonly run = (): void => {
    for (let task; this.clock.now() < this.sliceEnd;) {
      if ((task = this.next()) === undefined) {
        this.running = false;
        return this.onIdle();
      }
      task.queued = false;
      if (task.wait !== undefined) task.resume();
      if (task.wait === 'turn') this.wake(task);
      else if (this.lockstep && task.wait === 'work') this.hold(task);
    }
    // Signals, timers and messages get in.
    this.clock.soon(() => {
      this.sliceEnd = this.clock.now() + SLICE_MS;
      this.run();
    });
  };

  private hold(task: Task): void {
    this.holder = task;
    if (!task.queued) return;
    const queue = this.ready.includes(task) ? this.ready : this.later;
    queue.splice(queue.indexOf(task), 1);
  }

  private next(): Task | undefined {
    const { holder } = this;
    if (holder?.queued) {
      this.holder = undefined;
      return holder;
    }
    return holder && this.lockstep ? undefined : (this.ready.shift() ?? this.later.shift());
  }
}
