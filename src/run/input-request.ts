import { parseType } from '../caps/shorthand.js';
import { parsingUrn } from '../events/failure.js';
import type { InputRequest, NamedValue } from '../io/inputs/assign.js';
import { EMPTY_LIST } from '../io/inputs/input.js';
import { LiveReference } from '../values/live-selector.js';
import { entriesOf, type InputSpec, type RunSpec } from './spec.js';

/** What a spec says about inputs. */
export function inputRequest(spec: RunSpec, argumentFiles: readonly string[]): InputRequest {
  const { machine, from } = spec;
  const named = entriesOf(spec.inputs).flatMap(([name, given]) => {
    const values = [given].flat().map(valueOf);
    if (Array.isArray(given)) values.push(EMPTY_LIST);
    return values.map((value) => [name, value] as const);
  });
  return {
    named,
    words: [...(spec.files ?? [])],
    filesFrom: spec.filesFrom,
    nul: spec.null === true,
    lines: spec.lines === true,
    from: typeof from === 'string' ? parsingUrn(() => parseType(from), '`from`') : from,
    otherPaths: typeof machine === 'string' ? [machine, ...argumentFiles] : argumentFiles,
  };
}

function valueOf(value: InputSpec): NamedValue {
  if (typeof value === 'string') return { kind: 'text', text: value };
  if (value instanceof Uint8Array) return { kind: 'text', text: Buffer.from(value) };
  return value instanceof LiveReference ? { kind: 'live', reference: value } : { path: value.path };
}
