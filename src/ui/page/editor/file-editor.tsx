import { EditorView } from '@codemirror/view';
import { Redo2, RotateCcw, Undo2 } from 'lucide-react';
import { type ReactNode, useEffect, useLayoutEffect, useRef } from 'react';
import { useSearchParams } from 'wouter';

import { LazyPart } from '../common/lazy-part.js';
import { ErrorNotice } from '../common/messages.js';
import { isMachine, isRunnable, isTableFile } from './address.js';
import { DiskNotice } from './disk-notice.js';
import { Drawer } from './drawer.js';
import type { EditedFile } from './edited-file.js';
import { FileViewer } from './file-viewer.js';
import { useEditedMachine } from './edited-machine.js';
import { CanvasPanel, FlowPanel } from './panels.js';
import { StatusesProvider } from './statuses.js';

const GRAPH_VIEWS = ['Text', 'Both', 'Canvas'] as const;
const TABLE_VIEWS = ['Edit', 'Table'] as const;
export type View = (typeof GRAPH_VIEWS | typeof TABLE_VIEWS)[number];

/** The ways to show a kind of file, and where the browser keeps the user's choice. */
export function viewsOf(path: string): { views: readonly View[]; usual: View; key: string } {
  return isTableFile(path)
    ? { views: TABLE_VIEWS, usual: 'Edit', key: 'capdag.table-view' }
    : { views: GRAPH_VIEWS, usual: 'Both', key: 'capdag.view' };
}

interface ToolsProps {
  readonly file: EditedFile;
  readonly view: View;
  readonly setView: (view: View) => void;
}

/** The editor's part of the toolbar. */
export function EditorTools({ file, view, setView }: ToolsProps): ReactNode {
  const { undo, redo } = useEditedMachine();
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== 's') return;
      event.preventDefault();
      save(file);
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [file]);
  const isSaved = !file.draft && !file.onDisk;
  return (
    <>
      {(isRunnable(file.path, file.text) || isTableFile(file.path)) && (
        <div className="views" role="group" aria-label="View">
          {viewsOf(file.path).views.map((each) => (
            <button key={each} aria-pressed={each === view} onClick={() => setView(each)}>
              {each}
            </button>
          ))}
        </div>
      )}
      <button className="quiet" aria-label="Undo" title="Undo" onClick={undo}>
        <Undo2 />
      </button>
      <button className="quiet" aria-label="Redo" title="Redo" onClick={redo}>
        <Redo2 />
      </button>
      <button
        className="quiet"
        aria-label="Revert"
        title="Go back to the saved text"
        disabled={!file.draft}
        onClick={() => file.reset()}
      >
        <RotateCcw />
      </button>
      <button
        className={isSaved ? 'save' : 'save primary'}
        title="Ctrl-S"
        disabled={isSaved}
        onClick={() => save(file)}
      >
        {isSaved ? 'Saved' : 'Save'}
      </button>
    </>
  );
}

function save(file: EditedFile): void {
  // The file keeps the error, and the editor shows it.
  file.save().catch(() => {});
}

export function FileEditor({ file, view }: { file: EditedFile; view: View }): ReactNode {
  useEffect(() => file.view.focus(), [file]);
  const line = Math.floor(Number(useSearchParams()[0].get('line')));
  useEffect(() => {
    if (!(line >= 1)) return;
    const { doc } = file.view.state;
    const { from, to } = doc.line(Math.min(line, doc.lines));
    const effects = EditorView.scrollIntoView(from, { y: 'center' });
    file.view.dispatch({ selection: { anchor: to }, effects });
  }, [file, line]);
  const showsTable = isTableFile(file.path) && view === 'Table';
  const showsCanvas = isRunnable(file.path, file.text) && view !== 'Text';
  return (
    <StatusesProvider>
      <DiskNotice file={file} />
      <ErrorNotice error={file.saveError} />
      <div className="panes">
        {!showsTable && (!showsCanvas || view === 'Both') && <TextPane file={file} />}
        {showsTable && (
          <FileViewer
            path={file.path}
            version={file.version}
            title={file.draft ? 'As saved, without your edits' : 'As saved'}
          />
        )}
        {showsCanvas && (
          <div className="canvas-pane">
            <LazyPart>
              {isMachine(file.path) ? (
                <CanvasPanel />
              ) : (
                <FlowPanel path={file.path} version={file.version} />
              )}
            </LazyPart>
          </div>
        )}
      </div>
      <Drawer />
    </StatusesProvider>
  );
}

function TextPane({ file: { view } }: { file: EditedFile }): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    parent.current!.append(view.dom);
    view.dispatch({ scrollIntoView: true });
    return () => view.dom.remove();
  }, [view]);
  return <div className="text-pane" ref={parent} />;
}
