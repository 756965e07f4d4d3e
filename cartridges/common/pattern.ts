import type { CartridgeSpec, ConsumerCap, RunCap } from 'capdag/sdk';

import { badArgument } from './arguments.js';
import { quote } from './strings.js';

/** Seconds of silence after which the host assumes that a pattern backtracks without end. */
const PATTERN_TIMEOUT = 120;

/** Gives all of a cartridge's caps that limit, since only steps with the same one can be fused. */
export function timed(caps: Record<string, RunCap | ConsumerCap>): CartridgeSpec['caps'] {
  const entries = Object.entries(caps);
  return Object.fromEntries(
    entries.map(([name, cap]) => [name, { ...cap, timeout: PATTERN_TIMEOUT }]),
  );
}

const MAX_CACHED_PATTERNS = 256;

export const PATTERN = { required: true, description: 'A JavaScript regular expression.' };

/** Compiles the patterns of one argument, and keeps what `prepare` makes of them: a mapped cap is called per line. */
export function patternCompiler<Prepared = RegExp>(
  argument: string,
  flags = '',
  prepare: (pattern: RegExp) => Prepared = (pattern) => pattern as Prepared,
): (written: string) => Prepared {
  const kept = new Map<string, Prepared>();
  return (written) => {
    let prepared = kept.get(written);
    if (prepared === undefined) {
      if (kept.size === MAX_CACHED_PATTERNS) kept.clear();
      kept.set(written, (prepared = prepare(compile(argument, written, flags))));
    }
    return prepared;
  };
}

const ESCAPE_IT = 'to match one of ( ) [ ] { } * + ? put \\ before it';
/** JSON reads `\b` as a backspace, although it refuses `\d`. */
const BACKSPACE_HINT =
  'for the edge of a word, a constant needs "\\\\b"; to match a backspace, write "\\\\x08"';
const DIALECTS: readonly (readonly [RegExp, string])[] = [
  [/^\*\.?\w/, 'where a glob has *, write .*'],
  [/\[:[a-z]+:\]/, 'for classes such as [:digit:], write \\d, \\s, \\w or \\p{L}'],
  [/\(\?P</, 'a named group is (?<name>…), with no P'],
  [/\\[<>]/, 'the edge of a word is \\b'],
  [/\\[AZz]/, 'the start and the end are ^ and $'],
];

function compile(argument: string, written: string, flags: string): RegExp {
  if (written.includes('\b')) throw badArgument(argument, 'holds a backspace', BACKSPACE_HINT);
  const [prefix = '', chosen = ''] = /^\(\?([ims]+)\)/.exec(written) ?? [];
  // Unicode mode never cuts a character in two, but refuses the needless escapes that people write.
  const source = written
    .slice(prefix.length)
    .replace(/\\(.)/gs, (escape, character: string) =>
      /[ !"#%&',:;=@_`~-]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : escape,
    );
  try {
    return new RegExp(source, `u${flags}${chosen}`);
  } catch (thrown) {
    const reason = (thrown as Error).message.split(': ').at(-1)?.toLowerCase();
    const fix = DIALECTS.find(([sign]) => sign.test(written))?.[1] ?? ESCAPE_IT;
    const hint = `the syntax is JavaScript's; ${fix}`;
    throw badArgument(argument, `is no regular expression: ${reason} in ${quote(written)}`, hint);
  }
}
