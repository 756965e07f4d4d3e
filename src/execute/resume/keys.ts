import { createHash } from 'node:crypto';

import type { CapArg } from '../../caps/cap.js';
import type { Step } from '../../plan/machine.js';
import { Stored } from '../../stream/disk.js';
import { releaseAll } from '../../stream/item.js';
import type { Scope } from '../../stream/scope.js';
import { batchesIn, type Whole } from '../../stream/value.js';
import type { ChainRun } from '../runtime.js';
import { Digester } from './entry.js';
import { type Code, type Fingerprints, Stamp } from './fingerprints.js';

/** Each key covers all that the one before it does, and more. Only the last holds a result. */
export interface Keys extends Pick<Code, 'holds'> {
  readonly cap: string;
  readonly code: string;
  readonly settings: string;
  readonly result: string;
  /** If a file has changed since it was digested, the keys may not describe the run. */
  readonly stamps: readonly Stamp[];
}

export async function keysOf(
  step: Step,
  run: ChainRun,
  fingerprints: Fingerprints,
  scope: Scope,
): Promise<Keys> {
  const { args, mainArg, urn } = step.cap;
  const values = new Map(run.args[0]);
  if (mainArg) values.set(mainArg, run.main as Whole);
  const code = await scope.race(fingerprints.of(step, values));
  const stamps = [...code.stamps, ...[...values.values()].flatMap(stampsOf)];
  const [hash, digester] = [createHash('sha256'), new Digester(scope)];
  // A cap that picks from a sequence, or orders it, passes its items' file names on unseen.
  const passesItems = step.targets.some(({ output }) => output.isSequence);
  const keyWith = async (text: string, further: readonly CapArg[] = []): Promise<string> => {
    hash.update(text);
    for (const arg of further) {
      await digester.add(hash, values.get(arg), code.seesNames || (passesItems && arg.isSequence));
    }
    return hash.copy().digest('hex');
  };
  const isWired = (arg: CapArg): boolean =>
    step.bindings.some(
      (each) => each.arg === arg && each.members.some(({ kind }) => kind === 'node'),
    );
  const [wired, set] = [args.filter(isWired), args.filter((arg) => !isWired(arg))];
  const namesOf = (list: readonly { name: string }[]): string =>
    JSON.stringify(list.map(({ name }) => name));
  return {
    cap: await keyWith(urn.toString() + namesOf(step.targets.map(({ output }) => output))),
    code: await keyWith(code.digest),
    settings: await keyWith(namesOf(set), set),
    result: await keyWith(namesOf(wired), wired),
    stamps,
    holds: code.holds,
  };
}

/** Of the user's own files among a value's items. */
function stampsOf(value: Whole): Stamp[] {
  const stamps: Stamp[] = [];
  for (const items of batchesIn(value)) {
    for (const { content } of items) {
      if (content instanceof Stored && content.size === undefined)
        stamps.push(new Stamp(content.file.path));
    }
    releaseAll(items);
  }
  return stamps;
}
