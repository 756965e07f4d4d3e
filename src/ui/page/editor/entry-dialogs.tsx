import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { navigate } from 'wouter/use-browser-location';

import {
  createFolder,
  deleteEntry,
  type FolderEntry,
  findFiles,
  findUses,
  listFolder,
  renameEntry,
  saveFile,
} from '../../api/files.js';
import { call } from '../common/client.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { refresh, useAnswer } from '../common/queries.js';
import { callSaving } from '../common/saving.js';
import { addressOfFile, folderOf, isMachine, isWithin, useAddressedPath } from './address.js';
import { useEditedFiles } from './edited-files.js';

const FIRST_MACHINE = '# Each wiring is: input -> cap -> output\ntext -> upper -> loud\n';

export type EntryAction =
  | { readonly kind: 'new file' | 'new folder'; readonly path: string }
  | ({ readonly kind: 'rename' | 'delete' } & FolderEntry);

const WORDS = {
  'new file': { title: 'New file', button: 'Create' },
  'new folder': { title: 'New folder', button: 'Create' },
  rename: { title: 'Rename or move', button: 'Rename' },
  delete: { title: 'Delete', button: 'Delete' },
};

interface Props {
  readonly action: EntryAction;
  readonly onClose: () => void;
}

/** Asks for a name or for consent, and then changes the folder. */
export function EntryDialog({ action, onClose }: Props): ReactNode {
  const { kind, path } = action;
  const [files, open] = [useEditedFiles(), useAddressedPath() ?? ''];
  const [typed, setTyped] = useState(path);
  const name = typed.trim().replace(/^(\.\/)+|\/+$/g, '');
  const act = async (): Promise<void> => {
    switch (kind) {
      case 'new file':
        await callSaving(saveFile, { path: name, text: isMachine(name) ? FIRST_MACHINE : '' });
        return navigate(addressOfFile(name));
      case 'new folder':
        return call(createFolder, { path: name });
      case 'rename':
        if (files.unsavedPaths().some((each) => isWithin(name, each)))
          throw new Error(`${name} has unsaved edits`);
        await call(renameEntry, { path, to: name });
        if (isWithin(path, open))
          navigate(addressOfFile(name + open.slice(path.length)), { replace: true });
        return files.close(path, name);
      case 'delete':
        await call(deleteEntry, { path });
        if (isWithin(path, open)) navigate('/files', { replace: true });
        return files.close(path);
    }
  };
  const { mutate, error, isPending } = useMutation({
    mutationFn: act,
    onSuccess: () => {
      onClose();
      return refresh(listFolder, findFiles);
    },
  });
  const hasDrafts = files.unsavedPaths().some((each) => isWithin(path, each));
  return (
    <Dialog title={WORDS[kind].title} onClose={onClose}>
      <form className="stack" action={() => mutate()}>
        {action.kind === 'delete' ? (
          <p>
            Delete <code>{path}</code>
            {action.isFolder && ' and everything in it'}
            {hasDrafts && ', with your unsaved edits'}? This cannot be undone.
          </p>
        ) : (
          <label className="field">
            <span>Path</span>
            <input
              data-autofocus
              required
              value={typed}
              onChange={({ target }) => setTyped(target.value)}
              onFocus={({ target }) => target.setSelectionRange(...stemOf(target.value))}
            />
          </label>
        )}
        {(kind === 'rename' || kind === 'delete') && <Uses path={path} />}
        <ErrorNotice error={error} />
        <footer className="row dialog-buttons">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button className={kind === 'delete' ? 'danger' : 'primary'} disabled={isPending}>
            {WORDS[kind].button}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function Uses({ path }: { path: string }): ReactNode {
  const { data: uses } = useAnswer(findUses, { path }, { gcTime: 0 });
  if (!uses?.length) return null;
  return (
    <div className="notice" data-tone="warning" role="status">
      <strong>These keys name {path}, and you will have to change them:</strong>
      {uses.map(({ file, key }) => (
        <p key={`${file} ${key}`}>
          <code>{key}</code> in {file}
        </p>
      ))}
    </div>
  );
}

/** Where a name lies between its folder and its extension. */
function stemOf(path: string): [number, number] {
  const [start, dot] = [folderOf(path).length, path.lastIndexOf('.')];
  return [start, dot > start ? dot : path.length];
}
