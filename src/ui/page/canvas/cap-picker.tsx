import { type KeyboardEvent, type ReactNode, useId, useState } from 'react';

import { type CapFacts, type CapPort, listCaps } from '../../api/analysis.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { useSession } from '../common/session.js';
import { shortType } from './drawing.js';
import { useEditing } from './editing.js';
import { summaryOf } from './machine-drawing.js';
import type { InsertionPoint } from './machine-edits.js';

/** Adds a step with one of the caps that fit a place. */
export function CapPicker({
  place,
  onClose,
}: {
  place: InsertionPoint;
  onClose: () => void;
}): ReactNode {
  const { path, machine, apply } = useEditing();
  const { isTrusted } = useSession();
  const [source, setSource] = useState(place.source);
  const { reader } = place;
  const nodes = machine.drawing.vertices.flatMap(({ outputs }) => outputs);
  const { data, error } = useAnswer(listCaps, {
    path,
    takes: nodes.find(({ id }) => id === source)?.value?.type,
    gives: reader?.step.arguments.find(({ name }) => name === reader.argument)?.type,
  });
  const [[query, active], setSearch] = useState(['', 0]);
  const caps = matching(data ?? [], query);
  const id = useId();

  function choose(cap: CapFacts): void {
    onClose();
    apply((edits) => edits.add(cap, { source, reader }));
  }
  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && caps.length > 0) {
      const next = (active + step + caps.length) % caps.length;
      setSearch([query, next]);
      document.getElementById(id + next)!.scrollIntoView({ block: 'nearest' });
    } else if (event.key === 'Enter' && caps[active]) choose(caps[active]);
    else return;
    event.preventDefault();
  }

  return (
    <Dialog
      title={reader ? `Add a step before ${reader.step.alias}` : 'Add a step'}
      onClose={onClose}
    >
      <div className="row">
        <input
          data-autofocus
          className="grow"
          role="combobox"
          aria-label="Search the caps"
          aria-expanded
          aria-controls={id}
          aria-activedescendant={caps[active] && id + active}
          placeholder="Search the caps"
          value={query}
          onChange={({ target }) => setSearch([target.value, 0])}
          onKeyDown={onKeyDown}
        />
        {!reader && (
          <label className="row cap-source">
            <span className="muted">It reads</span>
            <select
              value={source ?? ''}
              onChange={({ target }) => setSource(target.value || undefined)}
            >
              <option value="">A new input</option>
              {nodes.map((node) => (
                <option key={node.id}>{node.id}</option>
              ))}
            </select>
          </label>
        )}
      </div>
      <ErrorNotice error={error} />
      <div className="cap-list" id={id} role="listbox" aria-label="Caps that fit" tabIndex={-1}>
        {caps.map((cap, index) => (
          <div
            key={cap.name}
            id={id + index}
            role="option"
            aria-label={cap.name}
            aria-description={cap.description}
            aria-selected={index === active}
            title={`From ${cap.from}`}
            onClick={() => choose(cap)}
          >
            <div className="row">
              <strong className="grow">{cap.name}</strong>
              <small>
                {mainType(cap.arguments)} → {mainType(cap.outputs)}
              </small>
            </div>
            <small>{summaryOf(cap)}</small>
          </div>
        ))}
        {data && caps.length === 0 && (
          <p className="empty">No cap that fits here has these words.</p>
        )}
      </div>
      {!isTrusted && <small>The caps of modules are listed once you trust the project.</small>}
    </Dialog>
  );
}

/** Those with every word, and first those that have them in their name. */
function matching(caps: readonly CapFacts[], query: string): CapFacts[] {
  const wanted = query.trim().toLowerCase();
  const rank = ({ name }: CapFacts): number =>
    name === wanted ? 0 : name.startsWith(wanted) ? 1 : name.includes(wanted) ? 2 : 3;
  return caps
    .filter(({ name, description }) =>
      wanted.split(/\s+/).every((word) => `${name} ${description}`.toLowerCase().includes(word)),
    )
    .sort((a, b) => rank(a) - rank(b));
}

function mainType(ports: readonly CapPort[]): string {
  const main = ports.find((port) => port.main);
  return main ? shortType(main) : 'nothing';
}
