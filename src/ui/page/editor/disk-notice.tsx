import { type ReactNode, useState } from 'react';

import type { EditableFile } from '../../api/files.js';
import { Dialog } from '../common/dialog.js';
import { DiffView } from '../common/diff-view.js';
import type { EditedFile } from './edited-file.js';
import { useEditedFiles } from './edited-files.js';

/** Says so when the file on disk is not the one that the text came from. */
export function DiskNotice({ file }: { file: EditedFile }): ReactNode {
  const files = useEditedFiles();
  const { onDisk, path } = file;
  if (!onDisk) return null;
  if (onDisk.kind === 'text') return <Conflict file={file} theirs={onDisk} />;
  return (
    <div className="notice row" data-tone="warning" role="alert">
      <p className="grow">
        {onDisk.kind === 'missing'
          ? 'This file was deleted or moved. Save to make it again.'
          : 'This file was replaced by one that cannot be edited here. Copy your edits from this text.'}
      </p>
      <button onClick={() => files.close(path)}>Discard this text</button>
    </div>
  );
}

function Conflict({ file, theirs }: { file: EditedFile; theirs: EditableFile }): ReactNode {
  const [isComparing, setComparing] = useState(false);
  return (
    <div className="notice row" data-tone="warning" role="alert">
      <p className="grow">This file has changed on disk, in lines that you have edited too.</p>
      <button onClick={() => setComparing(true)}>Compare and choose</button>
      {isComparing && (
        <Dialog title={`Two versions of ${file.path}`} isWide onClose={() => setComparing(false)}>
          <p>
            <span className="badge" data-tone="danger">
              Theirs
            </span>{' '}
            is on disk, and{' '}
            <span className="badge" data-tone="good">
              mine
            </span>{' '}
            is unsaved. Changes to other lines are kept from both. Undo brings back the side that
            you drop.
          </p>
          <DiffView
            path={file.path}
            before={file.mergedWith(theirs, 'theirs').text}
            after={file.mergedWith(theirs, 'mine').text}
          />
          <footer className="row dialog-buttons">
            <button onClick={() => file.resolve('mine')}>Keep mine</button>
            <button onClick={() => file.resolve('theirs')}>Take theirs</button>
            <button onClick={() => file.resolve('both')}>Keep both</button>
          </footer>
        </Dialog>
      )}
    </div>
  );
}
