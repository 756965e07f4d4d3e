import { redo, undo } from '@codemirror/commands';
import { setDiagnostics } from '@codemirror/lint';
import { useQuery } from '@tanstack/react-query';
import { useEffect, useMemo, useState } from 'react';

import { analyse } from '../../api/analysis.js';
import { call } from '../common/client.js';
import { useSession } from '../common/session.js';
import { isAnalysed } from './address.js';
import type { EditedFile } from './edited-file.js';
import { highlight } from './highlight.js';
import type { EditedMachine } from './edited-machine.js';

const TYPING_PAUSE_MS = 80;
/** Only the engine knows which settings, modules and other machines an answer depends on. */
const RECHECK_MS = 1500;

/** What the canvas and the panels get of the open file. `showText` is called before a `reveal`. */
export function useMachine(
  file: EditedFile | undefined,
  showText: () => void,
): { machine: EditedMachine | undefined; error: Error | null } {
  const [selected, select] = useStateOf<string | undefined>(file, undefined);
  const { analysis, error } = useAnalysis(file);
  const actions = useMemo(
    () =>
      file && {
        path: file.path,
        edit: file.edit.bind(file),
        save: () => file.save(),
        undo: () => void undo(file.view),
        redo: () => void redo(file.view),
        highlight: highlight.bind(undefined, file.view),
        reveal: (start: number, end: number) => {
          showText();
          const [anchor, head] = [
            Math.min(start, file.text.length),
            Math.min(end, file.text.length),
          ];
          file.view.dispatch({ selection: { anchor, head }, scrollIntoView: true });
          requestAnimationFrame(() => file.view.focus());
        },
      },
    [file, showText],
  );
  const text = file?.text ?? '';
  const machine = useMemo(
    () => actions && { ...actions, text, analysis, selected, select },
    [actions, text, analysis, selected, select],
  );
  return { machine, error };
}

/** State that starts anew with each file. */
function useStateOf<T>(file: EditedFile | undefined, initial: T): [T, (value: T) => void] {
  const [state, setState] = useState({ file, value: initial });
  const set = useMemo(() => (value: T) => setState({ file, value }), [file]);
  return [state.file === file ? state.value : initial, set];
}

/** Checks the text whenever typing pauses, and underlines its problems. */
function useAnalysis(file: EditedFile | undefined): {
  analysis: EditedMachine['analysis'];
  error: Error | null;
} {
  const { isTrusted } = useSession();
  const { data, error, refetch } = useQuery({
    queryKey: [analyse.path, 'open', file?.path, isTrusted],
    queryFn: async ({ signal }) => {
      const { path, text } = file!;
      return { ...(await call(analyse, { path, text }, signal)), text };
    },
    enabled: file !== undefined && isAnalysed(file.path),
    refetchInterval: RECHECK_MS,
    gcTime: 0,
  });
  const text = file?.text;
  const isBehind = data !== undefined && data.text !== text;
  useEffect(() => {
    if (!isBehind || error) return;
    // A check that is under way is left to finish. If it is of an older text, another follows.
    let isWanted = true;
    const catchUp = async (): Promise<void> => {
      let checked;
      do checked = await refetch({ cancelRefetch: false });
      while (isWanted && checked.isSuccess && checked.data.text !== text);
    };
    const timer = setTimeout(() => void catchUp().catch(reportError), TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [text, isBehind, error, refetch]);

  useEffect(() => {
    if (!file || data?.text !== file.text) return;
    const diagnostics = data.problems.flatMap(({ at, message, hint }) =>
      at?.file === file.path
        ? {
            from: Math.min(at.offset, data.text.length),
            to: Math.min(at.end_offset, data.text.length),
            severity: 'error' as const,
            message: hint ? `${message}\nHint: ${hint}` : message,
          }
        : [],
    );
    file.view.dispatch(setDiagnostics(file.view.state, diagnostics));
  }, [file, data, isBehind]);
  return { analysis: data, error };
}
