import type { ReactNode } from 'react';

import type { ArgumentJson, PlanJson } from '../../../plan/json.js';
import type { LaunchValue } from '../../api/launch.js';
import { shortType } from '../canvas/drawing.js';
import { type Values, ValuesField } from './fields.js';

/** By `input NAME` or `argument STEP.OPTION`. */
export type Given = Readonly<Record<string, Values>>;

interface Field {
  readonly name: string;
  readonly note: string;
  readonly given: Values;
  readonly onChange: (given: Values) => void;
}

interface ArgumentField extends Field {
  readonly arg: ArgumentJson;
}

/** A form's fields for a machine's inputs and open arguments. */
export function fieldsOf(
  plan: PlanJson,
  all: Given,
  suggested: Given,
  setAll: (all: Given) => void,
): { inputs: Field[]; args: ArgumentField[] } {
  const fieldOf = (role: 'input' | 'argument', name: string, note: string): Field => {
    const blank: Values = { kind: role === 'input' ? 'path' : 'text', values: [''] };
    const key = `${role} ${name}`;
    const onChange = (given: Values): void => setAll({ ...all, [key]: given });
    return { name, note, given: all[key] ?? suggested[key] ?? blank, onChange };
  };
  const typeOf = (node: string): string => shortType(plan.nodes.find(({ name }) => name === node)!);
  return {
    inputs: plan.inputs.map(({ node }) => fieldOf('input', node, `input · ${typeOf(node)}`)),
    args: openArguments(plan).map(([name, arg]) => ({
      ...fieldOf('argument', name, shortType(arg)),
      arg,
    })),
  };
}

export function NeededArguments({ args }: { args: readonly ArgumentField[] }): ReactNode {
  return args.filter(({ arg }) => isNeeded(arg)).map(argumentField);
}

interface MoreOptionsProps {
  readonly args: readonly ArgumentField[];
  /** Further fields, and how many of them are set. */
  readonly children?: ReactNode;
  readonly othersSet?: number;
}

/** The optional arguments, folded away. */
export function MoreOptions({ args, children, othersSet = 0 }: MoreOptionsProps): ReactNode {
  const optional = args.filter(({ arg }) => !isNeeded(arg));
  const setCount = optional.filter((field) => valuesOf(field).length > 0).length + othersSet;
  if (optional.length === 0 && !children) return null;
  return (
    <details>
      <summary>More options{setCount > 0 && ` (${setCount} set)`}</summary>
      <div className="stack">
        {optional.map(argumentField)}
        {children}
      </div>
    </details>
  );
}

function argumentField({ arg, ...field }: ArgumentField): ReactNode {
  return (
    <ValuesField
      key={field.name}
      {...field}
      kinds={['text', 'empty', 'path']}
      isRequired={isNeeded(arg)}
      mayRepeat={arg.sequence}
      placeholder={arg.default ?? undefined}
    />
  );
}

/** The arguments that the machine does not bind, as `STEP.OPTION`. */
function openArguments({ steps, edges }: PlanJson): [string, ArgumentJson][] {
  const wired = new Set(edges.map(({ to, argument }) => `${to} ${argument}`));
  const open = steps.flatMap((step, index) =>
    step.arguments
      .filter(({ name, constants }) => constants.length === 0 && !wired.has(`${index} ${name}`))
      .map((arg): [string, ArgumentJson] => [`${step.name}.${arg.name}`, arg]),
  );
  // Two steps with no target may share a name.
  return [...new Map(open)];
}

function isNeeded({ required, default: text }: ArgumentJson): boolean {
  return required && text === null;
}

/** A field that is left blank gives no value. */
export function valuesOf({ name, given: { kind, values } }: Field): LaunchValue[] {
  if (kind === 'empty') return [{ name, kind: 'text', value: '' }];
  return values.filter(Boolean).map((value) => ({ name, kind, value }));
}
