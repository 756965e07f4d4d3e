import { extname, join } from 'node:path';

import {
  type Call,
  fieldsOf,
  fileItem,
  type Item,
  type ProgramStarter,
  rawItem,
  textOf,
} from 'capdag/sdk';

import { ArgumentCopies } from './argument-copies.js';
import { CommandInput } from './command-input.js';
import { CommandLine, type Substitution, tooLong } from './command-line.js';
import { CommandProcess } from './command-process.js';
import { CommandStarter } from './command-starter.js';
import type { CommandDefinition } from './definition.js';
import { requireVariable, workingFolder } from './environment.js';
import { Output } from './output.js';
import { passRecording } from './recording.js';
import { sourceParts } from './source-parts.js';
import { isGenericExtension, nameFor, rest, ScratchFiles } from './scratch-files.js';

export type CommandArguments = Readonly<Record<string, string | Item>>;

type Input = AsyncIterable<Item>;
type Substitutions = Map<string, Substitution>;

/** No system allows longer arguments, so an input past this is refused before it is all read. */
const MAX_ARGUMENT_BYTES = 6 << 20;

/** An extension is checked, since it goes into a path and may have come from another host. */
const EXTENSION = /^[^/\0]{1,64}$/;

/** Makes the calls of one command: fills its placeholders, runs it and gathers its result. */
export class CommandRunner {
  readonly line: CommandLine;
  private readonly readsValue: boolean;
  private readonly copies = new Map<string, ArgumentCopies>();
  private readonly cwd: string;
  private wasEmpty = false;
  private readonly starter: CommandStarter;

  constructor(
    private readonly definition: CommandDefinition,
    programs: ProgramStarter,
  ) {
    this.starter = new CommandStarter(definition, programs);
    this.line = new CommandLine(definition);
    this.cwd = workingFolder(definition);
    this.readsValue = this.line.uses('value') || this.line.fieldsOf('value').length > 0;
  }

  async run(sent: Input | undefined, values: CommandArguments, call: Call): Promise<unknown> {
    const { definition, line, cwd } = this;
    const inputFile = definition.readsFiles ? call.inputFile : undefined;
    const input = inputFile === undefined ? sent : piecesOfFile(inputFile, sent!, call);
    const workspace = new ScratchFiles(call);
    const substitutions: Substitutions = new Map();
    const planned = call.wiring?.extension ?? 'bin';
    const extension =
      planned !== 'bin' && EXTENSION.test(planned) ? planned : definition.in.extension;
    const isStaged = line.uses('input', 'inputs') || this.readsValue;
    if (line.fieldsOf('source').length > 0) {
      for (const [part, text] of sourceParts(call.source?.path, cwd)) substitutions.set(part, text);
    }
    // A program that is given its input by name must not get it on stdin too: ffmpeg would take it for keys.
    const isNamed =
      inputFile !== undefined &&
      line.words.some(({ text }) => text === '{source.path}') &&
      inputFile === call.source?.path;
    let stdin: Input | Item[] | undefined =
      (definition.stdin ?? !(isStaged || isNamed)) ? input : undefined;
    if (input && line.uses('inputs')) {
      substitutions.set('inputs', {
        texts: await copyEach(input, workspace, extension),
        isData: false,
      });
    } else if (input && isStaged) {
      const name = nameFor(call.meta, 'input', extension);
      const copy = line.uses('input') ? workspace.file(name, call.meta) : undefined;
      const isCloned =
        copy !== undefined &&
        inputFile !== undefined &&
        !this.readsValue &&
        workspace.clone(inputFile, copy, call.meta);
      const value = isCloned
        ? undefined
        : await this.fillInput(input, substitutions, workspace, copy);
      if (copy) substitutions.set('input', trusted(copy));
      stdin &&= [value ?? fileItem(copy!)];
    }
    const giveBack = await this.fillArguments(values, substitutions, workspace, call);
    const file = line.uses('output')
      ? join(workspace.folder(), this.outputName(extension, call))
      : undefined;
    const folder = line.uses('outdir') ? workspace.folder() : undefined;
    if (file) substitutions.set('output', trusted(file));
    if (folder) substitutions.set('outdir', trusted(folder));
    for (const name of line.fieldsOf('env'))
      substitutions.set(`env.${name}`, trusted(requireVariable(name)));

    const words = line.fill(substitutions);
    const commandInput = new CommandInput();
    if (stdin) await commandInput.open(stdin);
    const output = new Output(call, definition.lines);
    const usesStdout = !file && !folder && definition.out.type !== 'void';
    const running = new CommandProcess(definition, call, usesStdout ? output : undefined);
    const finished = running.run(this.starter, words, commandInput);
    if (file && definition.live && definition.in.type === 'void') {
      await passRecording(file, definition.name, call, finished, () =>
        output.addFile(file, running),
      );
    } else {
      await finished;
      if (file) await output.addFile(file, running);
    }
    if (usesStdout && output.isEmpty) this.noteEmpty(call);
    if (folder) await output.addFolder(folder);
    for (const each of giveBack) each();
    return definition.out.type === 'void'
      ? undefined
      : output.end(folder !== undefined, running.wasCutOff);
  }

