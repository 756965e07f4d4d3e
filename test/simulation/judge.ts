import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Failure } from '../../src/events/failure.js';
import { evaluate, FAILED } from './evaluate.js';
import { TestFeed } from './feed.js';

/** Holds a finished run to the evaluator's answer, and names what it went through. */
export function judge(trial) {
  const { scenario, run, caps, shape, aborted } = trial;
  const { result, failure } = run;
  const cancelled = trial.rig.sent.some(({ type }) => type === 'CANCEL');
  for (const [step, most] of caps.busiest) {
    // The next call may reach its worker before a cancellation has reached another.
    if (cancelled && step.farm?.workers > 1) continue;
    const jobs = shape.scopeOf(step) === shape.root ? 1 : (scenario.options.jobs ?? Infinity);
    assert.ok(most <= jobs, `${most} calls of ${step.name} were under way at once`);
  }
  for (const feed of Object.values(trial.inputs)) {
    assert.ok(!(feed instanceof TestFeed) || feed.closed, 'a feed is left open');
  }
  if (failure) judgeFailure(trial);
  else assert.ok(!aborted, 'the abort was lost');
  judgeStop(trial);
  judgeKeys(trial);

  const expected = run.feeds.stopped
    ? evaluate(scenario, shape, lengthsOf(trial))
    : trial.undisturbed;
  const needed = neededSteps(trial, expected);
  const passedOver = [...run.eventsOf('tolerated'), ...run.eventsOf('dropped')];
  // Timing decides whether a step that nobody waits for gets as far as its failure, which items
  // a crash takes with it, and whether it uses up the attempt that a passing fault needs.
  const open =
    expected.vague ||
    [...expected.failing].some((step) => !needed.has(step)) ||
    passedOver.some((event) => isCrash(event.failure)) ||
    run.eventsOf('retried').some(({ step, failure }) => isCrash(failure) && caps.struck.has(step));
  const verdict = result?.verdict ?? (failure.kind === 'Cancelled' ? 'aborted' : 'failed');
  if (open) return [verdict, 'not compared', ...featuresOf(trial)];
  const interrupted = failure && (verdict === 'aborted' || isCrash(failure));
  if (!interrupted) {
    const due = expected.failed ? 'failed' : expected.tolerated ? 'tolerated' : 'completed';
    assert.equal(verdict, due, `it ended ${verdict}, not ${due}: ${failure?.message}`);
  }
  if (!(failure && run.feeds.stopped)) judgeOutputs(trial, expected);
  if (result) judgeWork(trial, expected, needed);
  return [verdict, 'compared', ...featuresOf(trial)];
}

function featuresOf({ run, rig, crashed, scenario, caps }) {
  const requests = rig.sent.filter(({ type }) => type === 'REQ');
  const features = {
    stopped: run.result?.stopped,
    crashed,
    farmed: scenario.steps.some(({ farm }) => farm?.workers > 1) && rig.processes.length > 2,
    keyed: [...caps.keyed.values()].some((calls) => calls.length > 1),
    'first come': run.plan.root.units.some(({ firstCome }) => firstCome),
    reused: run.eventsOf('step').some(({ runs }) => runs.reused > 0),
    spilled: rig.folder.paths.length > 0,
    retried: run.eventsOf('retried').length > 0,
    dropped: run.eventsOf('dropped').length > 0,
    skipped: run.eventsOf('skipped').length > 0,
    zipped: run.result?.maps.some(({ over }) => over.length > 1),
    'past a window': run.result?.maps.some(({ completed }) => completed > 256),
    batched: requests.some(({ meta }) => meta?.calls > 1),
    'batched adaptively': !scenario.rig.batchSize && requests.some(({ meta }) => meta?.calls > 1),
    shared: requests.some(({ meta }) => meta?.share !== undefined),
    fused: requests.some(({ meta }) => meta?.then?.length > 0),
  };
  return Object.keys(features).filter((name) => features[name]);
}

const isCrash = ({ code }) => /^(CARTRIDGE_DIED|CARTRIDGE_UNAVAILABLE|KEY_STATE_LOST)$/.test(code);

/** A key's items reach one process, whatever befalls the run, and in an outermost map they keep their order. */
function judgeKeys({ caps, shape, undisturbed, scenario, run }) {
  for (const [step, calls] of caps.keyed) {
    const depth =
      shape.scopeOf(step).parent === undefined
        ? 0
        : shape.scopeOf(step).parent === shape.root
          ? 1
          : 2;
    const due = undisturbed.calls.flatMap(([maker, digest]) => (maker === step ? digest : []));
    const hasOneOrder =
      depth === 1 && !scenario.unordered && !run.feeds.stopped && new Set(due).size === due.length;
    for (const key of depth > 0 ? ['0', '1', '2'] : []) {
      const own = calls.filter((call) => call[0] === key);
      assert.ok(
        new Set(own.map((call) => call[1])).size <= 1,
        `a key of ${step.name} changed its process`,
      );
      const places = own.map((call) => due.indexOf(call[2])).filter((place) => place >= 0);
      if (hasOneOrder)
        assert.deepEqual(
          places,
          places.toSorted((a, b) => a - b),
          `${step.name} mixed up a key's items`,
        );
    }
  }
}

/** The failure is a cause, and never a consequence. */
function judgeFailure({ run: { failure }, caps, aborted, crashed }) {
  const isCause =
    failure.kind === 'ZipLengthMismatch' ||
    (aborted && failure.kind === 'Cancelled' && failure.class === 'user') ||
    (crashed && isCrash(failure) && failure.step !== undefined) ||
    (caps.struck.has(failure.step) && failure.code === `FAULT_${failure.step}`);
  if (!isCause) throw new Error(`a failure with no cause: ${failure.message}`, { cause: failure });
}

