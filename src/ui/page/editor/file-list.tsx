import './file-list.css';

import { keepPreviousData } from '@tanstack/react-query';
import {
  ChevronDown,
  ChevronRight,
  File,
  FilePlus,
  FolderPlus,
  Pencil,
  Trash2,
  Upload,
  Workflow,
} from 'lucide-react';
import { type KeyboardEvent, memo, type ReactNode, useState } from 'react';
import { Link } from 'wouter';

import { type FolderEntry, findFiles, listFolder } from '../../api/files.js';
import { ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { addressOfFile, folderOf, isMachine, isWithin, nameOf } from './address.js';
import { useEditedFiles } from './edited-files.js';
import type { EntryAction } from './entry-dialogs.js';

const PAGE = 200;
const POLL_MS = 1000;

interface ListProps {
  /** The path of the open file, or empty. */
  readonly open: string;
  readonly onAction: (action: EntryAction) => void;
}

export function FileList({ onUpload, ...props }: ListProps & { onUpload: () => void }): ReactNode {
  const { open, onAction } = props;
  const [filter, setFilter] = useState('');
  const unsaved = useEditedFiles().unsavedPaths();
  const folder = folderOf(open);
  return (
    <nav className="file-list" aria-label="Files" onKeyDown={moveFocus}>
      <header className="row">
        <input
          className="grow"
          type="search"
          placeholder="Find a file"
          aria-label="Find a file"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
        <button
          className="quiet"
          aria-label="New file"
          title="New file"
          onClick={() => onAction({ kind: 'new file', path: `${folder}job.machine` })}
        >
          <FilePlus />
        </button>
        <button
          className="quiet"
          aria-label="New folder"
          title="New folder"
          onClick={() => onAction({ kind: 'new folder', path: folder })}
        >
          <FolderPlus />
        </button>
        <button className="quiet" aria-label="Upload" title="Upload files" onClick={onUpload}>
          <Upload />
        </button>
      </header>
      <div className="entries">
        {filter.trim() ? (
          <Matches {...props} text={filter.trim()} />
        ) : (
          <Folder {...props} path="." />
        )}
      </div>
      {unsaved.length > 0 && (
        <section aria-label="Unsaved">
          <h3 className="muted">Unsaved</h3>
          {unsaved.map((path) => (
            <Link key={path} href={addressOfFile(path)} title={path}>
              {nameOf(path)}
            </Link>
          ))}
        </section>
      )}
    </nav>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>('input, .entry-name')];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
}

/** Memoised, since the screen is rendered again at each key. */
const Folder = memo(function Entries({ path, ...props }: ListProps & { path: string }): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const options = { refetchInterval: POLL_MS, placeholderData: keepPreviousData };
  const { data, error } = useAnswer(listFolder, { path, limit }, options);
  if (!data) return <ErrorNotice error={error} />;
  return (
    <ul>
      {data.entries.map((entry) => (
        <Row key={entry.path} {...props} entry={entry} />
      ))}
      {data.entries.length === 0 && <li className="remark">No files</li>}
      {data.hasMore && (
        <li>
          <button className="quiet entry-name" onClick={() => setLimit(limit + PAGE)}>
            Show more
          </button>
        </li>
      )}
    </ul>
  );
});

function Matches({ text, ...props }: ListProps & { text: string }): ReactNode {
  const { data, error } = useAnswer(findFiles, { text }, { placeholderData: keepPreviousData });
  if (!data) return <ErrorNotice error={error} />;
  return (
    <ul>
      {data.entries.map((entry) => (
        <Row key={entry.path} {...props} entry={entry} showsFolder />
      ))}
      {data.hasMore && <li className="remark">There may be more.</li>}
      {!data.hasMore && data.entries.length === 0 && <li className="remark">No file matches.</li>}
    </ul>
  );
}

interface RowProps extends ListProps {
  readonly entry: FolderEntry;
  readonly showsFolder?: boolean;
}

function Row({ entry, showsFolder, ...props }: RowProps): ReactNode {
  const [{ path, isFolder }, { open, onAction }] = [entry, props];
  const holdsOpen = isWithin(path, open);
  const [state, setState] = useState({ open, isExpanded: holdsOpen });
  if (state.open !== open) setState({ open, isExpanded: state.isExpanded || holdsOpen });
  const { isExpanded } = state;
  const label = (
    <span>
      {nameOf(path)} {showsFolder && <small>{folderOf(path)}</small>}
    </span>
  );
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    if (key === 'F2') onAction({ kind: 'rename', ...entry });
    if (key === 'Delete') onAction({ kind: 'delete', ...entry });
  };
  return (
    <li>
      <div className="entry" onKeyDown={onKeyDown}>
        {isFolder ? (
          <button
            className="entry-name"
            title={path}
            aria-expanded={isExpanded}
            onClick={() => setState({ open, isExpanded: !isExpanded })}
          >
            {isExpanded ? <ChevronDown /> : <ChevronRight />} {label}
          </button>
        ) : (
          <Link
            className="entry-name"
            title={path}
            href={addressOfFile(path)}
            aria-current={path === open ? 'page' : undefined}
          >
            {isMachine(path) ? <Workflow /> : <File />} {label}
          </Link>
        )}
        <button
          className="quiet"
          aria-label={`Rename ${path}`}
          title="Rename (F2)"
          tabIndex={-1}
          onClick={() => onAction({ kind: 'rename', ...entry })}
        >
          <Pencil />
        </button>
        <button
          className="quiet"
          aria-label={`Delete ${path}`}
          title="Delete (Del)"
          tabIndex={-1}
          onClick={() => onAction({ kind: 'delete', ...entry })}
        >
          <Trash2 />
        </button>
      </div>
      {isFolder && isExpanded && <Folder {...props} path={path} />}
    </li>
  );
}
