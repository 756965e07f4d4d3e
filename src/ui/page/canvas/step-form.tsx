import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';

import { ERROR_OUTPUT } from '../../../plan/builtins.js';
import { ErrorNotice } from '../common/messages.js';
import { ArgumentField } from './argument-field.js';
import { fullType, type Port, shortType } from './drawing.js';
import { useEditing } from './editing.js';
import type { MachineStep } from './machine-drawing.js';
import { TextField } from './text-field.js';

/** A step's arguments and outputs, as its cap declares them. */
export function StepForm({ drawn }: { drawn: MachineStep }): ReactNode {
  const { caps, apply } = useEditing();
  const { step, problems, outputs } = drawn;
  const notices = problems.map((problem, index) => <ErrorNotice key={index} error={problem} />);
  if (drawn.isBroken) return [notices, <p key="help">Correct this step in the text.</p>];

  const cap = caps.get(step.alias);
  const offered = [...(cap?.outputs ?? []), { ...ERROR_OUTPUT, main: false }].filter(
    ({ name }, index, all) =>
      step.cap !== null &&
      all.findIndex((each) => each.name === name) === index &&
      !outputs.some(({ output }) => output === name),
  );
  return (
    <>
      {cap && <p className="muted">{cap.description}</p>}
      {notices}
      {step.arguments.map((arg) => (
        <ArgumentField
          key={arg.name}
          drawn={drawn}
          arg={arg}
          description={cap?.arguments.find(({ name }) => name === arg.name)?.description}
        />
      ))}
      <hr />
      {outputs.map((port, index) => (
        <NodeField
          key={index}
          port={port}
          label={index === 0 ? 'Name' : `Name of ${port.output}`}
        />
      ))}
      <div className="row more-outputs">
        {offered.map(({ name, main, description }) => (
          <button
            key={name}
            className="quiet"
            title={description}
            onClick={() => apply((edits) => edits.take(step, main ? undefined : name))}
          >
            <Plus /> Use the output {name}
          </button>
        ))}
      </div>
    </>
  );
}

/** Renames a node, or adds a step that reads it. */
export function NodeField({ port, label }: { port: Port; label: string }): ReactNode {
  const { rename, addAt } = useEditing();
  const { id, value } = port;
  return (
    <div className="field">
      <span className="row">
        {label}
        {value && <small title={fullType(value)}>{shortType(value)}</small>}
      </span>
      <div className="row">
        <TextField isName label={label} value={id} onCommit={(to) => rename(id, to.trim())} />
        <button aria-label={`Add a step that reads ${id}`} onClick={() => addAt({ source: id })}>
          <Plus /> Step
        </button>
      </div>
    </div>
  );
}