  /** With `out = "same"` and inputs of several types, each output takes its own input's extension. */
  private outputName(inputExtension: string, { meta }: Call): string {
    const { out } = this.definition;
    if (out.type !== 'same') return `output.${out.extension}`;
    const own =
      isGenericExtension(inputExtension) &&
      extname(nameFor(meta, 'input', inputExtension)).slice(1);
    return `output.${own && EXTENSION.test(own) ? own : inputExtension}`;
  }

  /** No image or archive is empty, so the program has likely written its result somewhere else. */
  private noteEmpty(call: Call): void {
    const { run, out } = this.definition;
    if (this.wasEmpty || !out.isBinary) return;
    this.wasEmpty = true;
    const hint = 'if it writes a file, name that {output} in the command';
    call.log('warn', `${run[0]} printed nothing, so its ${out.extension} is empty; ${hint}`);
  }

  /** Returns the functions to call once the program's results have been read. */
  private async fillArguments(
    values: CommandArguments,
    substitutions: Substitutions,
    space: ScratchFiles,
    call: Call,
  ): Promise<(() => void)[]> {
    const lent: (() => void)[] = [];
    for (const [name, { file, default: fallback }] of Object.entries(this.definition.args)) {
      const value = values[name] ?? '';
      if (!this.line.uses(name)) continue;
      if (file) {
        const item = typeof value === 'string' ? rawItem(value) : value;
        if (!this.copies.has(name)) this.copies.set(name, new ArgumentCopies());
        const { path, giveBack } = await this.copies
          .get(name)!
          .lend(item, nameFor(item.meta, name, file.extension), space, call);
        substitutions.set(name, trusted(path));
        if (giveBack) lent.push(giveBack);
      } else {
        const isConstant = value === fallback || call.wiring?.constants.includes(name);
        substitutions.set(name, { texts: [value as string], isData: !isConstant });
      }
    }
    return lent;
  }

  /** Copies the input to `path`, and returns it if a word needs its text. */
  private async fillInput(
    input: Input,
    to: Substitutions,
    space: ScratchFiles,
    path: string | undefined,
  ): Promise<Item | undefined> {
    const pieces: Buffer[] = [];
    let size = 0;
    for await (const piece of input) {
      if (path) await space.append(path, piece);
      if (!this.readsValue) continue;
      pieces.push(piece.bytes());
      if ((size += piece.roughSize) > MAX_ARGUMENT_BYTES) throw tooLong();
    }
    if (!this.readsValue) return undefined;
    const value = rawItem(Buffer.concat(pieces));
    const text = textOf(value);
    to.set('value', { texts: [text], isData: true });
    const fields = this.line.fieldsOf('value');
    const fieldOf = fields.length > 0 ? fieldsOf(text) : String;
    for (const field of fields) to.set(`value.${field}`, { texts: [fieldOf(field)], isData: true });
    return value;
  }
}

/** The host has sent an empty stream, for its meta. */
async function* piecesOfFile(path: string, sent: Input, call: Call): AsyncGenerator<Item> {
  yield* sent;
  let count = 0;
  for (const piece of fileItem(path).pieces()) {
    if (count++ > 0) await rest(call);
    yield rawItem(piece);
  }
}

function trusted(path: string): Substitution {
  return { texts: [path], isData: false };
}

async function copyEach(
  items: Input,
  workspace: ScratchFiles,
  extension: string,
): Promise<string[]> {
  const paths: string[] = [];
  let size = 0;
  for await (const item of items) {
    // Names differ even without their folders, for programs such as `zip -j`.
    const path = await workspace.copy(item, nameFor(item.meta, `input-${paths.length}`, extension));
    if ((size += path.length) > MAX_ARGUMENT_BYTES) throw tooLong();
    paths.push(path);
  }
  return paths;
}
