import type { MediaUrn } from '../../caps/media-urn.js';
import { usage } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import { code, listed } from '../../notation/refuse.js';
import type { Machine } from '../../plan/machine.js';
import type { LiveReference } from '../../stream/live-selector.js';
import { ByteSource } from '../byte-source.js';
import { type BoundInput, type Part, shapeOf, sourcesOf } from './input.js';
import { listAt, partAt, type Surroundings } from './parts.js';
import { ambiguous, route } from './route.js';
import { InputTyping } from './typing.js';

export type NamedValue = { text: string } | { path: string } | { reference: LiveReference };

/** What the command line says about inputs. */
export interface InputRequest {
  readonly named: readonly (readonly [input: string, value: NamedValue])[];
  readonly words: readonly string[];
  readonly filesFrom: string | undefined;
  readonly nul: boolean;
  readonly lines: boolean;
  readonly from: MediaUrn | undefined;
  /** Stdin has another use in this run. */
  readonly stdinTaken: boolean;
}

type Bindings = Map<string, Part[]>;

/** Gives the machine's inputs their values. Those that get none are left out. Nothing is opened. */
export async function bindInputs(
  machine: Machine,
  request: InputRequest,
  around: Surroundings,
): Promise<BoundInput[]> {
  const named = await bindNamed(machine, request, around);
  const open = new Map(
    machine.inputs.filter((name) => !named.has(name)).map((name) => [name, typeOf(machine, name)]),
  );
  const unnamed = await bindUnnamed(open, request, around);
  const all = new Map([...named, ...unnamed]);

  const stdinUses =
    sourcesOf([...all.values()].flat()).filter(({ isStdin }) => isStdin).length +
    Number(request.stdinTaken) +
    Number(request.filesFrom === '-' && !ByteSource.at('-').isFeed);
  if (stdinUses > 1) throw usage('stdin is named twice, and can be read only once');
  const [last, another] = machine.inputs.filter((name) => !all.has(name));
  if (
    last !== undefined &&
    another === undefined &&
    stdinUses === 0 &&
    ByteSource.at('-').isRedirected
  ) {
    unnamed.set(last, [await partAt('-', around)]);
    all.set(last, unnamed.get(last)!);
  }

  const subjects = subjectsOf(named, unnamed);
  const bound: BoundInput[] = [];
  for (const [name, parts] of all) {
    const isSubject = subjects.includes(name);
    const lines = request.lines && isSubject;
    if (parts.some(({ kind }) => kind === 'live') && (lines || parts.length > 1)) {
      throw usage(`the live input ${code(name)} takes ${lines ? 'no --lines' : 'no other value'}`);
    }
    const typing = new InputTyping(
      name,
      typeOf(machine, name),
      lines,
      isSubject ? request.from : undefined,
    );
    const checkType = async (path: string): Promise<void> => void (await typing.ofFile(path));
    const [shape, type] = [shapeOf(parts, lines), await typing.typeOf(parts)];
    bound.push({ name, parts, lines, shape, type, checkType });
  }
  return bound;
}

export function requireAllBound(machine: Machine, bound: readonly BoundInput[]): void {
  const missing = machine.inputs.filter((input) => !bound.some(({ name }) => name === input));
  const [first, second] = missing;
  if (first === undefined) return;
  if (second === undefined) {
    const hint = `give it a file, pipe into it, or pass --input ${first}=TEXT`;
    throw usage(`the input ${code(first)} has no value`, hint);
  }
  const hint = `bind each by name, as in --input ${first}=@FILE or --input ${second}=TEXT`;
  throw usage(`the inputs ${listed(missing)} have no value`, hint);
}

async function bindNamed(
  { inputs }: Machine,
  { named }: InputRequest,
  around: Surroundings,
): Promise<Bindings> {
  const bindings: Bindings = new Map();
  for (const [name, value] of named) {
    if (!inputs.includes(name)) {
      const hint = didYouMean(name, inputs, `its inputs are: ${listed(inputs) || 'none'}`);
      throw usage(`the machine has no input ${code(name)}`, hint);
    }
    if ('path' in value) add(bindings, name, await partAt(value.path, around));
    else
      add(
        bindings,
        name,
        'text' in value ? { kind: 'text', ...value } : { kind: 'live', ...value },
      );
  }
  return bindings;
}

async function bindUnnamed(
  open: ReadonlyMap<string, MediaUrn>,
  { words, filesFrom, nul }: InputRequest,
  around: Surroundings,
): Promise<Bindings> {
  const bindings: Bindings = new Map();
  const [first] = open.keys();
  const stray = words[0] ?? filesFrom;
  if (first === undefined) {
    if (stray === undefined) return bindings;
    throw usage(`the machine has no input left for ${stray}`, '`capdag check` shows its inputs');
  }
  const parts: Part[] = [];
  for (const word of words) parts.push(await partAt(word, around));
  if (filesFrom !== undefined) parts.push(await listAt(filesFrom, nul, around));
  if (open.size === 1) return parts.length > 0 ? bindings.set(first, parts) : bindings;

  // A stream has no type to go by, so it gets the input that the files leave.
  for (const part of parts.filter((each) => !('source' in each))) {
    for (const [name, share] of await route(part, open)) add(bindings, name, share);
  }
  for (const part of parts.filter((each) => 'source' in each)) {
    const left = [...open.keys()].filter((name) => !bindings.has(name));
    if (left.length !== 1)
      throw ambiguous(part.source.path, left.length > 0 ? left : [...open.keys()]);
    add(bindings, left[0]!, part);
  }
  return bindings;
}

/** The inputs that `--lines` and `--from` speak of: the unnamed, else those that are no mere text. */
function subjectsOf(named: Bindings, unnamed: Bindings): string[] {
  if (unnamed.size > 0) return [...unnamed.keys()];
  const read = [...named].filter(([, parts]) => parts.some(({ kind }) => kind !== 'text'));
  return (read.length > 0 ? read : [...named]).map(([name]) => name);
}

function add(bindings: Bindings, name: string, part: Part): void {
  if (bindings.get(name)?.push(part) === undefined) bindings.set(name, [part]);
}

function typeOf(machine: Machine, input: string): MediaUrn {
  return machine.nodes.get(input)!.type;
}
