import { Failure } from '../../events/failure.js';
import { diffLines } from '../../report/diff.js';
import type { Model, Reply, ReplyOptions, ModelInput } from '../models/model.js';
import type { ToolResult } from '../tools/tool.js';
import type { BuildEvent } from './events.js';
import type { Recording } from './recording.js';

/** Plays the model's and the user's parts of a recording. It never gives consent. */
export class Replay implements Model {
  private played = 0;
  private replies = 0;
  private expected: (ToolResult | undefined)[] = [];

  constructor(private readonly steps: Recording['steps']) {}

  reply(_turn: ModelInput, { onText }: ReplyOptions): Promise<Reply> {
    const step = this.steps[this.played++];
    if (step?.type !== 'reply') {
      const problem = `no test passes after reply ${this.replies}, and the recording has no more to say`;
      return Promise.reject(differs(problem));
    }
    this.replies++;
    this.expected = step.calls.map(({ result }) => result);
    const { text, ending } = step;
    if (text !== '') onText(text);
    const calls = step.calls.map((call, at) => ({
      id: `${this.replies}.${at + 1}`,
      name: call.name,
      arguments: call.arguments,
    }));
    return Promise.resolve({ text, ending, calls, tokens: { input: 0, output: 0 } });
  }

  /** What the user asked for once a test had passed. */
  nextChange(): string | undefined {
    const step = this.steps[this.played++];
    if (step?.type !== 'reply') return step?.text;
    throw differs(`a test passes after reply ${this.replies}, where none did in the recording`);
  }

  /** Throws at the first result that is not the recorded one, so that nothing more runs. */
  compare(event: BuildEvent): void {
    if (event.type !== 'result') return;
    const [then, now] = [this.expected.shift(), event.result];
    const call = `${event.call.name} in reply ${this.replies}`;
    if (then === undefined) throw differs(`the recorded build ended during ${call}`);
    if (then.text === now.text && then.isError === now.isError) return;
    const bytesOf = ({ text, isError }: ToolResult): Buffer =>
      Buffer.from(`${isError ? '(failed)\n' : ''}${text}\n`);
    const lines = diffLines(
      { name: 'recorded', bytes: bytesOf(then) },
      { name: 'now', bytes: bytesOf(now) },
    );
    throw differs(`${call} gave another result`, lines);
  }
}

function differs(problem: string, context: readonly string[] = []): Failure {
  return new Failure({
    kind: 'ReplayDiffers',
    message: `the replay differs: ${problem}`,
    context,
    hint: 'it needs the same samples, the same files in -o, and the same answers, such as --yes',
  });
}
