import { Upload, Workflow } from 'lucide-react';
import type { ReactNode } from 'react';
import { navigate } from 'wouter/use-browser-location';

import { addExample, listExamples, listFolder } from '../../api/files.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { useSave } from '../common/saving.js';
import { addressOfFile } from './address.js';
import type { EntryAction } from './entry-dialogs.js';

interface Props {
  readonly onAction: (action: EntryAction) => void;
  readonly onUpload: () => void;
}

/** Shown while no file is open. */
export function Welcome({ onAction, onUpload }: Props): ReactNode {
  const { data: top } = useAnswer(listFolder, { path: '.', limit: 1 });
  const { data: examples, error } = useAnswer(listExamples, {});
  const add = useSave(addExample, listFolder);
  if (!top) return null;
  return (
    <div className="screen welcome">
      <Empty icon={Workflow} title={top.entries[0] ? 'Choose a file' : 'This folder is empty'}>
        <p>
          A machine is a text file that wires steps together. Start your own, or from an example. To
          bring in your data, drop its files here.
        </p>
        <div className="row">
          <button
            className="primary"
            onClick={() => onAction({ kind: 'new file', path: 'job.machine' })}
          >
            New machine
          </button>
          <button onClick={onUpload}>
            <Upload /> Upload files
          </button>
        </div>
      </Empty>
      <div>
        <h2>Examples</h2>
        <p className="muted">
          Each is copied, with its data, into the folder <code>examples</code>.
        </p>
      </div>
      <ErrorNotice error={error ?? add.error} />
      <ul aria-label="Examples">
        {examples?.map(({ title, description, machine }) => (
          <li key={machine}>
            <button
              className="card"
              onClick={() =>
                add.mutate({ machine }, { onSuccess: () => navigate(addressOfFile(machine)) })
              }
            >
              <strong>{title}</strong>
              <span className="muted">{description}</span>
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}
