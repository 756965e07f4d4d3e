import { join } from 'node:path';

import { usage } from '../../events/failure.js';
import type { MachinePlan, PlannedOutput } from '../../plan/plan.js';
import type { Source } from '../../values/item.js';
import { type BoundInput, filesOf, type InputFile, onlyFile } from '../inputs/input.js';
import { realPath } from '../paths.js';
import { resultName } from './file-layout.js';
import { bareStem, Stems } from './stems.js';

/** Where in the result folder each result goes. It looks at no result and writes nothing. */
export class ResultNaming {
  /** For each input whose files have results of their own. */
  private readonly stems = new Map<string, Stems>();

  constructor(
    private readonly plan: MachinePlan,
    private readonly inputs: readonly BoundInput[],
    readonly folder: string,
    private readonly machineStem: string,
  ) {
    for (const { name, parts } of inputs) {
      if (!plan.outputs.some(({ perFile, input }) => perFile && input === name)) continue;
      this.stems.set(name, new Stems([...filesOf(parts)]));
    }
  }

  /** Adds a file that a list names during the run. */
  add(input: string, file: InputFile): void {
    this.stems.get(input)?.add(file);
  }

  sourceOf(input: string, file: InputFile): Source {
    return { path: file.path, stem: this.stems.get(input)?.of(file) ?? bareStem(file.name) };
  }

  pathOf(output: PlannedOutput, stem = this.stemOf(output), index?: number | string): string {
    return join(this.folder, resultName(stem, output, index));
  }

  /** The result paths for one input file. For numbered files, only the first. */
  pathsOf(input: string, file: InputFile): [PlannedOutput, string][] {
    const outputs = this.plan.outputs.filter((output) => output.perFile && output.input === input);
    return outputs.map((output) => [output, this.pathOf(output, this.sourceOf(input, file).stem)]);
  }

  /** Every result path that is known before the run. For numbered files, only the first. */
  *knownPaths(): Generator<[PlannedOutput, string]> {
    for (const output of this.plan.outputs) {
      const stems = output.perFile
        ? (this.stems.get(output.input ?? '')?.all() ?? [])
        : [undefined];
      for (const stem of stems) yield [output, this.pathOf(output, stem)];
    }
  }

  /** Refuses results that the same command would read as inputs next time. */
  refuseFeedback(): void {
    const listings = this.inputs
      .flatMap(({ parts }) => parts)
      .filter((part) => part.kind === 'files');
    if (!listings.some(({ covers }) => covers)) return;
    const real = realPath(this.folder);
    const prefix = join(this.folder, '_').length - 1;
    for (const [, path] of this.knownPaths()) {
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
