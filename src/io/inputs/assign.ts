import type { MediaUrn } from '../../caps/media-urn.js';
import { usage } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import { code, listed } from '../../notation/refuse.js';
import type { Machine } from '../../plan/machine.js';
import { ByteSource, namesStdin } from '../byte-source.js';
import type { InputPart } from './input.js';
import { listAt, partAt, type InputContext } from './parts.js';
import { ambiguous, distributeFiles } from './distribute.js';

export type NamedValue =
  { readonly path: string } | (InputPart & { kind: 'text' | 'live' | 'files' });

/** What the command line says about inputs. */
export interface InputRequest {
  readonly named: readonly (readonly [input: string, value: NamedValue])[];
  readonly words: readonly string[];
  readonly filesFrom: string | undefined;
  readonly nul: boolean;
  readonly lines: boolean;
  readonly from: MediaUrn | undefined;
  /** What else the run reads, which may be stdin. */
  readonly otherPaths: readonly string[];
}

export type Bindings = Map<string, InputPart[]>;

/** Decides which input each word is for: by its name, or else by what is left and what fits. */
export async function assignParts(
  machine: Machine,
  request: InputRequest,
  context: InputContext,
): Promise<{ named: Bindings; unnamed: Bindings }> {
  const stdinUses = countStdinUses(request);
  if (stdinUses > 1) throw usage('stdin is named twice, and can be read only once');
  const named = await assignNamed(machine, request, context);
  const open = machine.inputs.filter((name) => !named.has(name));
  const types = new Map(open.map((name) => [name, machine.nodes.get(name)!.type]));
  const unnamed = await assignUnnamed(machine, types, request, context);
  const left = open.filter((name) => !unnamed.has(name));
  const { stdin } = context;
  if (left.length === 1 && stdinUses === 0 && stdin && ByteSource.at('-', stdin).isRedirected) {
    add(unnamed, left[0]!, await partAt('-', context));
  }
  return { named, unnamed };
}

function countStdinUses({ named, words, filesFrom = '', otherPaths }: InputRequest): number {
  const paths = named.flatMap(([, value]) => ('path' in value ? [value.path] : []));
  return [...paths, ...words, filesFrom, ...otherPaths].filter(namesStdin).length;
}

async function assignNamed(
  { inputs }: Machine,
  { named }: InputRequest,
  context: InputContext,
): Promise<Bindings> {
  const bindings: Bindings = new Map();
  for (const [name, value] of named) {
    if (!inputs.includes(name)) {
      const hint = didYouMean(name, inputs, `its inputs are: ${listed(inputs) || 'none'}`);
      throw usage(`the machine has no input ${code(name)}`, hint);
    }
    add(bindings, name, 'path' in value ? await partAt(value.path, context) : value);
  }
  return bindings;
}

async function assignUnnamed(
  machine: Machine,
  open: ReadonlyMap<string, MediaUrn>,
  { words, filesFrom, nul }: InputRequest,
  context: InputContext,
): Promise<Bindings> {
  const bindings: Bindings = new Map();
  const [first] = open.keys();
  const stray = words[0] ?? filesFrom;
  if (first === undefined) {
    if (stray === undefined) return bindings;
    throw usage(`the machine has no input left for ${stray}`, '`capdag check` shows its inputs');
  }
  const parts: InputPart[] = [];
  for (const word of words) parts.push(await partAt(word, context));
  if (filesFrom !== undefined) parts.push(await listAt(filesFrom, nul, context));
  if (open.size === 1) return parts.length > 0 ? bindings.set(first, parts) : bindings;
  if (context.settleMs !== undefined && parts.some(({ kind }) => kind === 'files')) {
    const hint = `name the others, as in --input ${first}=@PATH`;
    throw usage(`--watch cannot share a folder among the inputs ${listed([...open.keys()])}`, hint);
  }

  // A stream has no type to go by, so it gets the input that the files leave.
  for (const part of parts.filter((each) => !('source' in each))) {
    for (const [name, share] of await distributeFiles(part, open, machine))
      add(bindings, name, share);
  }
  for (const part of parts.filter((each) => 'source' in each)) {
    const left = [...open.keys()].filter((name) => !bindings.has(name));
    if (left.length !== 1)
      throw ambiguous(part.source.path, left.length > 0 ? left : [...open.keys()], machine);
    add(bindings, left[0]!, part);
  }
  return bindings;
}

function add(bindings: Bindings, name: string, part: InputPart): void {
  if (bindings.get(name)?.push(part) === undefined) bindings.set(name, [part]);
}
