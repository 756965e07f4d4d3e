import { Plus, Trash2, X } from 'lucide-react';
import type { ReactNode } from 'react';

import { useEditing } from './editing.js';
import { placeAfter, type Selection } from './selection.js';
import { NodeField, StepForm } from './step-form.js';

const ABOUT = {
  input: 'No step makes this node, so each run gives it.',
  result: 'No step reads this node, so it is a result of the run.',
};

interface PanelProps {
  readonly selection: Selection;
  readonly onRemove: (() => void) | undefined;
  readonly onClose: () => void;
}

/** The form of the step, the node or the wire that is selected. */
export function SelectionPanel({ selection, onRemove, onClose }: PanelProps): ReactNode {
  const { machine, addAt } = useEditing();
  function contents(): [title: string, body: ReactNode] {
    switch (selection.kind) {
      case 'step':
        return [selection.drawn.title, <StepForm drawn={selection.drawn} />];
      case 'wire':
        return [
          `${selection.reading.node} → ${selection.reading.step.alias}`,
          <div>
            <button onClick={() => addAt(placeAfter(machine, selection))}>
              <Plus /> Put a step between
            </button>
          </div>,
        ];
      default:
        return [
          selection.port.id,
          <>
            <p className="muted">{ABOUT[selection.kind]}</p>
            <NodeField port={selection.port} label="Name" />
          </>,
        ];
    }
  }
  const [title, body] = contents();
  return (
    <section
      className="selection-panel"
      aria-label={`Selected ${selection.kind}`}
      onKeyDown={({ key }) => key === 'Escape' && onClose()}
    >
      <header className="row">
        <h2>{title}</h2>
        <small className="grow">{selection.kind}</small>
        {onRemove && (
          <button className="quiet" aria-label="Remove" title="Remove (Delete)" onClick={onRemove}>
            <Trash2 />
          </button>
        )}
        <button className="quiet" aria-label="Close" title="Close (Escape)" onClick={onClose}>
          <X />
        </button>
      </header>
      <div className="stack">{body}</div>
    </section>
  );
}
