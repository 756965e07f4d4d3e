import assert from 'node:assert/strict';

import { Failure } from '../../src/events/failure.js';
import { executePlan } from '../../src/execute/execute-plan.js';
import { FeedControl } from '../../src/execute/feed-control.js';

/** One call of `executePlan` on a rig, and all that can be seen of it from outside. */
export class Run {
  readonly events = [];
  /** Each call of the output writer: `{ name, source, values, complete }`. */
  readonly deliveries = [];
  readonly feeds;
  result;
  failure;
  over = false;
  endedAt;
  private readonly aborter = new AbortController();
  private readonly verdict;

  /** The writer awaits `pace` after each batch, if it is given. */
  constructor(
    private readonly rig,
    readonly plan,
    { pace = undefined, ...options },
  ) {
    this.feeds = options.feeds ?? new FeedControl(rig.timers);
    this.verdict = executePlan(plan, rig.runtime, {
      onEvent: (event) => this.events.push(event),
      writeOutput: (delivery) => this.write(delivery, pace),
      signal: this.aborter.signal,
      feeds: this.feeds,
      ...options,
    })
      .then(
        (result) => (this.result = result),
        (failure) => (this.failure = failure),
      )
      .then(() => {
        [this.over, this.endedAt] = [true, rig.clock.now()];
        rig.assertNothingHeld();
        return this.events.length;
      });
    this.verdict.catch(() => {});
  }

  /** What has arrived so far of each output: a string, or an array for a sequence. */
  get outputs() {
    const outputs = {};
    for (const { name, isSequence } of this.plan.outputs) {
      const own = this.deliveries.filter((delivery) => delivery.name === name);
      const values = own.flatMap((delivery) => delivery.values);
      if (own.length > 0) outputs[name] = isSequence ? values : values.join('');
    }
    return outputs;
  }

  eventsOf(type) {
    return this.events.filter((event) => event.type === type);
  }

  /** The last state that each step was reported in. */
  get states() {
    return Object.fromEntries(this.eventsOf('step').map(({ step, state }) => [step, state]));
  }

  abort(reason?) {
    this.aborter.abort(reason);
  }

  /** Lets time pass until the stop is answered: with its counts, or with its refusal. */
  stop() {
    const answer = this.feeds.stop().catch((refusal) => refusal);
    return this.rig.clock.settle(answer, 'the answer to a stop');
  }

  /** Lets time pass until the verdict, and asserts what must hold of every run. */
  async end() {
    try {
      const eventsAtVerdict = await this.rig.clock.settle(this.verdict, 'the verdict');
      await this.rig.close();
      assert.deepEqual(this.events.slice(eventsAtVerdict), [], 'events came after the verdict');
      if (this.failure && !(this.failure instanceof Failure)) throw this.failure;
      this.assertProgress();
      return this;
    } finally {
      this.rig.removeFolders();
    }
  }

  private assertProgress() {
    const last = new Map();
    let overall = 0;
    for (const event of this.eventsOf('step')) {
      const { progress = 0, state = 'waiting' } = last.get(event.index) ?? {};
      assert.ok(event.progress >= progress && event.progress <= 1, 'progress went down');
      assert.ok(event.runProgress >= overall, "the run's progress went down");
      if (state !== 'waiting' && state !== 'running' && event.state !== state) {
        assert.fail(`step ${event.step} ended twice: ${state}, then ${event.state}`);
      }
      last.set(event.index, event);
      overall = event.runProgress;
    }
    for (const { step, state } of last.values()) {
      assert.ok(state !== 'waiting' && state !== 'running', `step ${step} is still ${state}`);
    }
    if (this.result && last.size > 0) assert.equal(overall, 1, 'progress did not reach the end');
  }

  private async write(delivery, pace) {
    const { output, source, scope } = delivery;
    const record = { name: output.name, source: source?.path, values: [], complete: false };
    this.deliveries.push(record);
    for (let items; (items = await delivery.read());) {
      for (const item of items) record.values.push(item.bytes().toString());
      if (pace) await scope.race(pace(output.name));
    }
    record.complete = true;
  }
}
