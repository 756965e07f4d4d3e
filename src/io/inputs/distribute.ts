import type { MediaUrn } from '../../caps/media-urn.js';
import { Failure, usage } from '../../events/failure.js';
import { code, listed } from '../../notation/refuse.js';
import type { Machine } from '../../plan/machine.js';
import { pathExtension, fit, knownType, oneOfEachExtension } from './file-type.js';
import type { InputPart } from './input.js';
import { typoHints } from './typo-hints.js';

/** Distributes a part's files among several inputs: each goes to the most specific that it fits. */
export async function distributeFiles(
  part: InputPart,
  inputs: ReadonlyMap<string, MediaUrn>,
  machine: Machine,
): Promise<Map<string, InputPart>> {
  const byExtension = new Map<string, string>();
  for (const path of oneOfEachExtension(part)) {
    byExtension.set(pathExtension(path), await bestFor(path, inputs, machine));
  }
  const share = (input: string): InputPart => {
    if (part.kind !== 'files') return part;
    const files = [...part.files].filter(
      ({ path }) => byExtension.get(pathExtension(path)) === input,
    );
    return { ...part, files };
  };
  return new Map([...new Set(byExtension.values())].map((input) => [input, share(input)]));
}

async function bestFor(
  path: string,
  inputs: ReadonlyMap<string, MediaUrn>,
  machine: Machine,
): Promise<string> {
  const type = await knownType(pathExtension(path));
  if (type === undefined) throw ambiguous(path, [...inputs.keys()], machine);
  const ranks = new Map<string, number>();
  for (const [name, own] of inputs) {
    if (await fit(type, own)) ranks.set(name, type.satisfies(own) ? own.specificity : -1);
  }
  const top = Math.max(...ranks.values());
  const best = [...ranks.keys()].filter((name) => ranks.get(name) === top);
  if (best.length > 1) throw ambiguous(path, best, machine);
  if (best[0] !== undefined) return best[0];
  const context = [...inputs].map(([name, own]) => `${name} takes ${own.toString()}`);
  const message = `${path} is ${code(type)}, which no input takes`;
  const hint = 'name its input and its type: --input NAME=@PATH --from TYPE';
  throw new Failure({ kind: 'InputTypeMismatch', message, context, hint });
}

export function ambiguous(path: string, inputs: readonly string[], machine: Machine): Failure {
  const hint = `name one, as in --input ${inputs[0]}=${path === '-' ? '-' : `@${path}`}`;
  return usage(
    `${path === '-' ? 'stdin' : path} could go to any of the inputs ${listed(inputs)}`,
    hint,
  ).with({ context: typoHints(inputs, machine) });
}
