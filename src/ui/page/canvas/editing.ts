import { createContext, use } from 'react';

import type { CapFacts } from '../../api/analysis.js';
import type { TextChange } from '../../../notation/edit.js';
import type { MachineDrawing } from './machine-drawing.js';
import type { MachineEdits, InsertionPoint, SelectingEdit } from './machine-edits.js';

export type Edit = (edits: MachineEdits) => TextChange[] | SelectingEdit;

/** What the canvas gives its forms and dialogs. */
export interface Editing {
  readonly path: string;
  readonly machine: MachineDrawing;
  readonly caps: ReadonlyMap<string, CapFacts>;
  /** Whether the drawing is of the text as it is now. */
  readonly isCurrent: boolean;
  /** One step of the undo history. If it is refused, the canvas says why and this gives false. */
  readonly apply: (edit: Edit) => boolean;
  readonly rename: (node: string, to: string) => boolean;
  /** Asks which cap to add. */
  readonly addAt: (place: InsertionPoint) => void;
}

export const EditingContext = createContext<Editing | undefined>(undefined);

export function useEditing(): Editing {
  return use(EditingContext)!;
}
