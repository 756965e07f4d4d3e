import { createHash, type Hash, hash } from 'node:crypto';

import { Scope } from '../../async/scope.js';
import { type CapArg, wantsSource } from '../../caps/cap.js';
import { capTargets, type Step } from '../../plan/machine.js';
import { Stored } from '../../values/disk.js';
import { Item } from '../../values/item.js';
import { batchesIn, type WholeValue } from '../../values/value.js';
import { readAs, wantsWiring, wiringOf } from '../dispatch/wiring.js';
import type { ChainCall } from '../runtime.js';
import { KEY_BYTES } from './log-block.js';
import type { Code } from './code.js';
import { type Fingerprint, Fingerprints } from './fingerprints.js';
import { Digester, quickDigest } from './serialized.js';
import { type ChangeCheck, Stamp } from './stamp.js';

/**
 * Each key covers more than the one before. They are marked in the store, so that `check --resume`
 * can tell what has changed.
 */
interface StepKeys {
  readonly cap: string;
  readonly code: string;
  readonly settings: string;
}

/** The keys of the rows of one call. */
export interface CallKeys extends StepKeys {
  /** Names the log in which `rows` are looked up. */
  readonly log: string;
  /** Each covers a row's inputs. A row whose input cannot be read has none, and is left to its step to fail. */
  readonly rows: readonly (string | undefined)[];
  /**
   * The files that all keys were made from, and those of single rows. If one changes, its keys are
   * not used.
   */
  readonly stamps: readonly ChangeCheck[];
  readonly rowStamps: ReadonlyMap<number, readonly ChangeCheck[]>;
  readonly holds: Code['holds'];
}

/** What follows from a step's settings: its arguments that are read from no node. */
interface SettingsKeys extends Pick<CallKeys, 'log' | 'stamps'> {
  readonly values: ReadonlyMap<CapArg, WholeValue>;
  readonly code: Fingerprint;
  readonly stepKeys: StepKeys;
}

interface ValueDigest {
  readonly digest: string;
  readonly stamps: readonly ChangeCheck[];
}

/** Makes the keys of a run's resumable steps. */
export class KeyMaker {
  /** An argument that many rows share is digested once. By whether names count. */
  private readonly digests = [
    new WeakMap<WholeValue, ValueDigest>(),
    new WeakMap<WholeValue, ValueDigest>(),
  ] as const;

  private readonly settings = new Map<Step, SettingsKeys>();
  /** Neighbouring rows often have one source, as the pages of a document do. */
  private lastFile: { readonly path: string; readonly digest: Promise<ValueDigest> } | undefined;

  constructor(private readonly fingerprints: Fingerprints) {}

