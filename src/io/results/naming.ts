import { join } from 'node:path';

import { suitsLines } from '../../caps/shorthand.js';
import { Failure, usage } from '../../events/failure.js';
import type { ResultOrigin } from '../../execute/terminal-output.js';
import { code } from '../../notation/refuse.js';
import type { MachinePlan, PlannedOutput } from '../../plan/plan.js';
import { Item, type Source } from '../../values/item.js';
import {
  type BoundInput,
  filesOf,
  type InputFile,
  type InputPart,
  isWatched,
  onlyFile,
} from '../inputs/input.js';
import { realPath } from '../paths.js';
import { isAppendable, layoutOf, resultName } from './file-layout.js';
import { NameTemplate } from './name-template.js';
import { bareStem, Stems } from './stems.js';

const TELL_APART =
  'add to --name what tells them apart, such as {dir}, {name}, {output} or {index}';

/** Where in the result folder each result goes. It looks at no result and writes nothing. */
export class ResultNaming {
  /** For each input whose files have results of their own, under the default names. */
  private readonly stems = new Map<string, Stems>();

  constructor(
    private readonly plan: MachinePlan,
    private inputs: readonly BoundInput[],
    readonly folder: string,
    private readonly machineStem: string,
    readonly templates: ReadonlyMap<string, NameTemplate>,
    private readonly appends = false,
  ) {
    for (const { name, parts } of inputs) {
      if (!plan.outputs.some(({ perFile, input, naming }) => perFile && !naming && input === name))
        continue;
      this.stems.set(name, new Stems([...filesOf(parts)], isWatched({ parts })));
    }
    for (const output of plan.outputs) {
      if (!output.naming || output.naming.perItem || layoutOf(output) !== 'items') continue;
      const message = `the name ${templates.get(output.name)!.text} is the same for all items of ${code(output.name)}, which cannot share a file`;
      throw usage(message, 'add {index}, or {file} for the files of a command');
    }
  }

  /** Forgets the other files. These keep the names that they have among all. */
  narrowTo(inputs: readonly BoundInput[]): void {
    this.inputs = inputs;
  }

  /** Adds a file that a list names during the run. */
  add(input: string, file: InputFile): void {
    this.stems.get(input)?.add(file);
  }

  forget(input: string, path: string): void {
    this.stems.get(input)?.forget(path);
  }

  isAppended(output: PlannedOutput): boolean {
    return this.appends && isAppendable(output);
  }

  sourceOf(input: string, file: InputFile): Source {
    const { path, name } = file;
    return { path, name, stem: this.stems.get(input)?.of(file) ?? bareStem(name) };
  }

  /** The path of a delivery, or of its `item` with this index. */
  pathOf(
    output: PlannedOutput,
    origin: Partial<ResultOrigin> = {},
    index?: number,
    item?: Item,
  ): string {
    const template = this.templates.get(output.name);
    if (template === undefined) {
      const stem = (output.perFile ? origin.file?.stem : undefined) ?? this.stemOf(output);
      return join(this.folder, resultName(stem, output, index));
    }
    const nodes = item ? new Map([...(origin.nodes ?? []), [output.name, item]]) : origin.nodes;
    const source = (output.isSequence ? item?.source : undefined) ?? origin.source;
    return join(
      this.folder,
      template.pathOf({ output, source, nodes, index: index ?? origin.index }),
    );
  }

  /** An output's paths, as `check` shows them. */
  patternOf(output: PlannedOutput): string {
    const template = this.templates.get(output.name);
    return join(
      this.folder,
      template?.text ?? resultName(output.perFile ? 'STEM' : this.stemOf(output), output, 'INDEX'),
    );
  }

  /** The input for each file of which the output has a path that is known beforehand. */
  inputNaming(output: PlannedOutput): string | undefined {
    return output.naming ? output.naming.sourceInput : output.perFile ? output.input : undefined;
  }

