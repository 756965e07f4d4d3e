import { didYouMean } from '../events/suggest.js';
import { NUMBER } from './constant.js';
import { code, refuse } from './refuse.js';
import type { Scanner } from './scanner.js';
import type { Name, Policy, WrittenPolicy } from './syntax.js';

const EXAMPLE = 'a policy looks like `{retry=2, on_error=absent}`';
const MAX_RETRIES = 2 ** 32 - 1;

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
  const values = new Map<string, Name>();
  for (const { key, value } of written?.entries ?? []) {
    if (values.has(key.text)) {
      refuse('InvalidPolicy', key.at, `${code(key.text)} is set twice`, 'remove one of them');
    }
    values.set(key.text, value);
  }
  return { retry: readRetry(values.get('retry')), onError: readOnError(values.get('on_error')) };
}

function readEntry(scanner: Scanner, step: Name): PolicyEntry {
  const key = scanner.name() ?? scanner.expected('the name of a policy', EXAMPLE);
  if (key.text !== 'retry' && key.text !== 'on_error') {
    const hint = didYouMean(key.text, ['retry', 'on_error'], `${EXAMPLE}; ${argumentsHint(step)}`);
    refuse('InvalidPolicy', key.at, `there is no policy ${code(key.text)}`, hint);
  }
  if (!scanner.take('=')) scanner.expected('`=`', EXAMPLE);
  const start = scanner.offset;
  const text = scanner.match(NUMBER) ?? scanner.name()?.text;
  if (text === undefined) scanner.expected('a number or a word', EXAMPLE);
  return { key, value: { text, at: scanner.since(start) }, at: scanner.since(key.at.start) };
}

function readRetry(value: Name | undefined): number {
  if (value === undefined) return 0;
  if (/^\d+$/.test(value.text) && Number(value.text) <= MAX_RETRIES) return Number(value.text);
  const message = `\`retry\` must be a whole number from 0 to ${MAX_RETRIES}`;
  return refuse('InvalidPolicy', value.at, message, '`retry=2` allows two further attempts');
}

function readOnError(value: Name | undefined): Policy['onError'] {
  if (value === undefined) return 'fail';
  if (value.text === 'fail' || value.text === 'absent') return value.text;
  const hint = '`on_error=absent` carries on without the outputs of a failed step';
  return refuse('InvalidPolicy', value.at, '`on_error` must be `absent` or `fail`', hint);
}
