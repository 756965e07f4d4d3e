import { type Call, cap, type Item, type ItemBatch } from 'capdag/sdk';

import { PATTERN as pattern, patternCompiler } from '../common/pattern.js';
import { withoutBom } from '../common/strings.js';
import { type RequiredText, requiredTextOf } from './required-text.js';

interface Search extends RequiredText {
  readonly pattern: RegExp;
}

const searchFor = patternCompiler('pattern', '', (pattern): Search => ({
  pattern,
  ...requiredTextOf(pattern),
}));
const everyMatch = patternCompiler('pattern', 'g');

export const grep = cap<Item, { pattern: string; invert: boolean }>({
  description: 'Keeps the items that match a pattern.',
  in: { as: 'item', sequence: true, streaming: true },
  out: { type: 'same', sequence: true, streaming: true },
  args: { pattern, invert: { default: false, description: 'Keep those that do not match.' } },
  start({ pattern, invert }, call) {
    const wanted = searchFor(pattern);
    return {
      items(batch) {
        const found = positionsMatching(wanted, batch);
        return call.emit(batch.pick(invert ? allBut(found, batch.length) : found));
      },
    };
  },
});

function positionsMatching({ pattern, text, isEnough }: Search, batch: ItemBatch): number[] {
  const candidates = text === '' ? undefined : batch.positionsWith(text);
  if (candidates && isEnough) return candidates;
  const found: number[] = [];
  (candidates ? batch.pick(candidates) : batch).contents().forEach((each, at) => {
    // A stray byte is replaced for the search only: the item itself is passed on.
    if (pattern.test(typeof each === 'string' ? each : each.bytes().toString()))
      found.push(candidates?.[at] ?? at);
  });
  return found;
}

/** `positions` are in order. */
function allBut(positions: readonly number[], length: number): number[] {
  const others: number[] = [];
  for (let at = 0, next = 0; at < length; at++) {
    if (at === positions[next]) next++;
    else others.push(at);
  }
  return others;
}

let noted: string | undefined;

/** Warns of `\1` in a replacement. It may be meant literally, so it is not refused. */
function noteBackslash(replacement: string, call: Call): void {
  if (replacement === noted) return;
  noted = replacement;
  const group = /\\([1-9])/.exec(replacement)?.[1];
  if (group)
    call.log('warn', `\\${group} in \`with\` is plain text; for the group, write $${group}`);
}

export const replace = cap<string, { pattern: string; with: string }>({
  description: 'Replaces every match of a pattern.',
  args: {
    pattern,
    with: { default: '', description: 'The replacement; $1 and $<name> stand for groups.' },
  },
  run(text, args, call) {
    if (args.with.includes('\\')) noteBackslash(args.with, call);
    const body = withoutBom(text);
    const replaced = body.replace(everyMatch(args.pattern), args.with);
    return body.length === text.length ? replaced : `\ufeff${replaced}`;
  },
});
