import { Item } from '../stream/item.js';
import type { Pack } from '../stream/pack.js';
import type { ChainRun, ChainRuns, SharedInputs } from './runtime.js';
import type { StepInputs } from './step-inputs.js';

/** Runs of a batch with the inputs of a chain's steps, which are the same if one is tried again. */
export class RunsWithInputs implements ChainRuns {
  constructor(
    readonly indices: readonly number[],
    private readonly inputs: readonly [StepInputs, ...StepInputs[]],
    /** The main inputs of just these runs, if they have never been opened. */
    private readonly packed?: Pack,
    private readonly made: { runs: ChainRun[]; args?: ChainRun['args'] } = { runs: [] },
  ) {}

  get(index: number): ChainRun {
    const [head] = this.inputs;
    return (this.made.runs[index] ??= {
      index,
      args: this.argsOf(index),
      main: head.mainOf(index),
    });
  }

  together(): SharedInputs | undefined {
    const { indices } = this;
    const [head] = this.inputs;
    if (!head.uniform && indices.length > 1) return undefined;
    if (this.packed) return { mains: this.packed, args: this.argsOf(indices[0]!) };
    const mains = indices.map((index) => this.get(index).main);
    if (!mains.every((main) => main instanceof Item)) return undefined;
    return { mains, args: this.get(indices[0]!).args };
  }

  only(indices: readonly number[]): ChainRuns {
    return new RunsWithInputs(indices, this.inputs, undefined, this.made);
  }

  private argsOf(index: number): ChainRun['args'] {
    const { inputs, made } = this;
    if (made.args === undefined || !inputs[0].uniform) made.args = othersOf(inputs, index);
    return made.args;
  }
}

function othersOf(inputs: readonly StepInputs[], run: number): ChainRun['args'] {
  return inputs.map((each) => each.othersOf(run));
}
