import type { Clock } from '../../async/clock.js';

/**
 * Why a node has paused: to let others have a `turn`, for `input` or room for its `output`, for
 * `work` of its own such as a promise, or for the world `outside` to feed or read the graph.
 */
export type WaitReason = 'turn' | 'input' | 'output' | 'work' | 'outside';

/** A node runs as a generator, so pausing costs no promise and the scheduler decides the order. */
export type Coroutine<T = void> = Generator<WaitReason, T, void>;

export interface ScheduledTask {
  /** Undefined once the task has ended. */
  readonly wait: WaitReason | undefined;
  queued: boolean;
  readonly isRunning: boolean;
  resume(): void;
}

const SLICE_MS = 10;
const MAX_NESTED_TURNS = 10_000;

/**
 * Resumes woken tasks in turn. In `lockstep`, nothing else runs while a task awaits its own work,
 * and the outside is heard only when all else is at rest, so timing cannot change the order.
 */
export class TaskScheduler {
  private readonly ready: ScheduledTask[] = [];
  private readonly later: ScheduledTask[] = [];
  /** In lockstep, the tasks that await their own work. Only `runNested` can make it several. */
  private readonly workWaiters: ScheduledTask[] = [];
  private running = false;
  private sliceEnd = 0;

  constructor(
    private readonly clock: Clock,
    public lockstep: boolean,
    private readonly onIdle: () => void,
  ) {}

  wake(task: ScheduledTask): void {
    if (task.wait === undefined) return;
    if (!task.queued && !this.workWaiters.includes(task)) {
      (this.lockstep && task.wait === 'outside' ? this.later : this.ready).push(task);
    }
    task.queued = true;
    if (this.running) return;
    this.running = true;
    queueMicrotask(this.run);
  }

  canRunNested(caller: ScheduledTask, among: ReadonlySet<ScheduledTask>): boolean {
    return this.nextNested(caller, among) >= 0;
  }

  /** Gives turns to some tasks from within the code of another, which cannot pause. */
  runNested(
    caller: ScheduledTask,
    among: ReadonlySet<ScheduledTask>,
    isNeeded: () => boolean,
  ): void {
    for (let turns = 0; turns < MAX_NESTED_TURNS && isNeeded(); turns++) {
      const at = this.nextNested(caller, among);
      if (at < 0) return;
      this.turn(this.ready.splice(at, 1)[0]!);
    }
  }

  private readonly run = (): void => {
    for (let task; this.clock.now() < this.sliceEnd;) {
      if ((task = this.next()) === undefined) {
        this.running = false;
        return this.onIdle();
      }
      this.turn(task);
    }
    // Yields to the event loop, for signals, timers and messages.
    this.clock.soon(() => {
      this.sliceEnd = this.clock.now() + SLICE_MS;
      this.run();
    });
  };

  private nextNested(caller: ScheduledTask, among: ReadonlySet<ScheduledTask>): number {
    // Lockstep allows this only from synchronous code, since the timing of promises varies.
    if (this.lockstep && (!caller.isRunning || this.workWaiters.length > 0)) return -1;
    return this.ready.findIndex((task) => !task.isRunning && among.has(task));
  }

  private turn(task: ScheduledTask): void {
    task.queued = false;
    if (task.wait !== undefined) task.resume();
    if (task.wait === 'turn') this.wake(task);
    else if (this.lockstep && task.wait === 'work') this.hold(task);
  }

  private hold(task: ScheduledTask): void {
    this.workWaiters.push(task);
    if (!task.queued) return;
    const queue = this.ready.includes(task) ? this.ready : this.later;
    queue.splice(queue.indexOf(task), 1);
  }

  private next(): ScheduledTask | undefined {
    const { workWaiters } = this;
    const at = this.lockstep
      ? workWaiters.length - 1
      : workWaiters.findIndex((task) => task.queued);
    if (at < 0) return this.ready.shift() ?? this.later.shift();
    return workWaiters[at]!.queued ? workWaiters.splice(at, 1)[0] : undefined;
  }
}
