import { createHash } from 'node:crypto';

import type { Cap, CapArg } from '../../caps/cap.js';
import type { Step } from '../../plan/machine.js';
import { Stored } from '../../stream/disk.js';
import { Item } from '../../stream/item.js';
import type { Scope } from '../../stream/scope.js';
import type { Whole } from '../../stream/value.js';
import { type Code, isScript, SEES_NAMES } from './code.js';
import { Digester } from './serialized.js';
import { Stamp } from './stamp.js';

/** `args` are the texts of a step's arguments, which may name files too. */
type CodeOf = (step: Step, args: Readonly<Record<string, string>>) => Promise<Code>;

interface Fingerprint extends Pick<Code, 'holds'> {
  readonly digest: string;
  /** The cap may look at its input's file name, so that is a part of the input. */
  readonly seesNames: boolean;
  readonly stamps: readonly Stamp[];
}

const LONGEST_PATH = 4096;
const FILES_REMEMBERED = 1000;

/** Finds the code behind each step, and digests it. */
export class Fingerprints {
  private readonly plain = new Map<Step, Promise<Code>>();
  private readonly digests: CodeDigests;

  /** `scope` is the whole run's, since one digest serves every item. */
  constructor(
    private readonly codeOf: CodeOf,
    scope: Scope,
  ) {
    this.digests = new CodeDigests(scope);
  }

  async of(step: Step, values: ReadonlyMap<CapArg, Whole>): Promise<Fingerprint> {
    return this.digests.of(step.cap, await this.code(step, values));
  }

  /** Only an argument that stands in a command line can name a file. */
  private async code(step: Step, values: ReadonlyMap<CapArg, Whole>): Promise<Code> {
    const asked = this.plain.get(step) ?? this.codeOf(step, {});
    this.plain.set(step, asked);
    const plain = await asked;
    const words = [...values].flatMap(([arg, value]): [string, string][] => {
      const name = arg === step.cap.mainArg ? 'value' : arg.name;
      if (!plain.text.includes(`{${name}}`) || !(value instanceof Item)) return [];
      return value.roughSize <= LONGEST_PATH ? [[name, firstText(value)]] : [];
    });
    return words.length === 0 ? plain : this.codeOf(step, Object.fromEntries(words));
  }
}

/** Digests code, each file once. */
export class CodeDigests {
  private readonly files = new Map<string, Promise<Fingerprint>>();
  private readonly digester: Digester;

  constructor(scope: Scope) {
    this.digester = new Digester(scope);
  }

  async of(cap: Cap, { files, text, holds }: Code): Promise<Fingerprint> {
    const parts = await Promise.all(files.map((path) => this.ofFile(path)));
    const whole = JSON.stringify([text, cap.definition, parts.map(({ digest }) => digest)]);
    return {
      digest: createHash('sha256').update(whole).digest('hex'),
      seesNames: SEES_NAMES.test(text) || parts.some(({ seesNames }) => seesNames),
      stamps: parts.flatMap(({ stamps }) => stamps),
      holds,
    };
  }

  /** Whether every file is as it was when it was digested. */
  async hold(): Promise<boolean> {
    const known = await Promise.all(this.files.values());
    return known.every(({ stamps }) => stamps.every((stamp) => stamp.holds()));
  }

  private ofFile(path: string): Promise<Fingerprint> {
    let known = this.files.get(path);
    if (known === undefined) {
      known = this.digestFile(path);
      if (this.files.size < FILES_REMEMBERED) this.files.set(path, known);
    }
    return known;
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

function firstText(value: Item): string {
  const [piece] = value.pieces();
  return piece?.toString('utf8', 0, LONGEST_PATH) ?? '';
}
