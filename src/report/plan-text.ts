import type { ExecutionPlan } from '../plan/execution.js';
import type { Step } from '../plan/machine.js';
import type {
  Boundary,
  MachinePlan,
  PlannedInput,
  PlannedOutput,
  PlannedStep,
  ScopePlan,
  Unit,
} from '../plan/plan.js';
import { foldAdvice } from './advice.js';
import { iteratedBy } from './plan-walk.js';
import { describeExecution } from './execution-text.js';
import { openArguments, stepNotation } from './step-text.js';
import { indented } from './format.js';

/** What `check` knows beyond the plan. */
interface PlanFacts {
  readonly title: string;
  readonly execution: ExecutionPlan;
  servedBy(step: Step): string;
  /** What the command line gives an input, if anything. */
  valueOf(input: PlannedInput): string | undefined;
  destinationOf(output: PlannedOutput): string;
  isGiven(step: Step, option: string): boolean;
}

const BOUNDARIES: Readonly<Record<Boundary, string>> = {
  'no output': 'it has no output',
  'output of the machine': 'it gives an output of the machine',
  'several readers': 'several steps read its output',
  'not the main output': 'what is read is not its main output',
  'read in another scope': 'its output is read across the edge of a map',
  'optional output': 'its output may be absent',
  policy: 'it or its reader has a policy',
  after: 'a step starts after it, or its reader after another',
  stored: "its result, or its reader's, is stored for --resume",
  observed: 'its values are looked at',
  'reader is dealt items': 'its reader has each item dealt to a certain worker',
  'reader has other inputs': 'its reader waits for other nodes too',
  gathered: 'its output is gathered with others',
  'reader needs the whole': 'its reader needs the whole value',
  'key farm': 'its workers keep state for their keys',
  'batched apart': 'it streams, and its reader takes batches of its own',
  'opens files': 'it or its reader opens files',
  'must succeed first': 'its reader waits for it to succeed',
  'shared pool': 'its reader shares a bounded pool with it',
  'built-in reader': 'its reader is built in',
};

/** A plan in the user's own names, as unescaped lines. */
export function describePlan(plan: MachinePlan, facts: PlanFacts): string[] {
  const typeOf = (node: string): string => plan.machine.nodes.get(node)!.type.toString();

  function describeScope({ units }: ScopePlan): string[] {
    return units.flatMap(describeUnit);
  }

  function describeUnit(unit: Unit): string[] {
    switch (unit.kind) {
      case 'chain': {
        const end = `ends because ${BOUNDARIES[unit.boundary]}`;
        const steps = unit.steps.flatMap((each, at) =>
          describeStep(each, facts.servedBy(each.step), unit.steps[at - 1]?.step),
        );
        return ['chain', ...indented([...steps, end])];
      }
      case 'forward':
        return describeStep(unit, 'capdag itself');
      case 'map': {
        const live = unit.sources.flat().some((read) => read.live) ? ', as it comes' : '';
        const head = `map over each item of ${iteratedBy(unit).join(' with ')}${live}`;
        return [head, ...indented(describeScope(unit.body))];
      }
      default:
        return [];
    }
  }

  function describeStep(planned: PlannedStep, server: string, before?: Step): string[] {
    const { step } = planned;
    const open = openArguments(step)
      .filter(({ name }) => !facts.isGiven(step, name))
      .map(({ name, required, defaultText }) =>
        required && defaultText === undefined ? `${name} (required)` : name,
      );
    return [
      stepNotation(step),
      ...indented([
        ...step.targets.map(
          ({ node, output }) =>
            `${node}: ${output.isSequence ? 'a sequence of ' : ''}${typeOf(node)}`,
        ),
        ...(open.length > 0 ? [`open to --arg: ${open.join(', ')}`] : []),
        `served by ${server}`,
        ...describeExecution(planned, facts.execution.steps.get(step), before),
      ]),
    ];
  }

  const inputs = plan.inputs.map((input) => {
    const value = facts.valueOf(input);
    return `${input.name}: ${input.sequence ? 'a sequence of ' : ''}${input.type.toString()}${value ? `, from ${value}` : ''}`;
  });
  const outputs = plan.outputs.map((output) => {
    const what = `${output.isSequence ? 'a sequence of ' : ''}${output.type.toString()}`;
    return `${output.name}: ${what}${output.perFile ? ' for each file' : ''}, to ${facts.destinationOf(output)}`;
  });
  const section = (name: string, lines: string[]): string[] => [
    name,
    ...indented(lines.length > 0 ? lines : ['none']),
  ];
  return [
    facts.title,
    ...indented([
      ...section('inputs', inputs),
      ...section('steps', describeScope(plan.root)),
      ...section('outputs', outputs),
    ]),
    ...foldAdvice(plan),
  ];
}
