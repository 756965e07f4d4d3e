import { opensFiles } from '../../caps/cap.js';
import { usage } from '../../events/failure.js';
import { code } from '../../notation/refuse.js';
import type { MachinePlan } from '../../plan/plan.js';
import {
  type BoundInput,
  type InputFile,
  isWatched,
  onlyFile,
  withoutRows,
} from '../inputs/input.js';
import { statIfExists } from '../paths.js';
import { layoutOf } from './file-layout.js';
import { ResultNaming } from './naming.js';

/** For `--skip-existing`: tells which inputs have all their results already. */
export class UpToDate {
  /** The paths that have been left out. */
  readonly skipped: string[] = [];
  /** The inputs whose files are left out together, since they are zipped. The first names the results. */
  private readonly names: readonly string[];

  /** Throws unless every result can be told from the name of one input file. */
  constructor(
    plan: MachinePlan,
    private readonly inputs: readonly BoundInput[],
    private readonly naming: ResultNaming,
  ) {
    if (plan.machine.steps.some(({ after }) => after.length > 0))
      throw usage(
        '--skip-existing leaves files out, and a step with `after` needs them all to pass',
        USE_RESUME,
      );
    if (plan.machine.steps.some(({ cap }) => opensFiles(cap)))
      throw usage(
        '--skip-existing cannot know beforehand which files `open` will read',
        USE_RESUME,
      );
    const main = plan.outputs.map((output) => naming.inputNaming(output)).find(Boolean);
    const isOneRow = inputs.length > 0 && inputs.every(onlyFile);
    for (const output of plan.outputs) {
      const own = naming.inputNaming(output);
      const isKnown = isOneRow
        ? own !== undefined || naming.isFixed(output)
        : own !== undefined && own === main;
      if (isKnown && layoutOf(output) !== 'items' && !output.naming?.splitsBy) continue;
      const why =
        layoutOf(output) === 'items'
          ? 'has a file for each item, and some could be missing'
          : output.naming?.splitsBy
            ? 'is made from the lines of all files together'
            : 'is not named after one input file';
      throw usage(
        `--skip-existing cannot tell whether ${code(output.name)} is up to date: it ${why}`,
        USE_RESUME,
      );
    }
    const zipped = plan.zippedFiles.find((set) => set.includes(main!)) ?? [];
    this.names = isOneRow ? [] : [...new Set([main!, ...zipped])];
    const isListed = ({ name, parts }: BoundInput): boolean =>
      zipped.includes(name) && parts.some((part) => 'source' in part);
    if (inputs.some(isListed))
      throw usage('--skip-existing cannot pair files that come through a pipe', USE_RESUME);
  }

  /** Whether the inputs are single files, and no result is older than any of them. */
  get isWholeRun(): boolean {
    const paths = (): string[] => Array.from(this.naming.knownPaths(), ([, path]) => path);
    return (
      this.names.length === 0 &&
      this.skips(
        paths(),
        this.inputs.map((input) => onlyFile(input)!),
      )
    );
  }

  /** The inputs, less the files that are known now and are up to date. */
  remaining(): readonly BoundInput[] {
    // Watched files are looked at when they are taken.
    if (this.inputs.some(isWatched)) return this.inputs;
    return withoutRows(this.inputs, this.names, (files) =>
      this.has(this.names[0]!, files[0]!, files),
    );
  }

  /** Whether a file's results exist, and are not older than it or its partners. */
  has(input: string, file: InputFile, all: readonly InputFile[] = [file]): boolean {
    const paths = this.naming.pathsOf(input, file).map(([, path]) => path);
    return paths.length > 0 && this.skips(paths, all);
  }

  private skips(results: readonly string[], files: readonly InputFile[]): boolean {
    const inputs = files.map(({ path }) => statIfExists(path));
    const isCurrent = (path: string): boolean => {
      const result = statIfExists(path);
      return (
        result?.isFile() === true &&
        inputs.every(
          (input) => input?.isFile() && input.ino !== result.ino && input.mtimeMs <= result.mtimeMs,
        )
      );
    };
    if (!results.every(isCurrent)) return false;
    this.skipped.push(...files.map(({ path }) => path));
    return true;
  }
}

const USE_RESUME = 'use --resume, which reuses each finished step and writes every result';