  async keysOf(call: ChainCall): Promise<CallKeys> {
    const { inputs, scope } = call;
    const { step } = call.chain.steps[0];
    const wired = wiredArgs(step);
    const settings = new Map(
      [...inputs.shared[0]!, ...constantMain(call)].filter(([arg]) => !wired.includes(arg)),
    );
    const { code, stepKeys, ...common } = await this.settingsKeys(call, settings);
    const stamps = new Set(common.stamps);
    // An argument that stands in a command line may name a file of code, and another for each row.
    const codeVaries = await this.fingerprints.dependsOn(step, wired);
    const { ofInputFile } = await this.fingerprints.plainCode(step);
    const isShared = (arg: CapArg): boolean =>
      arg !== step.cap.mainArg && !inputs.varying.includes(arg);
    const columns = wired.map((arg) =>
      isShared(arg) ? undefined : inputs.column(arg, call.rows).values,
    );
    const rows = new Array<string | undefined>(call.rows.length);
    const rowStamps = new Map<number, ChangeCheck[]>();
    for (let at = 0; at < rows.length; at++) {
      try {
        const own = codeVaries
          ? await scope.race(this.fingerprints.of(step, valuesOf(call, call.rows[at]!)))
          : code;
        if (codeVaries) rowStamps.set(at, [...own.stamps]);
        let key = codeVaries ? own.digest : '';
        const path = wantsSource(step.cap) ? call.sourceOf(call.rows[at]!)?.path : undefined;
        if (path !== undefined) key += `${hash('sha256', path)} `;
        if (path !== undefined && step.cap.metadata.source === 'read') {
          // If the input is that file, it is covered below.
          const isInput = inputFileOf(call, call.rows[at]!) === path;
          const file = isInput ? undefined : await scope.race(this.digestFile(path, call.runScope));
          key += file?.digest ?? '';
          if (file) rowStamps.set(at, [...(rowStamps.get(at) ?? []), ...file.stamps]);
        }
        const reached = ofInputFile && (await this.reachedByInput(call, call.rows[at]!));
        if (reached) {
          key += reached.digest;
          rowStamps.set(at, [...(rowStamps.get(at) ?? []), ...reached.stamps]);
        }
        for (let each = 0; each < wired.length; each++) {
          const [arg, column] = [wired[each]!, columns[each]];
          const value = column ? column[at] : inputs.shared[0]!.get(arg);
          const withNames = namesCount(step, arg, own.seesNames);
          let digest = column && quickDigest(value, withNames);
          if (digest === undefined) {
            const known =
              (value && this.digests[+withNames]!.get(value)) ??
              (await this.digest(value, withNames, scope));
            if (column && known.stamps.length > 0)
              rowStamps.set(at, [...(rowStamps.get(at) ?? []), ...known.stamps]);
            else for (const stamp of known.stamps) stamps.add(stamp);
            ({ digest } = known);
          }
          key += digest;
        }
        rows[at] = key.length === KEY_BYTES ? key : hash('sha256', key, 'binary');
      } catch {
        scope.throwIfCancelled();
      }
    }
    return {
      ...stepKeys,
      log: common.log,
      rows,
      stamps: [...stamps],
      rowStamps,
      holds: code.holds,
    };
  }

  /** They are made again only if the step's settings have changed, since one may be a large file. */
  private async settingsKeys(
    call: ChainCall,
    values: ReadonlyMap<CapArg, WholeValue>,
  ): Promise<SettingsKeys> {
    const { step } = call.chain.steps[0];
    const last = this.settings.get(step);
    if (
      last?.values.size === values.size &&
      [...values].every(([arg, value]) => last.values.get(arg) === value)
    )
      return last;
    const code = await call.scope.race(this.fingerprints.of(step, values));
    const stamps = [...code.stamps, ...[...values.values()].flatMap(stampsOf)];
    const { hash: all, ...stepKeys } = await digestSettings(
      call,
      code.digest,
      code.seesNames,
      values,
    );
    const keys = { values, code, stamps, stepKeys, log: all.digest('hex') };
    this.settings.set(step, keys);
    return keys;
  }

  /** The key under which format 1 has a row's result, if it has any for that code. */
  async format1Key(
    call: ChainCall,
    row: number,
    isMarked: (code: string) => boolean,
  ): Promise<string | undefined> {
    const { step } = call.chain.steps[0];
    const values = valuesOf(call, row);
    const {
      digest,
      earlier = digest,
      seesNames,
    } = await call.scope.race(this.fingerprints.of(step, values));
    if (!isMarked(hash('sha256', identityOf(step) + earlier))) return undefined;
    // Its keys left that code out.
    if (await this.reachedByInput(call, row)) return undefined;
    const { hash: all } = await digestSettings(call, earlier, seesNames, values);
    const digester = new Digester(call.scope);
    for (const arg of wiredArgs(step))
      await digester.add(all, values.get(arg), namesCount(step, arg, seesNames));
    return all.digest('hex');
  }

  private reachedByInput(
    call: ChainCall,
    row: number,
  ): Promise<Fingerprint | undefined> | undefined {
    const { step } = call.chain.steps[0];
    const path = wantsSource(step.cap) ? call.sourceOf(row)?.path : inputFileOf(call, row);
    if (path !== undefined) return call.scope.race(this.fingerprints.ofInputFile(step, path));
  }

