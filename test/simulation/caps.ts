import { once } from 'node:events';

import { CapError } from '../../src/sdk/errors.js';
import { rawValues, Work } from './work.js';

/** Serves a scenario's caps on a rig, and records what they were asked to do. */
export class Caps {
  /** For each step, the digests of the calls that succeeded. */
  readonly calls = new Map();
  /** For each step, the most calls that were under way at once. */
  readonly busiest = new Map();
  /** The steps whose fault has struck. */
  readonly struck = new Set();
  /** For each source, how much its last attempt gave; for a step on a feed, how much it read. */
  readonly lengths = new Map();
  /** For each key farm: `[key, process, digest]` of the calls that succeeded, in order. */
  readonly keyed = new Map();
  private readonly active = new Map();
  private readonly attempts = new Map();

  constructor(
    private readonly rig,
    private readonly scenario,
  ) {
    scenario.pools.forEach((pools, cartridge) => {
      const steps = scenario.steps.filter((step) => step.cartridge === cartridge);
      const caps = steps.map((step) => [step.alias, this.declare(step)]);
      if (steps.length > 0) rig.serve(Object.fromEntries(caps), { pools });
    });
  }

  private declare(step) {
    const { kind, members, required, takesSequence, streams, concurrency, pool } = step;
    const [main, side] = step.outputs.map(({ sequence, streaming, optional }) => ({
      sequence,
      streaming,
      optional,
    }));
    this.calls.set(step, []);
    if (step.farm?.key) this.keyed.set(step, []);
    const waits = streams || step.delay > 0 || kind === 'source';
    return {
      in: kind === 'source' ? 'void' : { sequence: takesSequence, streaming: streams },
      out: main ?? 'void',
      outputs: side && { side },
      args: {
        ...(members.with && { with: required.with ? { required: true } : 'default' }),
        ...(members.all && { all: { sequence: true, required: required.all } }),
      },
      endsEarly: kind === 'take',
      concurrency,
      pool,
      // No cap is silent for this long in its own turn, so the limit must never be reached.
      timeout: step.timed && kind !== 'source' ? 120 : undefined,
      run: (input, args, call) => this[waits ? 'runSlowly' : 'runAtOnce'](step, input, args, call),
    };
  }

  private runAtOnce(step, input, args, call) {
    const work = new Work(step, args);
    for (const value of [input].flat()) {
      for (const [output, made] of work.add(value)) call.emit(made, output.name);
      this.strike(step, work, false);
    }
    return this.finish(step, work, call);
  }

  private async runSlowly(step, input, args, call) {
    const { clock, random } = this.rig;
    const leave = this.enter(step, call.signal);
    const pause = async () => {
      if (step.delay > 0) await clock.sleep(this.delayOf(step), call.signal);
      call.signal.throwIfAborted();
    };
    try {
      const work = new Work(step, args);
      let count = 0;
      this.lengths.set(step.name, 0);
      for await (const value of this.valuesFor(step, input, call)) {
        this.lengths.set(step.name, ++count);
        await pause();
        for (const [output, made] of work.add(value)) await call.emit(made, output.name);
        if (step.delay > 0) call.progress(random.next());
        this.strike(step, work, false);
        if (work.satisfied) break;
      }
      await pause();
      return this.finish(step, work, call);
    } finally {
      leave();
    }
  }

  /** Now and then a call takes far longer than those that a batch was sized by. */
  private delayOf({ delay }) {
    const { random } = this.rig;
    return random.next() * delay * (random.chance(0.05) ? 100 : 1);
  }

  private async *valuesFor(step, input, call) {
    if (step.kind === 'source') {
      const [{ length, streaming }] = step.outputs;
      for (const value of rawValues(step, length)) if (!call.stop.aborted) yield value;
      if (!streaming || !step.endless || call.stop.aborted || call.signal.aborted) return;
      await Promise.race([once(call.stop, 'abort'), once(call.signal, 'abort')]);
    } else if (step.takesSequence) yield* input;
    else {
      let whole = '';
      for await (const piece of step.streams ? input : [input]) whole += piece;
      yield whole;
    }
  }

  private finish(step, work, call) {
    for (const [output, made] of work.end()) {
      for (const piece of [made.slice(0, 3), made.slice(3)]) call.emit(piece, output.name);
    }
    this.strike(step, work, true);
    this.calls.get(step).push(work.digest);
    // Each process has a folder of its own.
    if (step.farm?.key) this.keyed.get(step).push([work.key, call.context.folder, work.digest]);
    const [main] = step.outputs;
    return main?.sequence && !main.optional ? [] : undefined;
  }

  private strike(step, work, atEnd) {
    if (!work.struck(atEnd) || work.spared) return;
    // A stop changes what a source works from between its attempts.
    const key = step.kind === 'source' ? step : work.faultKey;
    const attempt = (this.attempts.get(key) ?? 0) + 1;
    this.attempts.set(key, attempt);
    work.spared = attempt > step.fault.attempts;
    if (work.spared) return;
    this.struck.add(step.name);
    throw new CapError('a fault struck', { class: step.fault.class, code: `FAULT_${step.name}` });
  }

  /** A call counts until it ends or is cancelled. */
  private enter(step, signal) {
    if (!this.active.has(step)) this.active.set(step, new Set());
    const active = this.active.get(step);
    const leave = () => {
      active.delete(leave);
      signal.removeEventListener('abort', leave);
    };
    signal.addEventListener('abort', leave);
    this.busiest.set(step, Math.max(this.busiest.get(step) ?? 0, active.add(leave).size));
    return leave;
  }
}
