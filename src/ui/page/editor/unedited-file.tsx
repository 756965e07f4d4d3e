import { FileQuestion, Folder } from 'lucide-react';
import type { ReactNode } from 'react';
import { Redirect } from 'wouter';

import { type FileContent, MAX_TEXT_BYTES } from '../../api/files.js';
import { Empty } from '../common/messages.js';
import { addressOfFile } from './address.js';
import type { EntryAction } from './entry-dialogs.js';
import { FileViewer } from './file-viewer.js';

const REASONS = {
  large: `Read-only: over ${MAX_TEXT_BYTES >> 20} MiB`,
  binary: 'Read-only',
  'not-utf8': 'Read-only: not UTF-8',
};

interface Props {
  readonly path: string;
  readonly content: FileContent;
  readonly onAction: (action: EntryAction) => void;
}

/** What is shown for a path that is no text to edit. */
export function UneditedFile({ path, content, onAction }: Props): ReactNode {
  switch (content.kind) {
    case 'text':
      return null;
    case 'link':
      return <Redirect to={addressOfFile(content.target)} replace />;
    case 'folder':
      return (
        <Empty icon={Folder} title="This is a folder">
          Choose one of its files in the list.
        </Empty>
      );
    case 'missing':
      return (
        <Empty icon={FileQuestion} title="There is no such file">
          <button onClick={() => onAction({ kind: 'new file', path })}>Create it</button>
        </Empty>
      );
    default:
      return (
        <FileViewer
          path={path}
          // A large file may be growing, and starting anew would lose the user's place in it.
          version={'version' in content ? content.version : undefined}
          title={REASONS[content.kind]}
        />
      );
  }
}
