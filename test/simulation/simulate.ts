import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { MediaUrn } from '../../src/caps/media-urn.js';
import { Item } from '../../src/values/item.js';
import { LiveReference } from '../../src/values/live-selector.js';
import { Caps } from './caps.js';
import { evaluate } from './evaluate.js';
import { TestFeed } from './feed.js';
import { judge } from './judge.js';
import { Rig } from './rig.js';
import { scenarioOf } from './scenario.js';
import { Shape } from './shape.js';
import { rawValues } from './work.js';

/** One seed in so many has sequences that are longer than a map's window. */
const LONG_EVERY = 100;
const STALL_MS = 200_000;

/** Runs one seed and judges it. It answers with words for what the run went through. */
export async function simulate(seed) {
  const trial = prepare(seed);
  if (!trial.scenario.options.resume) return perform(seed, trial);
  const root = mkdtempSync(join(tmpdir(), 'capdag-store-'));
  try {
    const features = await perform(seed, trial, root);
    // Whatever befell the first run, a second one that nothing disturbs must give the right results.
    const again = { ...prepare(seed), earlier: trial };
    Object.assign(again.scenario, { abortAt: undefined, crashes: [] });
    return [...features, ...(await perform(seed, again, root)).filter((each) => each === 'reused')];
  } finally {
    rmSync(root, { recursive: true });
  }
}

async function perform(seed, trial, storeRoot?) {
  const { scenario, rig, plan, inputs } = trial;
  if (storeRoot) rig.resumeFrom(storeRoot);
  const keeps = scenario.options.captureIntermediates;
  const transientRoot = keeps ? mkdtempSync(join(tmpdir(), 'capdag-kept-')) : undefined;
  try {
    let stalls = scenario.stalls ? 2 : 0;
    const pause = (ms) => (stalls > 0 && rig.random.chance(0.2) && stalls-- ? STALL_MS : ms);
    const pace = () => rig.clock.sleep(pause(rig.random.next() * scenario.writerDelay));
    const feeding = scenario.inputs.map((input) => fill(input, inputs[input.name], rig, pause));
    const run = (trial.run = rig.start(plan, { ...scenario.options, inputs, pace, transientRoot }));
    const happened = schedule(scenario, rig, run);
    await run.end();
    await rig.clock.settle(Promise.all([...feeding, happened.stop]), 'the feeds and the stop');
    return judge({ ...trial, run, transientRoot, ...happened, stop: await happened.stop });
  } catch (thrown) {
    const machine = `the machine:\n${scenario.text}`;
    throw new Error(`seed ${seed}: ${thrown.message}\n${machine}`, { cause: thrown });
  } finally {
    if (keeps) rmSync(transientRoot, { recursive: true });
  }
}

/** Nested maps multiply, so a machine with too much to do gives way to another. */
function prepare(seed) {
  for (let draw = seed; ; draw = (draw + 0x40000001) | 0) {
    const scenario = scenarioOf(draw, seed % LONG_EVERY === 0);
    const rig = new Rig(scenario.rig);
    const caps = new Caps(rig, scenario);
    const inputs = Object.fromEntries(scenario.inputs.map((each) => [each.name, valueOf(each)]));
    try {
      const plan = rig.plan(scenario.text, { ...scenario.options, inputs });
      const shape = new Shape(scenario, plan.machine);
      const undisturbed = evaluate(scenario, shape, plannedLength, scenario.maxCalls);
      return { scenario, rig, caps, inputs, plan, shape, undisturbed };
    } catch (thrown) {
      if (!(thrown instanceof RangeError) && thrown.kind !== 'UnorderedZip') throw thrown;
    }
  }
}

const plannedLength = (each) => each.length ?? each.outputs[0].length;

function valueOf(input) {
  const { kind, length, interval } = input;
  const values = rawValues(input, length);
  if (kind === 'one') return values.join('');
  if (kind === 'sequence') return values;
  if (kind === 'files') return values.map((path, at) => new Item(path, at, { path, stem: path }));
  if (kind !== 'reference') return new TestFeed(kind === 'feed');
  const params = { items: length, interval_ms: interval, item_bytes: 1, ring: 128 };
  return new LiveReference(MediaUrn.parse('media:live;synthetic'), JSON.stringify({ params }));
}

async function fill(input, feed, { clock, random }, pause) {
  if (!(feed instanceof TestFeed)) return;
  for (const value of rawValues(input, input.length)) {
    if (feed.closed) return;
    const ms = pause(random.next() * input.interval);
    if (ms > 0) await clock.sleep(ms);
    feed.push(value);
  }
  if (!input.endless) feed.end();
}

/** Sets the times of the stop, the abort and the crashes. It notes those that come before the end. */
function schedule({ stopAt, abortAt, crashes }, rig, run) {
  const happened = { stop: undefined, aborted: false, crashed: false };
  const at = (ms, action) => {
    if (ms !== undefined) rig.clock.after(ms, () => run.over || action());
  };
  at(stopAt, () => (happened.stop = run.feeds.stop().catch((refusal) => refusal)));
  at(abortAt, () => {
    happened.aborted = true;
    run.abort();
  });
  for (const crash of crashes)
    at(crash.at, () => rig.crash(crash.alias) && (happened.crashed = true));
  return happened;
}
