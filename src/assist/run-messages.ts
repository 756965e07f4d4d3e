import { Failure } from '../events/failure.js';
import { describeFailure } from '../report/failure-text.js';
import { counted } from '../report/format.js';
import type { ChildResult } from './child.js';

const MAX_FAILURES_OF_STEP = 3;

/** The fields of a command's JSON events that a model is told of. */
interface RunRecord {
  readonly type: string;
  readonly problem?: string;
  readonly message?: string;
  readonly level?: string;
  readonly context?: readonly string[];
  readonly hint?: string;
  readonly step?: string;
  readonly item?: number;
  readonly source?: string;
  readonly output?: string;
}

/** The events that a command has printed under `--json`. */
export function recordsOf<T extends { readonly type: string }>({ stdout }: ChildResult): T[] {
  return stdout.split('\n').flatMap((line) => (line ? (JSON.parse(line) as T) : []));
}

/** The errors, warnings and notes of a command, in an order that does not depend on timing. */
export function messagesOf(result: ChildResult): string {
  const records = recordsOf(result).map(withoutNulls) as RunRecord[];
  // A command that has crashed has only its stderr to say why.
  if (records.at(-1)?.type !== 'finished') return result.stderr;
  const ofType = (...types: string[]): RunRecord[] =>
    records.filter(({ type }) => types.includes(type));
  const failed = ofType('tolerated', 'dropped');
  const steps = [...new Set(failed.map(({ step }) => step))].sort();
  return [
    ...ofType('error').flatMap((record) => describe(record, 'error')),
    ...steps.flatMap((name) => {
      const own = failed.filter(({ step }) => step === name);
      const more = own.length - MAX_FAILURES_OF_STEP;
      return [
        ...own.slice(0, MAX_FAILURES_OF_STEP).flatMap((each) => describe(each, each.type)),
        ...(more > 0 ? [`and ${counted(more, 'more failure')} in step ${name}`] : []),
      ];
    }),
    ...new Set(ofType('not_produced').map(({ output }) => `not produced: ${output}`)),
    ...ofType('note').map(({ message }) => `note: ${message}`),
    ...ofType('log')
      .filter(({ level = '' }) => /^(warn(ing)?|error|fatal)$/i.test(level))
      .flatMap((record) => describe(record, 'warning')),
    ...ofType('stderr').map(({ message }) => `printed: ${message}`),
  ].join('\n');
}

function describe(record: RunRecord, lead: string): string[] {
  const message = record.problem ?? record.message ?? '';
  return describeFailure(new Failure({ ...record, kind: record.type, message }), lead);
}

export function withoutNulls(record: object): object {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== null));
}
