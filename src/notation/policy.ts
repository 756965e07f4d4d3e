import { didYouMean } from '../events/suggest.js';
import { code, refuse } from './refuse.js';
import type { Scanner } from './scanner.js';
import type { Name, Policy, WrittenPolicy } from './syntax.js';

const EXAMPLE = 'a policy looks like `{retry=2, on_error=absent}`';
const MAX_RETRIES = 2 ** 32 - 1;
/** A week, which is well within a timer's range. */
const MAX_SECONDS = 604_800;

/** Each policy as it is written, and what a value of it sets. */
const POLICIES: Readonly<Record<string, (value: Name) => Partial<Policy>>> = {
  retry: (value) => ({ retry: readRetry(value) }),
  backoff: numberFor('backoff', 0, MAX_SECONDS, '`backoff=2` waits 2 seconds before a retry'),
  rate: numberFor('rate', 0.00001, 1e9, '`rate=50` is 50 a second, and `rate=0.5` is 30 a minute'),
  timeout: numberFor('timeout', 0.001, MAX_SECONDS, '`timeout=30` gives an attempt 30 seconds'),
  on_error: (value) => ({ onError: readOnError(value) }),
  resume: (value) => ({ resume: readResume(value) }),
  // It names a step, so it is read from the written policy once the steps are known.
  after: () => ({}),
};
const KEYS = Object.keys(POLICIES);
/** Takes a unit too, so that `30s` is refused as a whole, with an example. */
const NUMBER_LIKE = /-?\.?\d(?:[\w./]|(?<=e)[+-])*/iy;

export const argumentsHint = (step: Name): string =>
  `arguments go with the sources: \`(x, n=5) -> ${step.text} -> y\``;

type PolicyEntry = WrittenPolicy['entries'][number];

/** Reads the braces after a step's name, if there are any. */
export function readPolicy(scanner: Scanner, step: Name): WrittenPolicy | undefined {
  const start = scanner.offset;
  if (!scanner.take('{')) return undefined;
  return { entries: scanner.list('}', () => readEntry(scanner, step)), at: scanner.since(start) };
}

export function policyFrom(written: WrittenPolicy | undefined): Policy {
  const policy: Policy = { retry: 0, onError: 'fail' };
  const seen = new Set<string>();
  for (const { key, value } of written?.entries ?? []) {
    if (seen.has(key.text) && key.text !== 'after') {
      refuse('InvalidPolicy', key.at, `${code(key.text)} is set twice`, 'remove one of them');
    }
    seen.add(key.text);
    Object.assign(policy, POLICIES[key.text]!(value));
  }
  return policy;
}

function readEntry(scanner: Scanner, step: Name): PolicyEntry {
  const key = scanner.name() ?? scanner.expected('the name of a policy', EXAMPLE);
  if (!KEYS.includes(key.text)) {
    const hint = didYouMean(key.text, KEYS, `there are ${KEYS.join(', ')}; ${argumentsHint(step)}`);
    refuse('InvalidPolicy', key.at, `there is no policy ${code(key.text)}`, hint);
  }
  if (!scanner.take('=')) scanner.expected('`=`', EXAMPLE);
  const start = scanner.offset;
  const text = scanner.match(NUMBER_LIKE) ?? scanner.name()?.text;
  if (text === undefined) scanner.expected('a number or a word', EXAMPLE);
  return { key, value: { text, at: scanner.since(start) }, at: scanner.since(key.at.start) };
}

function readRetry(value: Name): number {
  if (/^\d+$/.test(value.text) && Number(value.text) <= MAX_RETRIES) return Number(value.text);
  const message = `\`retry\` must be a whole number from 0 to ${MAX_RETRIES}`;
  return refuse('InvalidPolicy', value.at, message, '`retry=2` allows two further attempts');
}

function numberFor(key: keyof Policy, least: number, most: number, hint: string) {
  return ({ text, at }: Name): Partial<Policy> => {
    const value = /^0[box]/i.test(text) ? NaN : Number(text);
    if (value >= least && value <= most) return { [key]: value };
    const message = `${code(key)} must be a number from ${least} to ${most}`;
    return refuse('InvalidPolicy', at, message, hint);
  };
}

function readResume({ text, at }: Name): boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  const hint = '`resume=true` lets --resume store and reuse the results of this step';
  return refuse('InvalidPolicy', at, '`resume` must be `true` or `false`', hint);
}

function readOnError(value: Name): Policy['onError'] {
  if (value.text === 'fail' || value.text === 'absent') return value.text;
  const hint = '`on_error=absent` carries on without the outputs of a failed step';
  return refuse('InvalidPolicy', value.at, '`on_error` must be `absent` or `fail`', hint);
}
