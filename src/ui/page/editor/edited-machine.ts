import { createContext, type ReactNode, use } from 'react';

import type { TextChange } from '../../../notation/text-edit.js';
import type { Analysis } from '../../api/analysis.js';
import type { Tone } from '../common/messages.js';

/** What a run or a try shows on a step of the canvas. */
export interface StepStatus {
  readonly tone: Tone | undefined;
  readonly label: ReactNode;
}

/** The machine in the editor, as the canvas and the panels see it. */
export interface EditedMachine {
  readonly path: string;
  /** With the edits that are not saved yet. All offsets are into this. */
  readonly text: string;
  /** The latest answer, and the text that it is about, which lags while the user types. */
  readonly analysis: (Analysis & { readonly text: string }) | undefined;
  /** The name of a step, as in the plan. */
  readonly selected: string | undefined;
  /** One step of the undo history. */
  readonly edit: (changes: readonly TextChange[]) => void;
  readonly undo: () => void;
  readonly redo: () => void;
  /** Shows a span in the text. */
  readonly reveal: (start: number, end: number) => void;
  /** Marks a span in the text, if that is shown, and leaves the focus where it is. */
  readonly highlight: (span: { start: number; end: number } | undefined) => void;
  /** Rejects if the file could not be saved, as in a conflict. */
  readonly save: () => Promise<void>;
  readonly select: (step: string | undefined) => void;
}

export const EditedMachineContext = createContext<EditedMachine | undefined>(undefined);

export function useEditedMachine(): EditedMachine {
  return use(EditedMachineContext)!;
}
