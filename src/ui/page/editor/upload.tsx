import { useMutation } from '@tanstack/react-query';
import { type ComponentProps, type DragEvent, type ReactNode, useState } from 'react';

import { ignore } from '../../../async/waiting.js';
import { counted, size } from '../../../report/format.js';
import { findFiles, listFolder, MAX_UPLOAD_BYTES, readFile, uploadFile } from '../../api/files.js';
import { call, request } from '../common/client.js';
import { Dialog } from '../common/dialog.js';
import { refresh } from '../common/queries.js';

const LIMIT = `${MAX_UPLOAD_BYTES >> 20} MiB`;
const MAX_LISTED = 100;
const UNREADABLE = 'the browser cannot read it';

export interface Upload {
  /** With its folders, if a folder was dropped. */
  readonly name: string;
  /** Undefined if the browser cannot read it. */
  readonly file: File | undefined;
  /** Why it was not uploaded. */
  readonly problem?: string;
}

/** They capture, since the editor would put the text of a dropped file into the open one. */
export function dropHandlers(onDrop: (uploads: Upload[]) => void): ComponentProps<'div'> {
  const takes = (event: DragEvent): boolean => {
    if (!event.dataTransfer.types.includes('Files')) return false;
    event.preventDefault();
    event.stopPropagation();
    return true;
  };
  return {
    onDragOverCapture: takes,
    onDropCapture: (event) => {
      if (!takes(event)) return;
      const found = [...event.dataTransfer.items].map(async (item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        return entry?.isDirectory ? filesIn(entry) : file ? [{ name: file.name, file }] : [];
      });
      Promise.all(found).then((all) => onDrop(all.flat()), reportError);
    },
  };
}

/** A later file takes the place of one with its name. The page never writes a hidden one. */
export function joined(chosen: readonly Upload[] | undefined, more: readonly Upload[]): Upload[] {
  const all = [...(chosen ?? []), ...more].filter(({ name }) => !name.startsWith('.'));
  return [...new Map(all.map((each) => [each.name, each])).values()];
}

/** What cannot be read is listed too, so that it is not left out in silence. */
async function filesIn(entry: FileSystemEntry): Promise<Upload[]> {
  if (entry.name.startsWith('.')) return [];
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) {
      const file = await new Promise<File>((...ends) =>
        (entry as FileSystemFileEntry).file(...ends),
      );
      return [{ name, file }];
    }
    const reader = (entry as FileSystemDirectoryEntry).createReader();
    const found: Upload[][] = [];
    for (;;) {
      const some = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
      if (some.length === 0) return found.flat();
      found.push(...(await Promise.all(some.map(filesIn))));
    }
  } catch {
    return [{ name, file: undefined, problem: UNREADABLE }];
  }
}

interface Props {
  readonly folder: string;
  readonly uploads: readonly Upload[];
  readonly onChange: (uploads: readonly Upload[]) => void;
  readonly onClose: () => void;
}

/** Uploads what it can. The other files stay listed, each with its reason. */
export function UploadDialog({ folder, uploads, onChange, onClose }: Props): ReactNode {
  const [typed, setTyped] = useState(folder);
  const [sent, setSent] = useState(0);
  const [stopping] = useState(() => new AbortController());
  const { mutate, isPending } = useMutation({
    mutationFn: async () => {
      const into = typed.trim().replace(/\/+$/, '');
      const left: Upload[] = [];
      for (const each of uploads) {
        try {
          await send(into ? `${into}/${each.name}` : each.name, each.file, stopping.signal);
          setSent((count) => count + 1);
        } catch (thrown) {
          left.push({ ...each, problem: (thrown as Error).message });
        }
      }
      await refresh(listFolder, findFiles);
      return { tried: new Set(uploads), left };
    },
    // By now, `uploads` also has the files that were dropped meanwhile.
    onSuccess: ({ tried, left }) => {
      if (stopping.signal.aborted) return;
      const rest = joined(
        left,
        uploads.filter((each) => !tried.has(each)),
      );
      if (rest.length > 0) onChange(rest);
      else onClose();
    },
  });
  const close = (): void => (stopping.abort(), onClose());
  return (
    <Dialog title="Upload files" onClose={close}>
      <form className="stack" onSubmit={(event) => (event.preventDefault(), mutate())}>
        <p className="muted">
          Choose files, or drop files and folders here. Each may have up to {LIMIT}. No file in the
          project is replaced, and hidden files are left out.
        </p>
        <input
          type="file"
          multiple
          aria-label="Files to upload"
          disabled={isPending}
          onChange={({ target }) =>
            onChange(
              joined(
                uploads,
                [...target.files!].map((file) => ({ name: file.name, file })),
              ),
            )
          }
        />
        <ul className="uploads" aria-label="Chosen files">
          {uploads.slice(0, MAX_LISTED).map(({ name, file, problem }, at) => (
            <li key={at}>
              {name} <small>{file && size(file.size)}</small>
              {problem && (
                <p className="notice" data-tone="danger" role="alert">
                  {problem}
                </p>
              )}
            </li>
          ))}
          {uploads.length > MAX_LISTED && (
            <li>and {counted(uploads.length - MAX_LISTED, 'more file')}</li>
          )}
        </ul>
        <label className="field">
          <span>Into the folder</span>
          <input
            placeholder="The project's own"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
        </label>
        <footer className="row dialog-buttons">
          <small className="grow" role="status">
            {sent > 0 && `${counted(sent, 'file')} uploaded`}
          </small>
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button className="primary" disabled={isPending || uploads.length === 0}>
            {isPending ? 'Uploading…' : 'Upload'}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** The server checks this too, but a browser may miss a refusal that comes while it is sending. */
async function send(path: string, file: File | undefined, signal: AbortSignal): Promise<void> {
  // Sending one that has gone, or is forbidden, would look like a fault of the network.
  const start = await file?.slice(0, 1).arrayBuffer().catch(ignore);
  if (!file || !start) throw new Error(UNREADABLE);
  if (file.size > MAX_UPLOAD_BYTES) throw new Error(`it is larger than ${LIMIT}`);
  const found = await call(readFile, { path }, signal);
  if (found?.kind !== 'missing' && found?.kind !== 'link')
    throw new Error(`${path} already exists`);
  await request(uploadFile, { path }, signal, file);
}