  /** The result paths for one input file. For numbered files, only the first. */
  pathsOf(input: string, file: InputFile): [PlannedOutput, string][] {
    const outputs = this.plan.outputs.filter((output) => this.inputNaming(output) === input);
    const source = this.sourceOf(input, file);
    return outputs.map((output) => [output, this.pathOf(output, { file: source, source })]);
  }

  /** The paths of an output that are known before the run. */
  knownPathsOf(output: PlannedOutput): string[] {
    return [...this.knownPaths()].flatMap(([each, path]) => (each === output ? [path] : []));
  }

  /** Every result path that is known before the run, and its file. For numbered files, only the first. */
  *knownPaths(): Generator<[PlannedOutput, string, InputFile?]> {
    for (const output of this.plan.outputs) {
      if (this.isFixed(output)) yield [output, this.pathOf(output)];
    }
    for (const { name, parts } of this.inputs) {
      if (!this.plan.outputs.some((output) => this.inputNaming(output) === name)) continue;
      for (const file of filesOf(parts)) {
        for (const [output, path] of this.pathsOf(name, file)) yield [output, path, file];
      }
    }
  }

  /** Whether the output has one path, whatever the inputs hold. */
  isFixed(output: PlannedOutput): boolean {
    const parts = this.templates.get(output.name)?.parts;
    if (parts === undefined) return !output.perFile;
    return !(parts.hasSource || parts.hasIndex || parts.hasFile || parts.nodes.length > 0);
  }

  /** Refuses templates that give two results one name. */
  refuseClashes(): void {
    if (this.templates.size === 0) return;
    const owners = new Map<string, string>();
    for (const [output, path, file] of this.knownPaths()) {
      if (this.isAppended(output)) continue;
      const { name } = output;
      const owner =
        file && this.plan.outputs.length > 1 ? `${name} of ${file.path}` : (file?.path ?? name);
      const other = owners.get(path);
      owners.set(path, owner);
      if (other === undefined) continue;
      throw this.clash(other, owner, path);
    }
  }

  clash(one: string, other: string, path: string): Failure {
    const message = `the results for ${one} and ${other} would both be named ${path}`;
    return new Failure({ kind: 'ResultNameClash', message, hint: this.clashHint });
  }

  /** What to do about two results of one name, if templates give names. */
  get clashHint(): string | undefined {
    if (this.templates.size === 0) return undefined;
    const couldAppend = (output: PlannedOutput): boolean =>
      output.naming !== undefined &&
      output.naming.fileNode === undefined &&
      (isAppendable(output) || suitsLines(output.type));
    return !this.appends && this.plan.outputs.some(couldAppend)
      ? `${TELL_APART}; or pass --append to make them the lines of one file`
      : TELL_APART;
  }

  /** Refuses results that the same command would read as inputs next time. */
  refuseFeedback(): void {
    const listings = this.inputs
      .flatMap(({ parts }) => parts)
      .flatMap((part): readonly InputPart[] => (part.kind === 'watched' ? part.listings : [part]))
      .filter((part) => part.kind === 'files');
    if (!listings.some(({ covers }) => covers)) return;
    const real = realPath(this.folder);
    const prefix = join(this.folder, '_').length - 1;
    // A watched folder may have no file yet to name a result after.
    const patterns = this.inputs.some(isWatched)
      ? this.plan.outputs.map((output) => this.patternOf(output))
      : [];
    for (const path of [...Array.from(this.knownPaths(), ([, known]) => known), ...patterns]) {
      if (!listings.some(({ covers }) => covers?.(join(real, path.slice(prefix))))) continue;
      const message = `the same command would read the result ${path} as an input next time`;
      throw usage(message, 'give the results a folder of their own, as with -o out');
    }
  }

  private stemOf(output: PlannedOutput): string {
    const input = this.inputs.find(({ name }) => name === output.input);
    const file = input && onlyFile(input);
    return file ? bareStem(file.name) : this.machineStem;
  }
}
