import { type ReactNode, useState } from 'react';
import { navigate } from 'wouter/use-browser-location';

import {
  applyDraft,
  changeDraft,
  discardBuild,
  getBuilder,
  type ShownChange,
  type ShownDraft,
} from '../../api/builder.js';
import { listFolder } from '../../api/files.js';
import { DiffView } from '../common/diff-view.js';
import { ErrorNotice } from '../common/messages.js';
import { refresh, useAction } from '../common/queries.js';
import { useSave } from '../common/saving.js';
import { addressOfFile } from '../editor/address.js';
import { RequestField } from './request-field.js';

const TONES = { new: 'good', changed: 'accent', removed: 'danger' };

interface DraftProps {
  readonly stateId: string;
  readonly draft: ShownDraft;
  readonly mayChange: boolean;
}

/** The tried result and the diff, to apply or to have changed. */
export function DraftCard({ stateId, draft, mayChange }: DraftProps): ReactNode {
  const { machine, test, sample, result, notes, changes } = draft;
  const [apply, change] = [useSave(applyDraft, listFolder), useAction(changeDraft, getBuilder)];
  const discard = useAction(discardBuild, getBuilder);
  const [text, setText] = useState('');
  const open = (): void => {
    navigate(addressOfFile(machine));
    refresh(getBuilder).catch(reportError);
  };
  return (
    <>
      <section className="stack" aria-label="Result">
        <h2>Result</h2>
        <p className="muted">
          The test <code>{test}</code> passes. Check what it gives{sample && `, for ${sample}`}:
        </p>
        <pre className="builder-code builder-result" tabIndex={0}>
          {result}
        </pre>
        {notes.map((note) => (
          <p key={note} className="notice" data-tone="warning">
            {note}
          </p>
        ))}
      </section>
      <section className="stack" aria-label="Changes">
        <h2>Changes</h2>
        {changes.map((each) => (
          <FileChange key={each.path} {...each} />
        ))}
      </section>
      <form
        className="builder-actions stack"
        onSubmit={(event) => {
          event.preventDefault();
          change.mutate({ stateId, text });
        }}
      >
        <ErrorNotice error={apply.error ?? change.error ?? discard.error} />
        {mayChange && (
          <RequestField
            label="What should be different?"
            rows={1}
            value={text}
            onChange={setText}
          />
        )}
        <div className="row">
          <button
            type="button"
            className="primary"
            disabled={apply.isPending || apply.isSuccess}
            onClick={() => apply.mutate({ stateId }, { onSuccess: open })}
          >
            Apply
          </button>
          {mayChange && <button disabled={!text.trim() || change.isPending}>Change it</button>}
          <span className="grow" />
          <button type="button" className="danger" onClick={() => discard.mutate({ stateId })}>
            Discard
          </button>
        </div>
      </form>
    </>
  );
}

/** The data of a test starts folded, unless it replaces some. */
function FileChange({ path, kind, before, after, isTestData }: ShownChange): ReactNode {
  const [isOpen, setOpen] = useState(!isTestData || kind !== 'new');
  return (
    <details
      data-kind={kind}
      open={isOpen}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>
        <code>{path}</code>{' '}
        <span className="badge" data-tone={TONES[kind]}>
          {kind}
        </span>
      </summary>
      {isOpen && <DiffView path={path} before={before} after={after} />}
    </details>
  );
}
