import { MediaUrn } from '../../caps/media-urn.js';
import { nameOfType } from '../../caps/shorthand.js';
import type { PlanJson } from '../../plan/json.js';
import { clipped } from '../data-text.js';
import { machineSetupOf } from '../project.js';
import { messagesOf, recordsOf } from '../run-messages.js';
import { defineTool, text } from './define.js';

export const MAX_MESSAGES = 4000;

interface MachineRecord {
  readonly type: string;
  readonly plan: PlanJson;
  readonly not_loaded: readonly string[];
  readonly unseen: readonly string[];
}

export const check = defineTool({
  name: 'check',
  description:
    "Checks a machine and capdag.toml, and runs nothing. Gives every error with its line and a hint, or else the inputs, the type of each step's result, and the outputs. It does not load modules, so their functions are checked only by try_sample.",
  isReadOnly: true,
  input: { machine: text('The path of a .machine file.') },
  async run({ machine }, workspace, signal) {
    const { words } = await machineSetupOf(workspace.folder, machine);
    const result = await workspace.withChild(signal, (child) =>
      child.capdag(['check', ...words, '--no-load', '--offline', '--json']),
    );
    if (result.exit !== 0) {
      const messages = workspace.withRelativePaths(messagesOf(result));
      return { text: clipped(messages, MAX_MESSAGES), isError: true };
    }
    const records = recordsOf<MachineRecord>(result);
    const { plan, unseen, not_loaded: skipped } = records.find(({ type }) => type === 'machine')!;
    const unchecked = `Not checked, since ${skipped.join(', ')} was not loaded: ${unseen.join(', ')}`;
    const lines = ['No errors.', ...describe(plan), ...(unseen.length > 0 ? [unchecked] : [])];
    return clipped(lines.join('\n'), MAX_MESSAGES);
  },
});

function describe({ inputs, outputs, nodes, steps, maps }: PlanJson): string[] {
  const typed = (name: string, isSequence?: boolean): string => {
    const { type, sequence, step } = nodes.find((node) => node.name === name)!;
    if (step !== null && steps[step]!.cap === null) return name;
    const shown = nameOfType(MediaUrn.parse(type).without('output'));
    return `${name} (${(isSequence ?? sequence) ? 'sequence of ' : ''}${shown})`;
  };
  return [
    `Inputs: ${inputs.map(({ node }) => typed(node)).join(', ') || 'none'}`,
    ...steps.map(({ alias, map }, index) => {
      const made = nodes.filter(({ step }) => step === index).map(({ name }) => typed(name));
      const each = map === null ? '' : `, for each item of ${maps[map]!.over.join(' and ')}`;
      return `  ${alias} -> ${made.join(', ') || '()'}${each}`;
    }),
    `Outputs: ${outputs.map(({ node, sequence }) => typed(node, sequence)).join(', ') || 'none'}`,
  ];
}
