import './files-screen.css';

import { PanelLeft, Sparkles } from 'lucide-react';
import { type ReactNode, useCallback, useState } from 'react';

import { LazyPart } from '../common/lazy-part.js';
import { ErrorNotice } from '../common/messages.js';
import { folderOf, nameOf, useAddressedPath } from './address.js';
import { type EntryAction, EntryDialog } from './entry-dialogs.js';
import { EditorTools, FileEditor, type View, viewsOf } from './file-editor.js';
import { FileList } from './file-list.js';
import { EditedMachineContext } from './edited-machine.js';
import { BuilderPanel } from './panels.js';
import { UneditedFile } from './unedited-file.js';
import { dropHandlers, joined, type Upload, UploadDialog } from './upload.js';
import { useMachine } from './use-machine.js';
import { useOpenFile } from './use-open-file.js';
import { Welcome } from './welcome.js';

const BUILDER_KEY = 'capdag.builder';
const NARROW_PIXELS = 1200;

export function FilesScreen(): ReactNode {
  const path = useAddressedPath();
  const { file, content, error } = useOpenFile(path);

  const { views, usual, key } = viewsOf(path ?? '');
  const [chosen, setChosen] = useState<View>();
  const view =
    [chosen, localStorage.getItem(key) as View].find((each) => views.includes(each!)) ?? usual;
  const chooseView = (each: View): void => {
    localStorage.setItem(key, each);
    setChosen(each);
  };
  const showText = useCallback(() => (view === 'Canvas' ? setChosen('Both') : undefined), [view]);
  const { machine, error: analysisError } = useMachine(file, showText);
  const [action, setAction] = useState<EntryAction>();
  const [uploads, setUploads] = useState<readonly Upload[]>();
  const onUpload = useCallback(() => setUploads([]), []);
  // Undefined until it is first opened. After that it stays mounted, to keep its conversation.
  const [showsBuilder, setShowsBuilder] = useState<boolean | undefined>(
    sessionStorage.getItem(BUILDER_KEY) === 'true' || undefined,
  );
  const toggleBuilder = (): void => {
    sessionStorage.setItem(BUILDER_KEY, String(!showsBuilder));
    setShowsBuilder(!showsBuilder);
  };
  // Until the user chooses, the list makes way for the builder in a narrow window.
  const [wantsList, setWantsList] = useState<boolean>();
  const showsList = wantsList ?? !(showsBuilder && innerWidth < NARROW_PIXELS);

  return (
    <EditedMachineContext value={machine}>
      <div
        className="files-screen"
        {...dropHandlers((more) => setUploads((chosen) => joined(chosen, more)))}
      >
        {showsList && <FileList open={path ?? ''} onAction={setAction} onUpload={onUpload} />}
        <div className="editor">
          <header className="toolbar row">
            <button
              className="quiet"
              aria-label="File list"
              title="File list"
              aria-expanded={showsList}
              onClick={() => setWantsList(!showsList)}
            >
              <PanelLeft />
            </button>
            <h1 className="grow" title={path}>
              <span className="muted">{folderOf(path ?? '')}</span>
              <span>{nameOf(path ?? 'Files')}</span>
            </h1>
            {file && <EditorTools file={file} view={view} setView={chooseView} />}
            <button aria-pressed={!!showsBuilder} onClick={toggleBuilder}>
              <Sparkles /> <span className="tool-label">Builder</span>
            </button>
          </header>
          <ErrorNotice error={error ?? analysisError} />
          {file && <FileEditor key={path} file={file} view={view} />}
          {!file && content && <UneditedFile path={path!} content={content} onAction={setAction} />}
          {path === undefined && <Welcome onAction={setAction} onUpload={onUpload} />}
        </div>
        {uploads && (
          <UploadDialog
            folder={folderOf(path ?? '')}
            uploads={uploads}
            onChange={setUploads}
            onClose={() => setUploads(undefined)}
          />
        )}
        {showsBuilder !== undefined && (
          <aside className="side-panel" aria-label="Builder" hidden={!showsBuilder}>
            <LazyPart>
              <BuilderPanel />
            </LazyPart>
          </aside>
        )}
      </div>
      {action && <EntryDialog action={action} onClose={() => setAction(undefined)} />}
    </EditedMachineContext>
  );
}
