import { type ReactNode, useState } from 'react';

import { flowWords, launchFlow } from '../../api/launch.js';
import { call } from '../common/client.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { type Values, ValuesField, type Variables, VariablesField } from './fields.js';
import { StartForm } from './start-form.js';

/** A flow has its sources and sinks in its code, so it is given only its own arguments. */
export function FlowForm({ onStart }: { onStart: (id: string) => void }): ReactNode {
  const { path } = useEditedMachine();
  const [given, setGiven] = useState<Values>({ kind: 'text', values: [''] });
  const [variables, setVariables] = useState<Variables>([]);
  const launch = {
    flow: path,
    args: given.values.filter(Boolean),
    variables: Object.fromEntries(variables),
  };
  return (
    <StartForm
      words={flowWords(launch)}
      variables={variables}
      launch={() => call(launchFlow, launch)}
      onStart={onStart}
    >
      <ValuesField
        name="Arguments"
        note="one in each field"
        kinds={['text']}
        isRequired={false}
        mayRepeat
        given={given}
        onChange={setGiven}
      />
      <VariablesField variables={variables} onChange={setVariables} />
    </StartForm>
  );
}
