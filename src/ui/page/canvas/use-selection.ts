import { useEffect, useEffectEvent, useState } from 'react';

import { useEditedMachine } from '../editor/edited-machine.js';
import { stepIn, vertexId } from './drawing.js';
import type { MachineDrawing } from './machine-drawing.js';
import { renamedIn, type Selection, selectionOf } from './selection.js';

interface Selected {
  /** Of a vertex or a wire. */
  readonly id: string | undefined;
  readonly selection: Selection | undefined;
  /** It changes when something else is chosen, but not when the same thing is renamed. */
  readonly key: number;
  readonly choose: (id: string | undefined) => void;
  readonly followRename: (from: string, to: string) => void;
}

interface OwnSelection {
  readonly id: string | undefined;
  /** What the panels were last told. */
  readonly step: string | undefined;
  readonly key: number;
  /** Shown between a rename and its analysis, so that the form stays and keeps the focus. */
  readonly renamed?: Selection | undefined;
}

/** The panels share the selected step. A node or a wire is selected only on the canvas. */
export function useSelection(machine: MachineDrawing, isCurrent: boolean): Selected {
  const { selected: step, select, highlight } = useEditedMachine();
  const [own, setOwn] = useState<OwnSelection>({ id: undefined, step: undefined, key: 0 });
  // Another panel has selected a step.
  if (own.step !== step) setOwn({ id: step && vertexId('step', step), step, key: own.key + 1 });
  else if (isCurrent && own.renamed) setOwn({ ...own, renamed: undefined });
  const { id } = own;
  const selection = own.renamed ?? selectionOf(machine, id);
  function set(next: Omit<OwnSelection, 'step'>): void {
    setOwn({ ...next, step: stepIn(next.id) });
    select(stepIn(next.id));
  }

  const span = isCurrent && selection?.kind === 'step' ? selection.drawn.step.span : undefined;
  const show = useEffectEvent(() =>
    highlight(span && { start: span.offset, end: span.end_offset }),
  );
  useEffect(() => void (isCurrent && show()), [isCurrent, span?.offset, span?.end_offset]);
  useEffect(() => () => highlight(undefined), [highlight]);

  return {
    id,
    selection,
    key: own.key,
    choose: (chosen) => set({ id: chosen, key: own.key + Number(chosen !== id) }),
    followRename(from, to) {
      if (!selection || selection.kind === 'wire') return;
      const next = id === vertexId(selection.kind, from) ? vertexId(selection.kind, to) : id;
      set({ id: next, key: own.key, renamed: renamedIn(selection, from, to) });
    },
  };
}
