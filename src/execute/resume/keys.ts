import { createHash } from 'node:crypto';

import type { CapArg } from '../../caps/cap.js';
import type { Step } from '../../plan/machine.js';
import { Stored } from '../../stream/disk.js';
import { releaseAll } from '../../stream/item.js';
import { batchesIn, type Whole } from '../../stream/value.js';
import type { ChainCall, ChainRun } from '../runtime.js';
import { wantsWiring, wiringOf } from '../wiring.js';
import type { Code } from './code.js';
import type { Fingerprints } from './fingerprints.js';
import { Digester } from './serialized.js';
import { type Evidence, Stamp } from './stamp.js';
import { ResultStore } from './store.js';

/** Each key covers all that the one before it does, and more. Only the last holds a result. */
export interface Keys extends Pick<Code, 'holds'> {
  readonly cap: string;
  readonly code: string;
  readonly settings: string;
  readonly result: string;
  /** If a file has changed since it was digested, the keys may not describe the run. */
  readonly stamps: readonly Evidence[];
  /** The key under which release 0.1.0 would have stored the result, if that is still good. */
  readonly earlier: string | undefined;
}

/** What a run of a kept step reads. Those are all whole, and an absent one is left out. */
export function valuesOf({ cap }: Step, run: ChainRun): Map<CapArg, Whole> {
  const values = new Map(run.args[0]);
  if (cap.mainArg && run.main) values.set(cap.mainArg, run.main as Whole);
  return values;
}

export async function keysOf(
  step: Step,
  run: ChainRun,
  fingerprints: Fingerprints,
  store: ResultStore,
  { scope, nodes }: Pick<ChainCall, 'scope' | 'nodes'>,
): Promise<Keys> {
  const values = valuesOf(step, run);
  const code = await scope.race(fingerprints.of(step, values));
  const stamps = [...code.stamps, ...[...values.values()].flatMap(stampsOf)];
  const digester = new Digester(scope);
  // A cap that picks from a sequence, or orders it, passes its items' file names on unseen.
  const passesItems = step.targets.some(({ output }) => output.isSequence);
  const wired = step.cap.args.filter((arg) => isWired(step, arg));
  const settings = step.cap.args.filter((arg) => !isWired(step, arg));
  const outputs = step.targets.map(({ output }) => output);
  // Programs choose a format by the extension that their files are given.
  const extension = wantsWiring(step) ? wiringOf(step, nodes).extension : '';
  async function keysWith(
    digest: string,
  ): Promise<Pick<Keys, 'cap' | 'code' | 'settings' | 'result'>> {
    const hash = createHash('sha256');
    const keyWith = async (text: string, further: readonly CapArg[] = []): Promise<string> => {
      hash.update(text);
      for (const arg of further) {
        await digester.add(
          hash,
          values.get(arg),
          code.seesNames || (passesItems && arg.isSequence),
        );
      }
      return hash.copy().digest('hex');
    };
    return {
      cap: await keyWith(step.cap.urn.toString() + namesOf(outputs)),
      code: await keyWith(digest),
      settings: await keyWith(namesOf(settings), settings),
      result: await keyWith(namesOf(wired) + extension, wired),
    };
  }
  // Each release marks the code that it has stored results for, so inputs are seldom digested twice.
  const earlierCode =
    code.earlier &&
    createHash('sha256')
      .update(step.cap.urn.toString() + namesOf(outputs) + code.earlier)
      .digest('hex');
  const earlier = earlierCode && store.has(earlierCode) ? await keysWith(code.earlier) : undefined;
  return { ...(await keysWith(code.digest)), earlier: earlier?.result, stamps, holds: code.holds };
}

function isWired({ bindings }: Step, arg: CapArg): boolean {
  const members = bindings.find((binding) => binding.arg === arg)?.members ?? [];
  return members.some(({ kind }) => kind === 'node');
}

function namesOf(list: readonly { name: string }[]): string {
  return JSON.stringify(list.map(({ name }) => name));
}

/** Of the user's own files among a value's items. */
function stampsOf(value: Whole): Stamp[] {
  const stamps: Stamp[] = [];
  for (const items of batchesIn(value)) {
    for (const { content } of items) {
      const isUsersFile = content instanceof Stored && content.size === undefined;
      if (isUsersFile) stamps.push(new Stamp(content.file.path));
    }
    releaseAll(items);
  }
  return stamps;
}
