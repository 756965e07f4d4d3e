import { useMutation } from '@tanstack/react-query';
import { Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';

import type { ArgumentJson, PlanJson } from '../../../plan/json.js';
import {
  commandLine,
  type Launch,
  launchRun,
  type LaunchValue,
  launchWords,
  type Switch,
  SWITCHES,
} from '../../api/launch.js';
import { shortType } from '../canvas/drawing.js';
import { call } from '../common/client.js';
import { ErrorNotice } from '../common/messages.js';
import { useSession } from '../common/session.js';
import { useOpenMachine } from '../editor/open-machine.js';
import { CommandBox } from './controls.js';
import {
  PathInput,
  Switches,
  type Values,
  ValuesField,
  type Variables,
  VariablesField,
} from './fields.js';

/** What a tab remembers of the form. The values of variables are never in it. */
interface Entries {
  /** By `input NAME` or `argument STEP.OPTION`. */
  readonly given: Readonly<Record<string, Values>>;
  readonly selector: string;
  readonly from: string;
  readonly output: string;
  readonly switches: readonly Switch[];
  readonly variables: readonly string[];
}

interface Field {
  readonly name: string;
  readonly given: Values;
  readonly onChange: (given: Values) => void;
}

const BLANK: Entries = {
  given: {},
  selector: '',
  from: '',
  output: 'out',
  switches: [],
  variables: [],
};

export function LaunchForm(props: { plan: PlanJson; onStart: (id: string) => void }): ReactNode {
  const { plan, onStart } = props;
  const { path, save } = useOpenMachine();
  const key = `capdag.launch.1 ${useSession().folder}/${path}`;
  const [entries, setEntries] = useState(
    () => JSON.parse(sessionStorage.getItem(key) ?? JSON.stringify(BLANK)) as Entries,
  );
  const [variables, setVariables] = useState<Variables>(
    entries.variables.map((name) => [name, '']),
  );
  const change = (part: Partial<Entries>): void => {
    setEntries({ ...entries, ...part });
    sessionStorage.setItem(key, JSON.stringify({ ...entries, ...part }));
  };
  const fieldOf = (role: 'input' | 'argument', name: string): Field => {
    const blank: Values = { kind: role === 'input' ? 'path' : 'text', values: [''] };
    const onChange = (given: Values): void =>
      change({ given: { ...entries.given, [`${role} ${name}`]: given } });
    return { name, given: entries.given[`${role} ${name}`] ?? blank, onChange };
  };

  const inputs = plan.inputs.map(({ node }) => fieldOf('input', node));
  const args = openArguments(plan).map(([name, arg]) => ({ ...fieldOf('argument', name), arg }));
  const hasLive = inputs.some(({ given }) => given.kind === 'live');
  const launch: Launch = {
    machine: path,
    inputs: inputs.flatMap(valuesOf),
    selector: (hasLive && entries.selector.trim()) || undefined,
    from: entries.from.trim() || undefined,
    args: args.flatMap(valuesOf) as Launch['args'],
    output: entries.output,
    switches: [...entries.switches],
    variables: Object.fromEntries(variables),
  };
  const start = useMutation({
    mutationFn: async (wanted: Launch) => {
      await save();
      return call(launchRun, wanted);
    },
    onSuccess: ({ id }) => onStart(id),
  });

  const argumentField = ({ arg, ...field }: (typeof args)[number]): ReactNode => (
    <ValuesField
      key={field.name}
      {...field}
      note={shortType(arg)}
      kinds={['text', 'path']}
      isRequired={isNeeded(arg)}
      mayRepeat={arg.sequence}
      placeholder={arg.default ?? undefined}
    />
  );
  const optional = args.filter(({ arg }) => !isNeeded(arg));
  const setCount =
    optional.filter((field) => valuesOf(field).length > 0).length + Number(entries.from !== '');
  return (
    <form
      className="launch-form"
      aria-label="Start a run"
      onSubmit={(event) => (event.preventDefault(), start.mutate(launch))}
    >
      <div className="stack">
        {inputs.map((field) => (
          <ValuesField
            key={field.name}
            {...field}
            note={`input · ${shortType(plan.nodes.find(({ name }) => name === field.name)!)}`}
            kinds={['path', 'text', 'live']}
            isRequired
            mayRepeat
          />
        ))}
        {hasLive && (
          <label className="field">
            <span>Settings of the live source</span>
            <input
              placeholder='{"stop": {"max_items": 100}}'
              value={entries.selector}
              onChange={({ target }) => change({ selector: target.value })}
            />
          </label>
        )}
        {args.filter(({ arg }) => isNeeded(arg)).map(argumentField)}
        <label className="field">
          <span>Folder for the results</span>
          <PathInput
            foldersOnly
            required
            value={entries.output}
            onChange={({ target }) => change({ output: target.value })}
          />
        </label>
        <Switches
          offered={SWITCHES}
          chosen={entries.switches}
          onChange={(switches) => change({ switches })}
        />
        <details>
          <summary>More options{setCount > 0 && ` (${setCount} set)`}</summary>
          <div className="stack">
            {optional.map(argumentField)}
            {inputs.length > 0 && (
              <label className="field">
                <span>
                  Type of the input <small>--from</small>
                </span>
                <input
                  placeholder="By each file's extension"
                  value={entries.from}
                  onChange={({ target }) => change({ from: target.value })}
                />
              </label>
            )}
          </div>
        </details>
        <VariablesField
          variables={variables}
          onChange={(all) => {
            setVariables(all);
            change({ variables: all.map(([name]) => name) });
          }}
        />
      </div>
      <footer>
        <ErrorNotice error={start.error} />
        <div className="row">
          <button className="primary" disabled={start.isPending}>
            <Play /> Start run
          </button>
          <CommandBox
            line={commandLine(
              ['run', ...launchWords(launch)],
              entries.variables.filter((name) => /^[A-Za-z_]\w*$/.test(name)),
            )}
          />
        </div>
      </footer>
    </form>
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

function valuesOf({ name, given }: Field): LaunchValue[] {
  return given.values.filter(Boolean).map((value) => ({ name, kind: given.kind, value }));
}
