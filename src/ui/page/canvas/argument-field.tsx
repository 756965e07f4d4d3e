import { type KeyboardEvent, type ReactNode, useId } from 'react';

import { MediaUrn } from '../../../caps/media-urn.js';
import type { ArgumentValue } from '../../../notation/edit.js';
import type { ArgumentJson } from '../../../plan/json.js';
import { fullType, shortType } from './drawing.js';
import { useEditing } from './editing.js';
import { type MachineStep, nodesAfter } from './machine-drawing.js';
import { TextField } from './text-field.js';

/** The other options in a menu of nodes. A node's name has no spaces, so none can clash. */
const [NEW_INPUT, EMPTY_TEXT, NOTHING] = ['A new input', 'An empty text', 'Nothing at all'];

interface ArgumentProps {
  readonly drawn: MachineStep;
  readonly arg: ArgumentJson;
  readonly description: string | undefined;
}

/** One argument of a step, which reads nodes or has a constant. */
export function ArgumentField({ drawn, arg, description }: ArgumentProps): ReactNode {
  const { machine, apply } = useEditing();
  const [{ step, inputs }, id] = [drawn, useId()];
  const name = arg.name || 'input';
  const wired = inputs.find((port) => port.id === arg.name)?.nodes ?? [];
  const nodes = machine.drawing.vertices.flatMap(({ outputs }) => outputs.map(({ id }) => id));
  const later = nodesAfter(machine, drawn);
  const set = (value: ArgumentValue | undefined): boolean =>
    apply((edits) => edits.set(step, arg.name, value));
  const choose = (node: string | undefined, choice: string): boolean => {
    if (choice === EMPTY_TEXT) return set({ text: '' });
    const reading = { step, argument: arg.name, node };
    if (choice === NOTHING) return node ? apply((edits) => edits.unwire(reading)) : set(undefined);
    return apply((edits) =>
      choice === NEW_INPUT ? edits.wireNewInput(reading) : edits.wire(reading, choice),
    );
  };
  const menu = (node: string | undefined, prompt: string, ...more: string[]): ReactNode => (
    <select
      aria-label={node ? `${name} reads` : `Wire ${name}`}
      value={node ?? ''}
      onChange={({ target }) => choose(node, target.value)}
      onKeyDown={openBeforeChoosing}
    >
      {!node && <option value="">{prompt}</option>}
      <optgroup label="Nodes">
        {nodes
          .filter((each) => each === node || !later.has(each))
          .map((each) => (
            <option key={each}>{each}</option>
          ))}
      </optgroup>
      {[NEW_INPUT, ...more].map((each) => (
        <option key={each}>{each}</option>
      ))}
    </select>
  );
  const isUnset = wired.length + arg.constants.length === 0;
  const isNeeded = arg.required && arg.default === null;
  const takesConstant = arg.constants.length > 0 || (wired.length === 0 && arg.name !== '');
  return (
    <div className="field" role="group" aria-labelledby={id}>
      <span className="row">
        <span id={id}>{name}</span>
        <small title={fullType(arg)}>{shortType(arg)}</small>
        {isNeeded && isUnset && (
          <span
            className="badge"
            data-tone="warning"
            title="If it is left empty, each run must give it"
          >
            required
          </span>
        )}
      </span>
      {wired.map((node, index) => (
        <div key={index} className="row">
          {menu(node, '', NOTHING)}
          {arg.sequence && index === wired.length - 1 && menu(undefined, 'Add…')}
        </div>
      ))}
      {(takesConstant || isUnset) && (
        <div className="row">
          {takesConstant && <ConstantField arg={arg} isOnly={wired.length === 0} set={set} />}
          {wired.length === 0 && menu(undefined, 'Wire…', isUnset ? EMPTY_TEXT : NOTHING)}
        </div>
      )}
      {description && <small>{description}</small>}
    </div>
  );
}

/** On a closed menu, arrows and letters choose at once, so each option passed would be an edit. */
function openBeforeChoosing(event: KeyboardEvent<HTMLSelectElement>): void {
  const chooses = /^(\S|Arrow.+|Page.+|Home|End)$/.test(event.key);
  // Safari has no `showPicker` for menus.
  if (!chooses || event.ctrlKey || event.metaKey || !event.currentTarget.showPicker) return;
  event.preventDefault();
  event.currentTarget.showPicker();
}

interface ConstantProps {
  readonly arg: ArgumentJson;
  readonly isOnly: boolean;
  readonly set: (value: ArgumentValue | undefined) => boolean;
}

function ConstantField({ arg, isOnly, set }: ConstantProps): ReactNode {
  const { text } = useEditing().machine;
  const written = arg.constants.map(({ span }) => text.slice(span.offset, span.end_offset));
  // Setting a value would replace all of them.
  if (written.length > 1 || !isOnly)
    return <code title="Several values are changed in the text">{written.join(', ')}</code>;
  const [constant] = arg.constants;
  const isJson = MediaUrn.parse(arg.type).value('fmt') === 'json';
  const isString = !isJson && constant?.json.startsWith('"');
  const value = isString ? (JSON.parse(constant!.json) as string) : (written[0] ?? '');
  const commit = (typed: string): boolean =>
    set(typed === '' ? undefined : isJson ? { json: typed } : { text: typed });
  const switches = ['true', 'false'];
  if (switches.includes(arg.default ?? '') && ['', ...switches].includes(value)) {
    return (
      <select aria-label={arg.name} value={value} onChange={({ target }) => commit(target.value)}>
        <option value="">Default: {arg.default}</option>
        {switches.map((each) => (
          <option key={each}>{each}</option>
        ))}
      </select>
    );
  }
  const unset = arg.default === null ? '' : `Default: ${JSON.stringify(arg.default)}`;
  return (
    <TextField
      label={arg.name}
      value={value}
      placeholder={constant ? EMPTY_TEXT : unset}
      onCommit={commit}
    />
  );
}