  private digestFile(path: string, scope: Scope): Promise<ValueDigest> {
    if (this.lastFile?.path !== path)
      this.lastFile = { path, digest: this.digest(new Item(Stored.at(path)), false, scope) };
    return this.lastFile.digest;
  }

  private async digest(
    value: WholeValue | undefined,
    withNames: boolean,
    scope: Scope,
  ): Promise<ValueDigest> {
    const stamps = value ? stampsOf(value) : [];
    const all = createHash('sha256');
    await new Digester(scope).add(all, value, withNames);
    const known = { digest: all.digest('binary'), stamps };
    if (value) this.digests[+withNames]!.set(value, known);
    return known;
  }
}

/** What one row reads. Those values are all whole, and an absent one is left out. */
export function valuesOf({ inputs, chain }: ChainCall, row: number): Map<CapArg, WholeValue> {
  const { main, args } = inputs.of(row);
  const values = new Map(args[0]);
  if (main) values.set(chain.steps[0].step.cap.mainArg!, main as WholeValue);
  return values;
}

/** The path of a row's main input, if that is one of the user's files. */
function inputFileOf({ inputs }: ChainCall, row: number): string | undefined {
  const { main } = inputs.of(row);
  const content = main instanceof Item && main.content;
  return content instanceof Stored && content.size === undefined
    ? content.file.path.toString()
    : undefined;
}

function constantMain(call: ChainCall): Map<CapArg, WholeValue> {
  const { step } = call.chain.steps[0];
  const isConstant = call.inputs.hasMain && !wiredArgs(step).includes(step.cap.mainArg!);
  return isConstant ? valuesOf(call, call.rows[0]!) : new Map<CapArg, WholeValue>();
}

/** `hash` then covers all but the values that the step reads from nodes. */
async function digestSettings(
  { chain, plan, ledger, scope }: ChainCall,
  codeDigest: string,
  seesNames: boolean,
  values: ReadonlyMap<CapArg, WholeValue>,
): Promise<StepKeys & { hash: Hash }> {
  const { step } = chain.steps[0];
  const wired = wiredArgs(step);
  const settings = step.cap.args.filter((arg) => !wired.includes(arg));
  const all = createHash('sha256');
  const cap = all.update(identityOf(step)).copy().digest('hex');
  const code = all.update(codeDigest).copy().digest('hex');
  all.update(namesOf(settings));
  const digester = new Digester(scope);
  for (const arg of settings)
    await digester.add(all, values.get(arg), namesCount(step, arg, seesNames));
  const keys = { cap, code, settings: all.copy().digest('hex') };
  // Programs choose a format by the extension that their files are given.
  const extension = wantsWiring(step) ? wiringOf(step, plan.machine.nodes).extension : '';
  const form = (wantsWiring(step) && readAs(step, ledger)) || '';
  return { ...keys, hash: all.update(namesOf(wired) + extension + form) };
}

function identityOf(step: Step): string {
  return step.cap.urn.toString() + namesOf(capTargets(step).map(({ output }) => output));
}

/** A cap that picks from a sequence, or orders it, passes its items' file names on unseen. */
function namesCount({ targets }: Step, arg: CapArg, seesNames: boolean): boolean {
  return seesNames || (arg.isSequence && targets.some(({ output }) => output.isSequence));
}

function wiredArgs({ cap, bindings }: Step): CapArg[] {
  const isWired = (arg: CapArg): boolean =>
    bindings.some((each) => each.arg === arg && each.members.some(({ kind }) => kind === 'node'));
  return cap.args.filter(isWired);
}

function namesOf(list: readonly { name: string }[]): string {
  return JSON.stringify(list.map(({ name }) => name));
}

/** Of the user's own files among a value's items. */
function stampsOf(value: WholeValue): Stamp[] {
  const stamps: Stamp[] = [];
  for (const items of batchesIn(value)) {
    for (const { content } of items.inMemory ? [] : items) {
      const isUsersFile = content instanceof Stored && content.size === undefined;
      if (isUsersFile) stamps.push(new Stamp(content.file.path));
    }
    items.release();
  }
  return stamps;
}
