import { useMutation } from '@tanstack/react-query';
import { Play } from 'lucide-react';
import type { ReactNode } from 'react';

import { VARIABLE_NAME } from '../../api/launch.js';
import { ErrorNotice } from '../common/messages.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { UnsavedNotice } from '../editor/unsaved-notice.js';
import { commandLine } from '../../../events/escape.js';
import { CommandBox } from './controls.js';
import type { Variables } from './fields.js';

interface Props {
  /** Those after `capdag run`, for the command to paste. */
  readonly words: readonly string[];
  readonly variables: Variables;
  readonly launch: () => Promise<{ id: string }>;
  readonly onStart: (id: string) => void;
  /** The fields. */
  readonly children: ReactNode;
}

/** A form that saves the open file and runs it. */
export function StartForm({ words, variables, launch, onStart, children }: Props): ReactNode {
  const { path, save } = useEditedMachine();
  const start = useMutation({
    mutationFn: () => save().then(launch),
    onSuccess: ({ id }) => onStart(id),
  });
  const names = variables.map(([name]) => name).filter((name) => VARIABLE_NAME.test(name));
  return (
    <form
      className="launch-form"
      aria-label="Start a run"
      onSubmit={(event) => (event.preventDefault(), start.mutate())}
    >
      <div className="stack">{children}</div>
      <footer>
        <UnsavedNotice action="run" except={path} />
        <ErrorNotice error={start.error} />
        <div className="row">
          <button className="primary" disabled={start.isPending}>
            <Play /> Start run
          </button>
          <CommandBox line={commandLine(['run', ...words], names)} />
        </div>
      </footer>
    </form>
  );
}
