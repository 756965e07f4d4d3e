import { usage } from '../../events/failure.js';
import { code, listed } from '../../notation/refuse.js';
import type { Machine } from '../../plan/machine.js';
import type { Definitions } from '../../plan/resolve.js';
import { isTemporary } from '../watch/temporary-names.js';
import { assignParts, type Bindings, type InputRequest } from './assign.js';
import {
  type BoundInput,
  EMPTY_LIST,
  type FileListing,
  fits,
  type InputFile,
  type InputPart,
  shapeOf,
  type WatchedPart,
} from './input.js';
import type { InputContext } from './parts.js';
import { typoHints } from './typo-hints.js';
import { InputTyping } from './typing.js';

/** Gives the machine's inputs their values and types. Inputs with no value are left out. */
export async function bindInputs(
  machine: Machine,
  request: InputRequest,
  context: InputContext,
  definitions: Definitions,
): Promise<BoundInput[]> {
  const { named, unnamed } = await assignParts(machine, request, context);
  const targets = flagTargets(named, unnamed);
  const { settleMs } = context;
  const watched = settleMs === undefined ? [] : watchTargets(named, unnamed);
  const bound: BoundInput[] = [];
  for (const [name, parts] of [...named, ...unnamed]) {
    const { lines, from } = targets.includes(name) ? request : { lines: false, from: undefined };
    if (parts.some(({ kind }) => kind === 'live') && (lines || parts.length > 1)) {
      throw usage(`the live input ${code(name)} takes ${lines ? 'no --lines' : 'no other value'}`);
    }
    const bindTo = (own: readonly InputPart[]): Promise<BoundInput> =>
      bind(machine, name, own, { lines, from }, definitions);
    if (!watched.includes(name)) bound.push(await bindTo(parts));
    else bound.push(await bindTo([await watchedPart(await bindTo([]), parts, settleMs!)]));
  }
  return bound;
}

/** For `check --lines`: binds the only input that has no value as a sequence of lines. */
export async function assumeLines(
  machine: Machine,
  bound: readonly BoundInput[],
  request: InputRequest,
  definitions: Definitions,
): Promise<BoundInput[]> {
  const [name, other] = missingFrom(machine, bound);
  if (!request.lines || name === undefined || other !== undefined) return [];
  return [await bind(machine, name, [], request, definitions)];
}

async function bind(
  machine: Machine,
  name: string,
  parts: readonly InputPart[],
  { lines, from }: Pick<InputRequest, 'lines' | 'from'>,
  definitions: Definitions,
): Promise<BoundInput> {
  const own = machine.nodes.get(name)!.type;
  const typing = new InputTyping(name, own, lines, from, definitions);
  const [shape, type] = [shapeOf(parts, lines), await typing.typeOf(parts)];
  const isText = lines || (type ?? own).has('enc');

  return { name, parts, lines, isText, shape, type, checkType: (path) => typing.ofFile(path) };
}

function missingFrom(machine: Machine, bound: readonly BoundInput[]): string[] {
  return machine.inputs.filter((input) => !bound.some(({ name }) => name === input));
}

export function requireAllBound(machine: Machine, bound: readonly BoundInput[]): void {
  const missing = missingFrom(machine, bound);
  const [first, second] = missing;
  if (first === undefined) return;
  const context = typoHints(missing, machine);
  if (second === undefined) {
    const hint = `give it a file, pipe into it, or pass --input ${first}=TEXT`;
    throw usage(`the input ${code(first)} has no value`, hint).with({ context });
  }
  const hint = `bind each by name, as in --input ${first}=@FILE or --input ${second}=TEXT`;
  throw usage(`the inputs ${listed(missing)} have no value`, hint).with({ context });
}

/**
 * The inputs that `--lines` and `--from` apply to: the unnamed ones, or else those that are not
 * text.
 */
function flagTargets(named: Bindings, unnamed: Bindings): string[] {
  if (unnamed.size > 0) return [...unnamed.keys()];
  const read = [...named].filter(([, parts]) =>
    parts.some((part) => part.kind !== 'text' && part !== EMPTY_LIST),
  );
  return (read.length > 0 ? read : [...named]).map(([name]) => name);
}

const isListing = (part: InputPart): part is FileListing => 'again' in part;

/** The inputs that `--watch` applies to: the unnamed one with a folder or a glob, or else all such. */
function watchTargets(named: Bindings, unnamed: Bindings): string[] {
  for (const bindings of [unnamed, named]) {
    const names = [...bindings].flatMap(([name, parts]) => (parts.some(isListing) ? [name] : []));
    if (names.length > 0) return names;
  }
  throw usage(
    '--watch needs a folder or a glob',
    'quote a glob, so that the shell leaves it alone',
  );
}

async function watchedPart(
  input: BoundInput,
  parts: readonly InputPart[],
  settleMs: number,
): Promise<WatchedPart> {
  if (!parts.every((part) => isListing(part) || part === EMPTY_LIST)) {
    const hint = 'quote a glob, so that the shell leaves it alone';
    throw usage(`under --watch, ${code(input.name)} takes only folders and globs`, hint);
  }
  const listings = parts.filter(isListing);
  const files = new Map<string, InputFile>();
  for (const file of listings.flatMap((listing) => listing.files))
    if (!isTemporary(file, listings) && (await fits(input, file))) files.set(file.path, file);
  return { kind: 'watched', listings, files: [...files.values()], settleMs };
}
