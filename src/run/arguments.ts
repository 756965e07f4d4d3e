import { isUtf8 } from 'node:buffer';

import { checkText } from '../caps/media.js';
import { usage } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import { type ArgumentUpdate, binds } from '../execute/ledger.js';
import { ByteSource, namesStdin } from '../io/byte-source.js';
import { metaOf } from '../io/inputs/input.js';
import type { InputContext } from '../io/inputs/parts.js';
import { noSuchFile } from '../io/missing-file.js';
import { statIfExists } from '../io/paths.js';
import { LIMITS } from '../notation/limits.js';
import { code, listed } from '../notation/refuse.js';
import { isUnseen, type Machine, type Step } from '../plan/machine.js';
import type { Definitions } from '../plan/resolve.js';
import { Item } from '../values/item.js';
import { type ArgumentSpec, entriesOf, type RunSpec } from './spec.js';

/** One value for an argument. Without `step`, it is for the only step that has the option. */
export interface ArgumentSetting {
  readonly step: string | undefined;
  readonly option: string;
  readonly value: { readonly text: string } | { readonly path: string };
}

export type Update = Omit<ArgumentUpdate, 'values'> & { readonly values: Item[] };

export interface ArgumentContext extends InputContext {
  readonly definitions: Definitions;
}

export function settingsOf({ args }: Pick<RunSpec, 'args'>): ArgumentSetting[] {
  return entriesOf(args).flatMap(([target, values]) => {
    const dot = target.lastIndexOf('.');
    const [step, option] = [dot < 0 ? undefined : target.slice(0, dot), target.slice(dot + 1)];
    return [values].flat().map((value) => {
      return { step, option, value: typeof value === 'object' ? value : { text: String(value) } };
    });
  });
}

/** Reads `[STEP.]OPTION=VALUE`. `origin` is what a message calls the place that it came from. */
export function parseArgument(written: string, origin: string): [string, ArgumentSpec] {
  const [target, value] = assignment(written, origin, 'STEP.OPTION=VALUE');
  return [
    target,
    value.startsWith('@') ? { path: value.slice(1) } : value.replace(/^=(?==*@)/, ''),
  ];
}

export function assignment(written: string, origin: string, forms: string): [string, string] {
  const at = written.indexOf('=');
  if (at < 1) throw usage(`${origin} cannot take \`${written.slice(0, 200)}\``, `write ${forms}`);
  return [written.slice(0, at), written.slice(at + 1)];
}

/** One update for each argument: several values for one are a sequence. */
export async function updatesFor(
  settings: readonly ArgumentSetting[],
  machine: Machine,
  context: ArgumentContext,
): Promise<Update[]> {
  const updates = new Map<string, Update>();
  for (const setting of settings) {
    const { option, value } = setting;
    const step = stepFor(setting, machine);
    if (isUnseen(step)) continue;
    const key = `${step.index}.${option}`;
    if (!updates.has(key)) updates.set(key, { step, option, values: [] });
    const item = 'text' in value ? new Item(value.text) : await itemAt(value.path, context);
    validate(step, option, item, context.definitions);
    updates.get(key)!.values.push(item);
  }
  return [...updates.values()];
}

/** Checks a value as a constant would be checked. Larger files are left for the cap to check. */
function validate(step: Step, option: string, value: Item, definitions: Definitions): void {
  const urn = step.cap.args.find(({ name }) => name === option)?.urn;
  const media = urn && definitions.media(urn);
  if (!media || value.roughSize > LIMITS['characters in a machine']) return;
  const bytes = value.bytes();
  const reason = isUtf8(bytes) ? checkText(media, bytes.toString()) : undefined;
  if (reason === undefined) return;
  const message = `${code(option)} of step ${step.name} cannot take this value: ${reason}`;
  throw usage(message, `give it a value of ${code(urn)}`);
}

async function itemAt(path: string, { scope, folder, stdin }: InputContext): Promise<Item> {
  if (!namesStdin(path) && statIfExists(path) === undefined) {
    throw noSuchFile(path, 'for text that begins with @, write OPTION==@TEXT');
  }
  const source = ByteSource.at(path, stdin);
  const { content } = await source.readAll(scope, folder);
  const isNamed = !source.isStdin && !source.isFeed;
  return new Item(content, 0, undefined, isNamed ? metaOf({ path, name: path }) : undefined);
}

function stepFor({ step: name, option }: ArgumentSetting, { steps }: Machine): Step {
  const candidates = name === undefined ? takersOf(option, steps) : namedSteps(name, steps);
  if (candidates.length === 1) return candidates[0]!;
  const names = candidates.map((step) => step.name);
  const isNameless = new Set(names).size === 1;
  throw usage(
    `${code(name ?? option)} could mean any of the steps ${listed(names)}`,
    isNameless
      ? 'write the argument in the machine'
      : `name one, as in ${names[0]}.${option}=VALUE`,
  );
}

/** The steps with this name, or else those of the cap that has it. */
export function namedSteps(name: string, steps: readonly Step[]): Step[] {
  const named = steps.filter((step) => step.name === name);
  const found = named.length > 0 ? named : steps.filter(({ alias }) => alias === name);
  if (found.length > 0) return found;
  const names = steps.map((step) => step.name);
  const hint = didYouMean(name, names, `its steps are ${listed(names)}`);
  throw usage(`the machine has no step ${code(name)}`, hint);
}

function takersOf(option: string, steps: readonly Step[]): Step[] {
  const open = (step: Step): string[] =>
    step.cap.args.filter((arg) => !binds(step, arg)).map(({ name }) => name);
  const takers = steps.filter((step) => open(step).includes(option));
  const older = takers.filter(({ cap }) => !cap.metadata.yields_args?.split(' ').includes(option));
  if (takers.length > 0) return older.length > 0 ? older : takers;
  // The option may belong to a cap that was not loaded. If it is bound, the ledger reports that.
  const binder =
    steps.find(isUnseen) ?? steps.find(({ cap }) => cap.args.some(({ name }) => name === option));
  if (binder) return [binder];
  const hint = didYouMean(option, steps.flatMap(open), '`capdag check` shows the open arguments');
  throw usage(`no step has an argument ${code(option)}`, hint);
}
