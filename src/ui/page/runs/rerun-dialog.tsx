import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';

import { rerun, RERUN_SWITCHES } from '../../api/launch.js';
import { listRuns, type RunDetails } from '../../api/runs.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { useAction } from '../common/queries.js';
import { IfTrusted } from '../common/session.js';
import { UnsavedNotice } from '../editor/unsaved-notice.js';
import { PathInput, Switches, type Variables, VariablesField } from './fields.js';

interface RerunProps {
  readonly run: RunDetails;
  readonly isFailedOnly: boolean;
  readonly onClose: () => void;
}

export function RerunDialog({ run, isFailedOnly, onClose }: RerunProps): ReactNode {
  const [, navigate] = useLocation();
  const [switches, setSwitches] = useState<(typeof RERUN_SWITCHES)[number][]>([]);
  const [output, setOutput] = useState('');
  const [variables, setVariables] = useState<Variables>(
    (run.variables ?? []).map((name) => [name, '']),
  );
  const fixed = RERUN_SWITCHES.filter((name) => run.command?.includes(`--${name}`));
  const start = useAction(rerun, listRuns);
  const submit = (): void =>
    start.mutate(
      {
        ...{ id: run.id, isFailedOnly, switches },
        output: output || undefined,
        variables: Object.fromEntries(variables),
      },
      { onSuccess: ({ id }) => navigate(`/runs/${id}`) },
    );
  return (
    <Dialog title={isFailedOnly ? 'Rerun the failed items' : 'Rerun'} onClose={onClose}>
      <IfTrusted>
        <form className="stack" onSubmit={(event) => (event.preventDefault(), submit())}>
          <p>
            This runs the same command{isFailedOnly && ' on the files or lines that failed'}, with
            the machine and the files as they are now.
            {!isFailedOnly &&
              run.results > 0 &&
              fixed.every((name) => name === 'keep-going') &&
              ' Its results exist: replace them, or name another folder.'}
          </p>
          <label className="field">
            <span>Folder for the results</span>
            <PathInput
              foldersOnly
              placeholder="As in the command"
              value={output}
              onChange={({ target }) => setOutput(target.value)}
            />
          </label>
          <Switches
            offered={RERUN_SWITCHES}
            fixed={fixed}
            chosen={switches}
            onChange={setSwitches}
          />
          <VariablesField variables={variables} onChange={setVariables} />
          <UnsavedNotice action="run" />
          <ErrorNotice error={start.error} />
          <div>
            <button className="primary" data-autofocus disabled={start.isPending}>
              Start run
            </button>
          </div>
        </form>
      </IfTrusted>
    </Dialog>
  );
}
