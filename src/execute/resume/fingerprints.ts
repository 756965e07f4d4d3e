import { createHash } from 'node:crypto';

import type { Scope } from '../../async/scope.js';
import type { Cap, CapArg } from '../../caps/cap.js';
import type { Step } from '../../plan/machine.js';
import { fieldsOf } from '../../sdk/fields.js';
import { Template } from '../../sdk/template.js';
import { Stored } from '../../values/disk.js';
import { Item } from '../../values/item.js';
import type { WholeValue } from '../../values/value.js';
import { type Code, isScript, SEES_NAMES } from './code.js';
import { Digester } from './serialized.js';
import { type ChangeCheck, FolderStamp, Stamp } from './stamp.js';

/** `args` are the texts of a step's arguments, which may name files too. */
type CodeOf = (step: Step, args: Readonly<Record<string, string>>) => Promise<Code>;

export interface Fingerprint extends Pick<Code, 'holds'> {
  readonly digest: string;
  /** The cap may look at its input's file name, so that is a part of the input. */
  readonly seesNames: boolean;
  readonly stamps: readonly ChangeCheck[];
  /** The digest of the code's `earlier` description. */
  readonly earlier?: string | undefined;
}

const MAX_PATH = 4096;
const FILES_REMEMBERED = 10_000;

/** Finds the code behind each step, and digests it. */
export class Fingerprints {
  private readonly plain = new Map<Step, Promise<Code>>();
  private readonly digests: CodeDigests;

  /** `scope` is the whole run's, since one digest serves every item. */
  constructor(
    private readonly codeOf: CodeOf,
    scope: Scope,
    own: ReadonlySet<string>,
  ) {
    this.digests = new CodeDigests(scope, own);
  }

  async of(step: Step, values: ReadonlyMap<CapArg, WholeValue>): Promise<Fingerprint> {
    return this.digests.of(step.cap, await this.code(step, values));
  }

  /** Of what the step's input file reaches, if that is a script that the step may run. */
  async ofInputFile(step: Step, path: string): Promise<Fingerprint | undefined> {
    const code = await (await this.plainCode(step)).ofInputFile?.(path);
    return code && this.digests.of(step.cap, code);
  }

  /** Whether the value of any of these could name a file of code. */
  async dependsOn(step: Step, args: readonly CapArg[]): Promise<boolean> {
    const { text } = await this.plainCode(step);
    return args.some((arg) => placeholderIn(text, step, arg));
  }

  private async code(step: Step, values: ReadonlyMap<CapArg, WholeValue>): Promise<Code> {
    const plain = await this.plainCode(step);
    const words = [...values].flatMap(([arg, value]): [string, string][] => {
      const name = placeholderIn(plain.text, step, arg);
      if (!name || !(value instanceof Item)) return [];
      const fields = name === 'value' ? fieldsIn(plain.text, value) : [];
      return value.roughSize <= MAX_PATH ? [[name, firstText(value)], ...fields] : fields;
    });
    return words.length === 0 ? plain : this.codeOf(step, Object.fromEntries(words));
  }

  /** Without what its arguments name. */
  plainCode(step: Step): Promise<Code> {
    if (!this.plain.has(step)) this.plain.set(step, this.codeOf(step, {}));
    return this.plain.get(step)!;
  }
}

/** Only an argument that stands in a command line can name a file. */
function placeholderIn(text: string, { cap }: Step, arg: CapArg): string | undefined {
  const name = arg === cap.mainArg ? 'value' : arg.name;
  return text.includes(`{${name}}`) || text.includes(`{${name}.`) ? name : undefined;
}

/** The texts of the input's fields that stand in a command line. */
function fieldsIn(text: string, value: Item): [placeholder: string, text: string][] {
  const used = new Template(text).placeholders.filter(
    ({ name, field }) => name === 'value' && field && !field.endsWith(')'),
  );
  if (used.length === 0) return [];
  try {
    const fieldOf = fieldsOf(value.bytes().toString());
    return used
      .map(({ text: written, field }): [string, string] => [written, fieldOf(field!)])
      .filter(([, own]) => own.length <= MAX_PATH);
  } catch {
    // The call itself fails for this, under its step's policies.
    return [];
  }
}

