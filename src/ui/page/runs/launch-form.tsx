import { type ReactNode, useState } from 'react';

import type { PlanJson } from '../../../plan/json.js';
import {
  type Launch,
  launchRun,
  launchWords,
  type BooleanFlag,
  BOOLEAN_FLAGS,
} from '../../api/launch.js';
import { call } from '../common/client.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { PathInput, Switches, ValuesField, type Variables, VariablesField } from './fields.js';
import { fieldsOf, type Given, NeededArguments, MoreOptions, valuesOf } from './plan-fields.js';
import { StartForm } from './start-form.js';
import { useEntries } from './use-entries.js';

/** What a tab remembers of the form. The values of variables are never in it. */
interface Entries {
  readonly given: Given;
  readonly selector: string;
  readonly from: string;
  readonly output: string;
  readonly switches: readonly BooleanFlag[];
  readonly variables: readonly string[];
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
  const { path } = useEditedMachine();
  const { entries, change, suggested } = useEntries('launch', BLANK);
  const [variables, setVariables] = useState<Variables>(
    entries.variables.map((name) => [name, '']),
  );
  const { inputs, args } = fieldsOf(plan, entries.given, suggested, (given) => change({ given }));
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

  return (
    <StartForm
      words={launchWords(launch)}
      variables={variables}
      launch={() => call(launchRun, launch)}
      onStart={onStart}
    >
      {inputs.map((field) => (
        <ValuesField
          key={field.name}
          {...field}
          kinds={['path', 'text', 'empty', 'live']}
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
      <NeededArguments args={args} />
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
        offered={BOOLEAN_FLAGS}
        chosen={entries.switches}
        onChange={(switches) => change({ switches })}
      />
      <MoreOptions args={args} othersSet={Number(entries.from !== '')}>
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
      </MoreOptions>
      <VariablesField
        variables={variables}
        onChange={(all) => {
          setVariables(all);
          change({ variables: all.map(([name]) => name) });
        }}
      />
    </StartForm>
  );
}
