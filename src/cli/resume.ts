import { usage } from '../events/failure.js';
import type { InputValue } from '../execute/options.js';
import { forecast, unknownValue } from '../execute/resume/forecast.js';
import { Fingerprints } from '../execute/resume/fingerprints.js';
import { ResumingRuntime } from '../execute/resume/resuming-runtime.js';
import { ResultStore } from '../execute/resume/store.js';
import type { EngineRuntime } from '../execute/runtime.js';

import { isPiped } from '../io/inputs/input.js';
import { openInput } from '../io/inputs/open.js';
import type { PlannedInput } from '../plan/plan.js';
import { resultsFolder } from '../io/home.js';
import { describeForecast } from '../report/forecast-text.js';
import { flowOf } from '../stream/value.js';
import { ignore } from '../stream/waiting.js';
import type { Prepared } from './prepare.js';
import type { Session } from './session.js';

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

function partsFor({ host, around }: Prepared): [ResultStore, Fingerprints] {
  const store = new ResultStore(resultsFolder(), storeLimit(), host.folder);
  return [store, new Fingerprints((step, args) => host.codeOf(step, args), around.scope)];
}

/** The runtime of `run --resume`. */
export function resumingRuntime(prepared: Prepared, session: Session): EngineRuntime {
  const [store, code] = partsFor(prepared);
  store.open();
  session.atEnd(() => store.close());
  return new ResumingRuntime(prepared.host.runtime, store, code);
}

/** What `check --resume` adds. */
export async function foresee(prepared: Prepared): Promise<string[]> {
  const { plan, host, ledger, around } = prepared;
  if (plan.inputs.some(({ reference }) => reference)) return describeForecast(plan, new Map());
  const inputs = new Map<string, InputValue>();
  for (const input of plan.inputs) inputs.set(input.name, await valueOf(input, prepared));
  const options = { inputs, ledger, signal: around.scope.toSignal() };
  return describeForecast(plan, await forecast(plan, ...partsFor(prepared), host.folder, options));
}

/** A check must not use up a pipe. */
async function valueOf(input: PlannedInput, { inputs, around }: Prepared): Promise<InputValue> {
  const bound = inputs.find(({ name }) => name === input.name);
  if (bound !== undefined && !isPiped(bound)) {
    return openInput(
      bound,
      { sourceOf: ({ path }) => ({ path, stem: '' }), admit: ignore },
      around,
    );
  }
  const unknown = unknownValue(input.sequence);
  return input.live ? flowOf(unknown) : unknown;
}