/** Digests code, each file once. */
export class CodeDigests {
  private readonly files = new Map<string, Promise<Fingerprint>>();
  private readonly digester: Digester;

  /** `own` has the real paths of what the run writes, which is no part of any folder's digest. */
  constructor(
    private readonly scope: Scope,
    private readonly own: ReadonlySet<string> = new Set(),
  ) {
    this.digester = new Digester(scope);
  }

  async of(cap: Cap, code: Code): Promise<Fingerprint> {
    const { files, folders = [], root, text, runtime, holds } = code;
    const parts = await Promise.all([
      ...files.map((path) => this.once(path, () => this.digestFile(path))),
      ...folders.map((path) => this.once(path, () => this.digestFolder(path, root))),
    ]);
    const digests = [...parts.map(({ digest }) => digest), ...(runtime ? [runtime] : [])];
    const names =
      root === undefined ? [] : [[...files, ...folders].map((path) => inside(root, path))];
    const whole = JSON.stringify([text, definitionInKey(cap), digests, ...names]);
    return {
      digest: createHash('sha256').update(whole).digest('hex'),
      seesNames: SEES_NAMES.test(text) || parts.some(({ seesNames }) => seesNames),
      stamps: parts.flatMap(({ stamps }) => stamps),
      holds,
      earlier: code.earlier && (await this.of(cap, code.earlier)).digest,
    };
  }

  /** Whether every file is as it was when it was digested. */
  async hold(): Promise<boolean> {
    const known = await Promise.all(this.files.values());
    return known.every(({ stamps }) => stamps.every((stamp) => stamp.holds()));
  }

  private once(path: string, digest: () => Promise<Fingerprint>): Promise<Fingerprint> {
    let known = this.files.get(path);
    if (known === undefined) {
      known = digest();
      if (this.files.size < FILES_REMEMBERED) this.files.set(path, known);
    }
    return known;
  }

  /** A folder outside the project may be a large store of data, so its files count by size and time. */
  private async digestFolder(folder: string, root = folder): Promise<Fingerprint> {
    const stamp = new FolderStamp(folder, this.own);
    const hash = createHash('sha256');
    for (const [path, { size, mtimeMs }] of stamp.files) {
      hash.update(`${path.slice(folder.length)}\0`);
      if (inside(root, folder) === undefined) hash.update(`${size} ${mtimeMs}\0`);
      else await this.digester.add(hash, new Item(Stored.at(path)), false);
      this.scope.throwIfCancelled();
    }
    return { digest: hash.digest('hex'), seesNames: false, stamps: [stamp] };
  }

  private async digestFile(path: string): Promise<Fingerprint> {
    const stamp = new Stamp(path);
    const file = new Item(Stored.at(path));
    const hash = createHash('sha256');
    await this.digester.add(hash, file, false);
    const seesNames = isScript(path) && SEES_NAMES.test(file.bytes().toString());
    return { digest: hash.digest('hex'), seesNames, stamps: [stamp] };
  }
}

function inside(root: string, path: string): string | undefined {
  return `${path}/`.startsWith(`${root}/`) ? path.slice(root.length) : undefined;
}

/** These say how a cap is run or keyed, and change none of its results. */
const METADATA_NOT_IN_KEY = [
  'job',
  'own_timeout_secs',
  'timing',
  'depends',
  'pure',
  'quick',
  'in_host',
  'output_size',
  'source',
  'sources',
  'input_file',
  'names_items',
  'out_format',
  'header',
];

function definitionInKey({ definition, metadata }: Cap): unknown {
  const kept = Object.entries(metadata).filter(([key]) => !METADATA_NOT_IN_KEY.includes(key));
  const isWhole = kept.length === Object.keys(metadata).length;
  return {
    ...(definition as object),
    ...(!isWhole && { metadata: Object.fromEntries(kept) }),
    ...(metadata.code_version !== undefined && { cap_description: undefined }),
  };
}

function firstText(value: Item): string {
  const [piece] = value.pieces();
  return piece?.toString('utf8', 0, MAX_PATH) ?? '';
}