function judgeStop({ run, stop, scenario }) {
  if (run.result) assert.equal(run.result.stopped, !!stop && stop.kind !== 'NothingToStop');
  if (!(stop instanceof Failure)) return assert.equal(stop?.feedsEnded, stop?.feedsStopped);
  const mayRefuse = {
    NothingToStop: true,
    FeedDidNotEnd: scenario.stalls,
    FeedFailed: run.result?.verdict !== 'completed',
  };
  assert.ok(mayRefuse[stop.kind], `the stop was refused: ${stop.message}`);
}

/** After a stop, the machine must have drained all that its feeds had given. */
function lengthsOf({ run, inputs, caps, plan, scenario }) {
  return ({ name, kind, length, outputs }) => {
    if (kind === 'source') return caps.lengths.get(name) ?? outputs[0].length;
    if (kind !== 'reference') return inputs[name].taken?.length ?? length;
    if (plan.inputs.find((input) => input.name === name).handedOver) {
      const reader = scenario.steps.find(({ members }) => members.input?.includes(name));
      return caps.lengths.get(reader.name) ?? 0;
    }
    return run.eventsOf('feed_items').flatMap((e) => (e.input === name ? e.items : [])).length;
  };
}

/** The steps that must run to their end: for their effects, or because all that they give is read. */
function neededSteps({ scenario, plan, shape }, expected) {
  const skipped = new Set(expected.skipped);
  // The evaluator stops at a failure, and so does not see that the reader of a skipped step is skipped too.
  for (const step of expected.failed ? scenario.steps : []) {
    if (step.members.input?.every((node) => skipped.has(shape.makers.get(node)))) skipped.add(step);
  }
  const needed = new Set();
  const read = new Set(plan.machine.outputs);
  for (const step of scenario.steps.toReversed()) {
    if (step.kind !== 'sink' && !step.outputs.some(({ node }) => read.has(node))) continue;
    needed.add(step);
    for (const [argument, nodes] of Object.entries(step.members)) {
      const mayLeave = argument === 'input' && (step.kind === 'take' || skipped.has(step));
      if (!mayLeave && !skipped.has(step)) for (const node of nodes) read.add(node);
    }
  }
  return needed;
}

/** Even if the run fails, what was written is right, and is never passed off as complete. */
function judgeOutputs({ run, plan, scenario }, expected) {
  for (const { name, perFile } of plan.outputs) {
    const due = expected.valueOf(name);
    const own = run.deliveries.filter((delivery) => delivery.name === name);
    const complete = run.result || (!perFile && own[0]?.complete);
    if (due === FAILED || (!complete && (perFile || expected.failed))) continue;
    const fileNumber = ({ source }) => parseInt(source?.split('.')[1]);
    const { isSequence } = plan.outputs.find((output) => output.name === name);
    const parts = own
      .sort((a, b) => fileNumber(a) - fileNumber(b))
      .flatMap(({ values }) => (isSequence ? values : values.join('')));
    if (due === undefined) {
      assert.deepEqual(own, [], `${name} should be absent`);
      if (run.result) assert.equal(run.result.terminals.get(name).kind, 'NotProduced');
    } else if (complete) {
      const inOrder = (values) => (scenario.unordered ? values.toSorted() : values);
      assert.deepEqual(inOrder(parts), inOrder([due].flat()), `${name} is wrong`);
      assert.ok(perFile || own.length === 1, `${name} was delivered ${own.length} times`);
    } else if (isSequence && !scenario.unordered) {
      assert.deepEqual(parts, due.slice(0, parts.length), `${name} begins wrongly`);
    }
  }
}

/** No call is left out, and none is made twice. */
function judgeWork(
  { run, caps, crashed, transientRoot, shape, scenario, earlier },
  expected,
  needed,
) {
  const disturbed = crashed || expected.failing.size > 0 || scenario.options.resume;
  for (const [step, own] of caps.calls) {
    if (!needed.has(step)) continue;
    const before =
      [...(earlier?.caps.calls ?? [])].find(([{ name }]) => name === step.name)?.[1] ?? [];
    const made = [...before, ...own];
    const isResumable =
      run.plan.notResumable &&
      ![...run.plan.notResumable.keys()].some(({ name }) => name === step.name);
    // A synthetic feed's items differ in their times.
    const isRepeatable = !scenario.inputs.some(({ kind }) => kind === 'reference');
    if (earlier?.run.result?.verdict === 'completed' && isResumable && isRepeatable) {
      assert.deepEqual(
        own.filter((digest) => before.includes(digest)),
        [],
        `${step.name} repeated finished work`,
      );
    }
    const due = expected.calls.flatMap(([maker, digest]) => (maker === step ? digest : []));
    const [left, right] = disturbed
      ? [[...new Set(made)].filter((digest) => due.includes(digest)), [...new Set(due)]]
      : [made, due];
    assert.deepEqual(left.sort(), right.sort(), `${step.name} made the wrong calls`);
  }
  const outermost = run.result.maps.flatMap(({ failures }) => failures);
  const dropped = outermost.filter(({ address }) => address.length === 1).length;
  if (expected.dropped <= 100)
    assert.equal(dropped, expected.dropped, 'the count of dropped items');
  for (const [node, maker] of transientRoot ? shape.makers : []) {
    const path = join(transientRoot, `${node}`, 'data');
    if (!existsSync(path) || !needed.has(maker) || scenario.unordered) continue;
    assert.equal(readFileSync(path, 'utf8'), [expected.valueOf(node)].flat().join(''));
  }
}
