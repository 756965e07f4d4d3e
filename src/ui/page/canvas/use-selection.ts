import { useEffect, useEffectEvent, useState } from 'react';

import { useOpenMachine } from '../editor/open-machine.js';
import type { MachineDrawing } from './machine-drawing.js';
import { type Selection, selectionOf } from './selection.js';

interface Selected {
  /** Of a vertex or a wire. */
  readonly id: string | undefined;
  readonly selection: Selection | undefined;
  /** It changes when something else is chosen, but not when the same thing is renamed. */
  readonly key: number;
  readonly choose: (id: string | undefined) => void;
  readonly followRename: (from: string, to: string) => void;
}

/** The panels share the selected step. A node or a wire is selected only on the canvas. */
export function useSelection(machine: MachineDrawing, isCurrent: boolean): Selected {
  const { selected: step, select, highlight } = useOpenMachine();
  const [own, setOwn] = useState<{
    id?: string | undefined;
    key: number;
    last?: Selection | undefined;
  }>({ key: 0 });
  const id = stepIn(own.id) === step ? own.id : step && `step ${step}`;
  // Between a rename and its analysis the form stays, and so keeps the focus.
  const selection = selectionOf(machine, id) ?? (isCurrent ? undefined : own.last);
  function set(next: typeof own): void {
    setOwn(next);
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
      if (!selection || id !== `${selection.kind} ${from}`) return;
      const last =
        selection.kind === 'step'
          ? {
              ...selection,
              drawn: { ...selection.drawn, step: { ...selection.drawn.step, name: to } },
            }
          : selection;
      set({ id: `${selection.kind} ${to}`, key: own.key, last });
    },
  };
}

function stepIn(id: string | undefined): string | undefined {
  return /^step (\S+)( \d+)?$/.exec(id ?? '')?.[1];
}
