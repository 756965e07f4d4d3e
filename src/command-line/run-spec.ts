import { MediaUrn } from '../caps/media-urn.js';
import { parseType } from '../caps/shorthand.js';
import { parsingUrn, usage } from '../events/failure.js';
import { assignment, parseArgument } from '../run/arguments.js';
import type { InputSpec, RunSpec } from '../run/spec.js';
import { LiveReference } from '../values/live-selector.js';
import { hostOptionsOf, type RunFlags } from './flags.js';

/** The run that a command line asks for. Most flags have the name of their key. */
export function specOf(machine: string, files: readonly string[], flags: RunFlags): RunSpec {
  const { input = [], live = [], arg = [], selector, from } = flags;
  if (flags.runtime) throw usage('--runtime is for flows', "a machine's steps run in processes");
  const args = arg.map((written) => parseArgument(written, '--arg'));
  if (selector !== undefined && live.length === 0) {
    throw usage('--selector has no live source to apply to', 'add --live NAME=URN');
  }
  const values = input.map((written): [string, InputSpec] => {
    const [name, value] = assignment(written, '--input', 'NAME=TEXT, NAME=@PATH or NAME=-');
    if (value === '-' || value.startsWith('@')) return [name, { path: value.replace(/^@/, '') }];
    return [name, value.replace(/^=/, '')];
  });
  const feeds = live.map((written): [string, InputSpec] => {
    const [name, urn] = assignment(written, '--live', 'NAME=URN');
    return [
      name,
      parsingUrn(() => new LiveReference(MediaUrn.parse(urn), selector ?? ''), '--live'),
    ];
  });
  return {
    ...flags,
    ...hostOptionsOf(flags),
    machine,
    files,
    inputs: [...values, ...feeds],
    args,
    names: flags.name,
    stdin: 'inherit',
    from: from === undefined ? undefined : parsingUrn(() => parseType(from), '--from'),
  };
}
