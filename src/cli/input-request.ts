import { UrnError } from '../caps/errors.js';
import { MediaUrn } from '../caps/media-urn.js';
import { parseType } from '../caps/shorthand.js';
import { usage } from '../events/failure.js';
import type { InputRequest, NamedValue } from '../io/inputs/assign.js';
import { LiveReference } from '../stream/live-selector.js';
import type { RunFlags } from './flags.js';

/** Reads the flags that speak of inputs. */
export function inputRequest(
  words: readonly string[],
  flags: RunFlags,
  otherPaths: readonly string[],
): InputRequest {
  const { input = [], live = [], selector, from, filesFrom } = flags;
  if (selector !== undefined && live.length === 0) {
    throw usage('--selector has no live source to apply to', 'add --live NAME=URN');
  }
  const values = input.map((written): [string, NamedValue] => {
    const [name, value] = assignment(written, '--input', 'NAME=TEXT, NAME=@PATH or NAME=-');
    if (value.startsWith('=')) return [name, { kind: 'text', text: value.slice(1) }];
    if (value === '-' || value.startsWith('@')) return [name, { path: value.replace(/^@/, '') }];
    return [name, { kind: 'text', text: value }];
  });
  const feeds = live.map((written): [string, NamedValue] => {
    const [name, urn] = assignment(written, '--live', 'NAME=URN');
    const reference = typed('--live', () => new LiveReference(MediaUrn.parse(urn), selector ?? ''));
    return [name, { kind: 'live', reference }];
  });
  return {
    named: [...values, ...feeds],
    words,
    filesFrom,
    nul: flags.null === true,
    lines: flags.lines === true,
    from: from === undefined ? undefined : typed('--from', () => parseType(from)),
    otherPaths,
  };
}

export function assignment(written: string, flag: string, forms: string): [string, string] {
  const at = written.indexOf('=');
  if (at < 1) throw usage(`${flag} cannot take \`${written.slice(0, 200)}\``, `write ${forms}`);
  return [written.slice(0, at), written.slice(at + 1)];
}

function typed<T>(flag: string, parse: () => T): T {
  try {
    return parse();
  } catch (thrown) {
    throw thrown instanceof UrnError ? usage(`${flag}: ${thrown.message}`) : thrown;
  }
}
