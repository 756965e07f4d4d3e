import { type Failure, toFailure } from '../../events/failure.js';
import { LIST, type Shape } from '../blocks/shape.js';
import { aggregate } from '../errors.js';
import type { Report } from '../statistics.js';
import { catalogOfRun } from './catalog.js';
import { failureIn, type Mishap, mishapOf } from './messages.js';
import { deserialized, packed, type Parcel, unpacked } from './parcel.js';

/*
 * To come to a later graph, a worker goes through the main script's earlier runs. It performs none
 * of them: each ends as it did in the parent, and leaves the same items in its `toList` sinks.
 */

/** A run of the main script, as data. With no outcome, it has not ended or was a session. */
export interface Earlier {
  readonly signature: string;
  outcome?: { readonly lists: Uint8Array[][] } & (
    { readonly report: Report } | { readonly mishaps: Mishap[]; readonly isAggregate: boolean }
  );
}

/** Where the script began, before any `chdir` that a worker will repeat. */
export const FIRST_FOLDER = process.cwd();

const MOST_RUNS = 100;
const history: Earlier[] = [];
let bytesLeft = 4 * 2 ** 20;

export function noteRun(shape: Shape): {
  earlier: readonly Earlier[];
  ended: (running: Promise<Report>) => Promise<Report>;
} {
  const earlier = [...history];
  if (history.length >= MOST_RUNS) return { earlier, ended: (running) => running };
  const run: Earlier = { signature: signatureOf(shape) };
  history.push(run);
  const ended = async (running: Promise<Report>): Promise<Report> => {
    try {
      const report = await running;
      run.outcome = { lists: listsOf(shape).map(saved), report: structuredClone(report) };
      return report;
    } catch (thrown) {
      const isAggregate = thrown instanceof AggregateError;
      const failures = isAggregate ? (thrown.errors as Failure[]) : [thrown];
      const mishaps = failures.map((each) => mishapOf(toFailure(each)));
      run.outcome = { lists: listsOf(shape).map(saved), mishaps, isAggregate };
      throw thrown;
    }
  };
  return { earlier, ended };
}

export function noteSession(): readonly Earlier[] {
  const earlier = [...history];
  if (history.length === 0) history.push({ signature: 'session' });
  return earlier;
}

/** Takes this graph's run out of `earlier`, and ends as it did. Nothing if that is not known. */
export function replayed(shape: Shape, earlier: Earlier[]): Promise<Report> | undefined {
  const signature = signatureOf(shape);
  const at = earlier.findIndex((run) => run.signature === signature);
  const outcome = at < 0 ? undefined : earlier.splice(at, 1)[0]!.outcome;
  if (outcome === undefined) return undefined;
  listsOf(shape).forEach((list, index) => {
    list.length = 0;
    for (const bytes of outcome.lists[index]!) {
      for (const item of unpacked(deserialized(bytes) as Parcel)) list.push(item);
    }
  });
  if ('report' in outcome) return Promise.resolve(outcome.report);
  const failures = outcome.mishaps.map(failureIn);
  return Promise.reject(outcome.isAggregate ? aggregate(failures) : failures[0]!);
}

function signatureOf(shape: Shape): string {
  return [...catalogOfRun(shape).keys()].join();
}

function listsOf(shape: Shape): unknown[][] {
  const codes = [...catalogOfRun(shape).values()] as { [LIST]?: unknown[] }[];
  return codes.map((code) => code[LIST]).filter((list) => list !== undefined);
}

/** A list that is too long to keep, or cannot cross, is left empty. */
function saved(list: unknown[]): Uint8Array[] {
  const { serialize } = process.getBuiltinModule('node:v8');
  const pieces: Uint8Array[] = [];
  try {
    for (let from = 0; from < list.length && bytesLeft > 0; from = from * 2 + 1) {
      pieces.push(serialize(packed(list.slice(from, from * 2 + 1), false)));
      bytesLeft -= pieces.at(-1)!.length;
    }
  } catch {
    return [];
  }
  return bytesLeft > 0 ? pieces : [];
}
