import './canvas.css';

import { Plus, Workflow } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from 'react';

import { Failure, usage } from '../../../events/failure.js';
import { renameNode } from '../../../notation/edit.js';
import type { Problem } from '../../api/analysis.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { type EditedMachine, useEditedMachine } from '../editor/edited-machine.js';
import { CapPicker } from './cap-picker.js';
import { type Edit, type Editing, EditingContext } from './editing.js';
import { Graph, type WireEnd } from './graph.js';
import { nodesAfter } from './machine-drawing.js';
import { MachineEdits, type InsertionPoint } from './machine-edits.js';
import { SelectionPanel } from './selection-panel.js';
import { nextWire, placeAfter, selectionOf } from './selection.js';
import { useMachineDrawing } from './use-machine-drawing.js';
import { useSelection } from './use-selection.js';
import { waysToRead, type WireChoice, WireDialog } from './wire-dialog.js';

/** The open machine as a graph. Whatever is done to it is an edit of the text. */
export default function Canvas(): ReactNode {
  const { analysis } = useEditedMachine();
  return analysis && <AnalysedCanvas analysis={analysis} />;
}

function AnalysedCanvas({
  analysis,
}: {
  analysis: NonNullable<EditedMachine['analysis']>;
}): ReactNode {
  const { path, text, selected, edit, undo, redo } = useEditedMachine();
  const { machine, caps } = useMachineDrawing(path, analysis);
  const isCurrent = machine.text === text;
  const { id, selection, key, choose, followRename } = useSelection(machine, isCurrent);
  const [place, addAt] = useState<InsertionPoint>();
  const [choice, setChoice] = useState<WireChoice>();
  const [refusal, setRefusal] = useState<{ failure: Failure; text: string }>();
  const [root, hadFocus] = [useRef<HTMLDivElement>(null), useRef(false)];
  const focus = (selector: string): HTMLElement | null => {
    const found = root.current!.querySelector<HTMLElement>(selector);
    found?.focus();
    return found;
  };
  // An edit may remove the element that has the focus, and the keys must go on working.
  useEffect(() => {
    if (hadFocus.current && document.activeElement === document.body) root.current!.focus();
  });

  function apply(make: Edit): boolean {
    try {
      const made = make(new MachineEdits(text, machine.text));
      edit('changes' in made ? made.changes : made);
      if ('select' in made) choose(made.select);
      setRefusal(undefined);
      return true;
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      setRefusal({ failure: thrown, text });
      return false;
    }
  }
  function rename(node: string, to: string): boolean {
    const isDone = apply((edits) => renameNode(edits.text, node, to));
    if (isDone) followRename(node, to);
    return isDone;
  }
  const removal: Edit | undefined =
    selection?.kind === 'step'
      ? (edits) => edits.remove(selection.drawn.step)
      : selection?.kind === 'wire'
        ? (edits) => edits.unwire(selection.reading)
        : undefined;
  const remove = removal && (() => void (apply(removal) && choose(undefined)));
  // A step that was just added is selected before it is drawn.
  const isAwaited = selected !== undefined && !selection && !isCurrent;
  const add = (): void => addAt(isAwaited ? { source: selected } : placeAfter(machine, selection));

  function onWire(from: WireEnd | undefined, to: WireEnd | undefined): void {
    const origin = selectionOf(machine, from?.vertex);
    const node = from?.port ?? (origin && placeAfter(machine, origin).source);
    const [reader, argument] = [selectionOf(machine, to?.vertex), to?.port];
    if (reader?.kind !== 'step') return node ? addAt({ source: node }) : undefined;
    const { drawn } = reader;
    if (!node) {
      const [source] = drawn.inputs.find((port) => port.id === argument)?.nodes ?? [];
      return addAt({ source, reader: { step: drawn.step, argument: argument!, node: source } });
    }
    if (nodesAfter(machine, drawn).has(node)) {
      const message = `that would make a cycle, since \`${node}\` comes after \`${drawn.name}\``;
      return setRefusal({ failure: usage(message), text });
    }
    const readings = waysToRead(drawn, node, argument);
    if (readings.length > 1) setChoice({ node, readings });
    else if (readings[0]) apply((edits) => edits.wire(readings[0]!, node));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const [key, target] = [event.key.toLowerCase(), event.target as HTMLElement];
    const isOnGraph = target === root.current || target.matches('.react-flow');
    if (target.closest('dialog') || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (key !== 'z' && key !== 'y') return;
      (key === 'y' || event.shiftKey ? redo : undo)();
    } else if (!isOnGraph) return;
    else if (key === 'a') add();
    else if (key === 'w') choose(nextWire(machine, id) ?? id);
    else if (key === 'delete' || key === 'backspace') remove?.();
    else if (key === 'enter') focus('.selection-panel .stack :is(textarea, select, button)');
    else if (key === 'f2') (focus('[data-name]') as HTMLTextAreaElement | null)?.select();
    else return;
    event.preventDefault();
  }

  const editing: Editing = { path, machine, caps, isCurrent, apply, rename, addAt };
  const isEmpty = machine.steps.length === 0;
  const addButton = (
    <button className={isEmpty ? 'primary' : ''} title="Add a step (A)" onClick={add}>
      <Plus /> Add a step
    </button>
  );
  return (
    <EditingContext value={editing}>
      <div
        ref={root}
        className="canvas"
        role="region"
        aria-label="Canvas"
        aria-busy={!isCurrent}
        tabIndex={-1}
        onKeyDown={onKeyDown}
        onKeyDownCapture={({ key }) => key === 'Escape' && setRefusal(undefined)}
        onFocus={({ target }) => {
          hadFocus.current = true;
          if (target === root.current) focus('.react-flow');
        }}
        onBlur={() => (hadFocus.current = false)}
      >
        <div className="canvas-graph">
          {!isEmpty && <div className="canvas-top">{addButton}</div>}
          <div className="canvas-messages stack" onClick={() => setRefusal(undefined)}>
            {refusal?.text === text && <ErrorNotice error={refusal.failure} />}
            {machine.problems[0] && <ProblemButton problem={machine.problems[0]} />}
          </div>
          {isEmpty ? (
            <Empty icon={Workflow} title="This machine has no steps yet">
              <p>
                Choose its first step here, or write one in the text, such as{' '}
                <code>text -&gt; words -&gt; word</code>. Then drag from a step’s output to add the
                next.
              </p>
              {addButton}
            </Empty>
          ) : (
            <Graph drawing={machine.drawing} selected={id} onSelect={choose} onWire={onWire} />
          )}
        </div>
        {selection && (
          <SelectionPanel
            key={key}
            selection={selection}
            onRemove={remove}
            onClose={() => choose(undefined)}
          />
        )}
        {place && <CapPicker place={place} onClose={() => addAt(undefined)} />}
        {choice && <WireDialog {...choice} onClose={() => setChoice(undefined)} />}
      </div>
    </EditingContext>
  );
}

/** A problem that belongs to no step. */
function ProblemButton({ problem: { at, message } }: { problem: Problem }): ReactNode {
  const { path, reveal } = useEditedMachine();
  return (
    <button
      className="notice"
      data-tone="danger"
      disabled={at?.file !== path}
      onClick={() => reveal(at!.offset, at!.end_offset)}
    >
      {at && (at.file === path ? `Line ${at.line}: ` : `${at.file}:${at.line}: `)}
      {message}
    </button>
  );
}
