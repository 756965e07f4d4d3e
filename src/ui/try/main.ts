/* The entry of dist/ui-try.js, which makes one try in the folder that it is given. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Failure } from '../../events/failure.js';
import { pathsIn } from '../../io/inputs/input.js';
import { pathIn } from '../../io/path-in.js';
import { counted } from '../../report/format.js';
import type { RunHooks } from '../../run/execute.js';
import { hasFeed } from '../../run/prepare.js';
import type { RunSpec } from '../../run/spec.js';
import { startRun } from '../../run/start-run.js';
import { Supervisor } from '../../run/supervisor.js';
import { type TrySpec, SPEC_FILE } from './format.js';
import { TraceRecorder } from './recorder.js';
import { sampleOf } from './sample.js';

/** A live source is stopped after this, if it has not given enough items before. */
const LIVE_SECONDS = 5;

const folder = process.argv[2]!;
const trySpec = JSON.parse(readFileSync(join(folder, SPEC_FILE), 'utf8')) as TrySpec;
const { items, seconds } = trySpec;

const pairs = (all: NonNullable<TrySpec['args']>): [string, string | { path: string }][] =>
  all.map(({ name, kind, value }) => [name, kind === 'path' ? { path: value } : value]);
const spec: RunSpec = {
  machine: trySpec.path,
  inputs: pairs(trySpec.inputs),
  args: pairs(trySpec.args ?? []),
  lines: trySpec.lines,
  keepGoing: true,
  resume: true,
  // Otherwise a cap from a registry would be pinned in the project's capdag.lock.
  frozen: true,
};

let isLive = false;
const recorder = new TraceRecorder(folder, {
  onLimit: (what) => endAtLimit(what, 'try fewer items, or a smaller sample'),
  onItems: (count) => void (isLive && count === items && setImmediate(() => supervisor.stop())),
});
const supervisor = new Supervisor({
  onEvent: recorder.onEvent,
  stdout: undefined,
  purpose: 'run',
  keepGoing: true,
  history: false,
});

function endAtLimit(what: string, hint: string): void {
  const message = `the try was ended, since it ${what}`;
  recorder.problem(new Failure({ kind: 'LimitExceeded', message, hint }));
  // The engine may be in the middle of handing a value on.
  setImmediate(() => supervisor.abort());
}

const hooks: RunHooks = {
  unsaved: trySpec.text,
  observer: recorder,
  storeFolder: trySpec.storeFolder,
  onPlanned({ plan, inputs }) {
    // A folder or a glob may lead out of the project.
    for (const path of pathsIn(inputs)) pathIn(process.cwd(), path);
    recorder.planned(plan);
  },
  sampled(input, value) {
    const { kind, isWhole } = trySpec.inputs.find(({ name }) => name === input.name)!;
    if (kind === 'text' || isWhole) return Promise.resolve(value);
    return sampleOf(input, value, items, (text) => recorder.note(text));
  },
  onStart(prepared) {
    isLive = hasFeed(prepared);
    if (isLive) setTimeout(() => supervisor.stop(), LIVE_SECONDS * 1000);
    return Promise.resolve();
  },
};

const deadline = setTimeout(
  () => endAtLimit(`took more than ${counted(seconds, 'second')}`, 'give it more time'),
  seconds * 1000,
);
const { outcome, failure } = await startRun(spec, hooks, supervisor).done;
clearTimeout(deadline);
if (outcome === 'stopped') recorder.note('the live source was stopped');
for (const each of failure ? [failure, ...failure.others] : []) {
  const isUnpinned = each.hint?.includes('--frozen');
  const hint = 'a try uses only the cartridges that capdag.lock pins, so run the machine once';
  recorder.problem(isUnpinned ? each.with({ hint }) : each);
}
await supervisor.release();
process.exit(0);
