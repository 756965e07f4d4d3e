import { mkdtempSync } from 'node:fs';
import { basename, join } from 'node:path';

import { EXIT } from '../events/verdict.js';
import { makeFolder } from '../io/paths.js';
import { type Child, pastLimit, bytesOnDisk } from './child.js';
import { type Files, readFiles, writeFiles } from './folder.js';
import type { MachineSetup } from './project.js';
import { messagesOf } from './run-messages.js';
import { type Sample, SAMPLE_ITEMS } from './sample.js';

const MAX_RESULT_BYTES = 16 << 20;

export interface TrialInputs {
  /** By the name of the machine's input. One with no name goes to the input that is left. */
  readonly bound: readonly (readonly [name: string | undefined, sample: Sample])[];
  /** Files that the samples name. */
  readonly beside: readonly Sample[];
  readonly lines: boolean;
}

/** One run of a machine on copies of its samples. */
export class Trial {
  private constructor(
    private readonly project: MachineSetup,
    readonly inputs: TrialInputs,
    readonly exit: number,
    /** Errors, warnings and notes. */
    readonly messages: string,
    private readonly results: Files,
    /** The folder that the copies were in. Results may have it in their names and their text. */
    private readonly copies: string,
  ) {}

  static async run(
    folder: string,
    project: MachineSetup,
    inputs: TrialInputs,
    child: Child,
  ): Promise<Trial> {
    const copies = basename(mkdtempSync(join(folder, '.capdag-try-')));
    child.removeAtEnd(join(folder, copies));
    writeSamples(inputs, join(folder, copies));
    const output = join(child.scratch, 'results');
    const ended = await child.capdag([
      ...['run', ...project.words, ...inputWords(inputs, copies), '-o', output],
      // With one call at a time, it is always the same item that fails first.
      ...['--no-history', '--jobs=1', '--json', '--verbose', '--progress=none'],
      ...(project.effects.reasons.length === 0 ? ['--offline'] : []),
    ]);
    if (bytesOnDisk(output) > MAX_RESULT_BYTES)
      throw pastLimit(`gave more than ${MAX_RESULT_BYTES >> 20} MiB of results`);
    const messages = child.stable(messagesOf(ended)).replaceAll(`${copies}/`, '');
    return new Trial(project, inputs, ended.exit, messages, await readFiles(output), copies);
  }

  get machine(): string {
    return this.project.machine;
  }

  /** As in "the first 20 items of a.csv". It is empty for a machine with no input. */
  get sampleText(): string {
    const parts = this.inputs.bound.map(([, { path, isCut }]) =>
      isCut ? `the first ${SAMPLE_ITEMS} items of ${path}` : `all of ${path}`,
    );
    return parts.join(' and ');
  }

  get hasFailed(): boolean {
    return this.exit !== EXIT.completed && this.exit !== EXIT.tolerated;
  }

  /** Records of failures are no result. */
  get isEmpty(): boolean {
    const nothing = /^\s*((\[\s*\]|\{\s*\}|null|"")\s*)*$/;
    const nodeOf = (name: string): string => /([\w-]+?)(\.\d+)?\.\w+$/.exec(name)?.[1] ?? '';
    return [...this.results].every(
      ([name, bytes]) =>
        this.project.errorNodes.includes(nodeOf(name)) || nothing.test(bytes.toString('latin1')),
    );
  }

  /** The words and results of the same run, with the samples below `place`. */
  movedTo(place: string): { args: string[]; results: Files } {
    const prefix = place === '.' ? '' : `${place}/`;
    const moved = (text: string): string => text.replaceAll(`${this.copies}/`, prefix);
    const short = this.shortNames();
    const results = [...this.results].map(([name, bytes], at): [string, Buffer] => [
      short?.[at] ?? moved(name),
      Buffer.from(moved(bytes.toString('latin1')), 'latin1'),
    ]);
    const naming = short ? ['--name', '{output}.{ext}'] : [];
    return { args: [...inputWords(this.inputs, place), ...naming], results: new Map(results) };
  }

  /** Results are named after the whole path of a lone file, which says nothing in a test. */
  private shortNames(): string[] | undefined {
    const samples = this.inputs.bound.map(([, sample]) => sample);
    if (samples.some(({ isFolder }) => isFolder)) return undefined;
    const stems = samples.map(({ path }) => `${this.copies}/${path.replace(/\.[^./]*$/, '')}.`);
    const names = [...this.results.keys()].map((name) =>
      name.slice(stems.find((stem) => name.startsWith(stem))?.length ?? name.length),
    );
    // Numbered files would get one name.
    return names.every((name) => /^[\w-]+\.\w+$/.test(name)) ? names : undefined;
  }
}

export function writeSamples({ bound, beside }: TrialInputs, place: string): void {
  for (const { path, isFolder, files } of [...beside, ...bound.map(([, sample]) => sample)]) {
    if (isFolder) makeFolder(join(place, path));
    writeFiles(place, files);
  }
}

function inputWords({ bound, lines }: TrialInputs, place: string): string[] {
  const words = bound.flatMap(([name, { path }]) =>
    name === undefined ? join(place, path) : ['--input', `${name}=@${join(place, path)}`],
  );
  return lines ? [...words, '--lines'] : words;
}
