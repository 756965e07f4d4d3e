import './history-panel.css';

import { useMutation } from '@tanstack/react-query';
import { GitBranch, GitCommitVertical, RotateCcw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';

import { listFolder } from '../../api/files.js';
import { type Commit, getFileLog, getVersion, restoreVersion } from '../../api/versions.js';
import { Refused } from '../common/client.js';
import { DiffView } from '../common/diff-view.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { refresh, useAnswer } from '../common/queries.js';
import { callSaving } from '../common/saving.js';
import { TrustButton, useSession } from '../common/session.js';
import { Time } from '../common/time.js';
import { addressOfFile } from '../editor/address.js';
import { useEditedFiles } from '../editor/edited-files.js';
import { toEdited } from '../editor/line-ends.js';
import { useEditedMachine } from '../editor/edited-machine.js';

/** The open file's commits, and what each changed. */
export default function HistoryPanel(): ReactNode {
  const { path } = useEditedMachine();
  const { data: log, error } = useAnswer(getFileLog, { path });
  const [chosen, choose] = useState<string>();
  if (error) return <ErrorNotice error={error} />;
  if (!log) return null;
  if (log.kind !== 'log' || log.commits.length === 0) return <NoHistory kind={log.kind} />;
  const commit = log.commits.find(({ id }) => id === chosen) ?? log.commits[0]!;
  return (
    <div className="file-history">
      <ol aria-label="Commits">
        {log.commits.map(({ id, subject, author, time, from }) => (
          <li key={id}>
            <button className="quiet" aria-pressed={id === commit.id} onClick={() => choose(id)}>
              <span title={subject}>{subject}</span>
              <small>
                {author} · <Time at={time} />
              </small>
              {from && <small title={from}>from {from}</small>}
            </button>
          </li>
        ))}
        {log.hasMore && <li className="muted">Older commits are left out.</li>}
      </ol>
      <CommitView commit={commit} />
    </div>
  );
}

function NoHistory({ kind }: { kind: 'log' | 'no-git' | 'no-repository' }): ReactNode {
  const next = (
    <>
      turn on <Link href="/settings">commit on save</Link>
    </>
  );
  if (kind === 'log')
    return (
      <Empty icon={GitCommitVertical} title="This file is in no commit yet">
        <p>Commit it in a terminal, or {next}.</p>
      </Empty>
    );
  return (
    <Empty
      icon={GitBranch}
      title={kind === 'no-git' ? 'git is not installed' : 'This project is not in git'}
    >
      <p>
        To keep the versions of its files, {kind === 'no-git' && 'install git, '}run{' '}
        <code>git init</code> in its folder, and {next}.
      </p>
    </Empty>
  );
}

function CommitView({ commit: { id } }: { commit: Commit }): ReactNode {
  const { path, text } = useEditedMachine();
  const { isTrusted } = useSession();
  const files = useEditedFiles();
  const [isAgainstText, setAgainstText] = useState(false);
  const { data: version, error } = useAnswer(getVersion, { path, commit: id });
  const restore = useMutation({
    mutationFn: async () => {
      const file = files.get(path)!;
      // The server keeps what is on disk, so unsaved edits go there first.
      await file.save().catch(({ message }: Error) => {
        const hint = file.onDisk && 'settle that above the text, and restore again';
        throw new Refused({ kind: 'NotSaved', message: `Nothing was restored: ${message}`, hint });
      });
      const done = await callSaving(restoreVersion, { path, commit: id });
      await Promise.all([file.followDisk(), refresh(listFolder)]);
      return { ...done, id };
    },
  });
  const [before, after] = [version?.before, version?.after].map((each) => toEdited(each ?? '')) as [
    string,
    string,
  ];
  const [shownBefore, shownAfter] = isAgainstText ? [after, text] : [before, after];
  const { data: restored } = restore;
  return (
    <section className="stack" aria-label="Commit">
      <header className="row">
        <div className="views" role="group" aria-label="Compare">
          <button aria-pressed={!isAgainstText} onClick={() => setAgainstText(false)}>
            In this commit
          </button>
          <button aria-pressed={isAgainstText} onClick={() => setAgainstText(true)}>
            Since then
          </button>
        </div>
        <code className="muted grow">{id.slice(0, 7)}</code>
        <button
          disabled={!isTrusted || !version || after === text || restore.isPending}
          onClick={() => restore.mutate()}
        >
          <RotateCcw /> Restore
        </button>
      </header>
      {!isTrusted && (
        <div className="notice row">
          <p className="grow">Restoring runs the repository’s filters, so it needs your trust.</p>
          <TrustButton />
        </div>
      )}
      <ErrorNotice error={error ?? restore.error} />
      {restored && (
        <p className="notice" data-tone="good" role="status">
          Restored {restored.id.slice(0, 7)}.{' '}
          {restored.copy && (
            <>
              The text that was in no commit is kept as{' '}
              <Link href={addressOfFile(restored.copy)}>{restored.copy}</Link>.
            </>
          )}
        </p>
      )}
      {version &&
        (shownBefore === shownAfter ? (
          <p className="muted">The text is the same.</p>
        ) : (
          <DiffView path={path} before={shownBefore} after={shownAfter} />
        ))}
    </section>
  );
}
