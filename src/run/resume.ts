import { createHash } from 'node:crypto';
import { basename } from 'node:path';

import { ignore } from '../async/waiting.js';
import { usage } from '../events/failure.js';
import type { InputValue } from '../execute/options.js';
import { dryRun, unknownValue } from '../execute/resume/dry-run.js';
import { Fingerprints } from '../execute/resume/fingerprints.js';
import { ResumingRuntime } from '../execute/resume/resuming-runtime.js';
import { ResultStore } from '../execute/resume/store.js';
import type { EngineRuntime } from '../execute/runtime.js';
import { resultsFolder } from '../io/home.js';
import { isFed } from '../io/inputs/input.js';
import { openInput } from '../io/inputs/open.js';
import { onDisk } from '../io/paths.js';
import type { WrittenFiles } from '../io/results/publisher.js';
import type { PlannedInput } from '../plan/plan.js';
import { describeDryRun } from '../report/dry-run-text.js';
import { Stored } from '../values/disk.js';
import { streamOf } from '../values/value.js';
import type { FailedInputs } from './failed-inputs.js';
import type { Prepared } from './prepare.js';
import { redoneRows } from './redo.js';
import { sourceOptions } from './sources.js';
import type { Supervisor } from './supervisor.js';

const DEFAULT_LIMIT = '10G';
const UNITS = ['', 'K', 'M', 'G', 'T'];

function storeLimit(): number {
  const written = process.env.CAPDAG_RESULTS_LIMIT || DEFAULT_LIMIT;
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([KMGT]?)i?B?$/i.exec(written) ?? [];
  if (amount !== undefined) return Number(amount) * 1024 ** UNITS.indexOf(unit.toUpperCase());
  throw usage(
    `CAPDAG_RESULTS_LIMIT is ${written}, which is not a size`,
    'write it like 500M or 20G',
  );
}

function storeAndFingerprints(
  { host, context }: Prepared,
  folder = resultsFolder(),
): [ResultStore, Fingerprints] {
  const store = new ResultStore(folder, storeLimit(), host.folder);
  return [
    store,
    new Fingerprints((step, args) => host.codeOf(step, args), context.scope, context.own),
  ];
}

/** The runtime for `--resume`, and the record of the result files that earlier runs wrote. */
export function openResume(
  prepared: Prepared,
  supervisor: Supervisor,
  { storeFolder, only }: { storeFolder?: string; only?: FailedInputs | undefined },
): { runtime: EngineRuntime; written: WrittenFiles } {
  const [store, code] = storeAndFingerprints(prepared, storeFolder);
  const isRedone = redoneRows(prepared, only);
  store.open();
  supervisor.atEnd(() => store.close());
  const written: WrittenFiles = {
    add: (path, pieces) => store.mark(keyOfFile(path, pieces)),
    has: (path) => store.has(keyOfFile(path, Stored.at(onDisk(path)).open().pieces)),
  };
  return { runtime: new ResumingRuntime(prepared.host.runtime, store, code, isRedone), written };
}

function keyOfFile(path: string, pieces: Iterable<Buffer>): string {
  const hash = createHash('sha256').update(`result file ${basename(path)}\0`);
  for (const piece of pieces) hash.update(piece);
  return hash.digest('hex');
}

/** What `check --resume` adds. */
export async function explainResume(prepared: Prepared): Promise<string[]> {
  const { plan, host, ledger, context } = prepared;
  if (plan.inputs.some(({ reference }) => reference)) return describeDryRun(plan, new Map());
  const inputs = new Map<string, InputValue>();
  for (const input of plan.inputs) inputs.set(input.name, await valueOf(input, prepared));
  const options = { inputs, ...sourceOptions(prepared), ledger, signal: context.scope.toSignal() };
  return describeDryRun(
    plan,
    await dryRun(
      plan,
      ...storeAndFingerprints(prepared),
      redoneRows(prepared),
      host.folder,
      options,
    ),
  );
}

/** A piped input gets a placeholder, since `check` must not consume it. */
async function valueOf(
  input: PlannedInput,
  { inputs, plan, context }: Prepared,
): Promise<InputValue> {
  const bound = inputs.find(({ name }) => name === input.name);
  if (bound !== undefined && !isFed(bound)) {
    return openInput(
      bound,
      { sourceOf: ({ path }) => ({ path, stem: '' }), admit: () => true },
      context,
      { isSplit: false, keepsSources: plan.sources !== undefined, emit: ignore },
    );
  }
  const unknown = unknownValue(input.sequence);
  return input.live ? streamOf(unknown) : unknown;
}
