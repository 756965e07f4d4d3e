import './settings.css';

import { type ReactNode, useId, useState } from 'react';

import { getSession, setTrust } from '../../api/session.js';
import { getCommitOnSave, getPython, setCommitOnSave, setPython } from '../../api/settings.js';
import { ErrorNotice } from '../common/messages.js';
import { useAction, useAnswer } from '../common/queries.js';
import { useSave } from '../common/saving.js';
import { useSession } from '../common/session.js';
import { NeedBadge } from './need-badge.js';

export default function SettingsScreen(): ReactNode {
  return (
    <div className="screen settings">
      <h1>Settings</h1>
      <TrustSetting />
      <PythonSetting />
      <CommitSetting />
    </div>
  );
}

function Setting({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section className="card stack" aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </section>
  );
}

function TrustSetting(): ReactNode {
  const { isTrusted, folder } = useSession();
  const trust = useAction(setTrust, getSession, getPython);
  return (
    <Setting title="Trust">
      <div className="row">
        <p className="grow">
          <code>{folder}</code> is <strong>{isTrusted ? 'trusted' : 'not trusted'}</strong>.
        </p>
        <button
          className={isTrusted ? 'danger' : 'primary'}
          onClick={() => trust.mutate({ isTrusted: !isTrusted })}
        >
          {isTrusted ? 'Stop trusting it' : 'Trust this project'}
        </button>
      </div>
      <p className="muted">
        The page starts a project’s commands, modules and git hooks only while you trust it. Runs
        that have begun go on.
      </p>
      <ErrorNotice error={trust.error} />
    </Setting>
  );
}

function PythonSetting(): ReactNode {
  const { data, error } = useAnswer(getPython, {});
  const save = useSave(setPython, getPython);
  const [typed, setTyped] = useState<string>();
  const python = typed ?? data?.written ?? '';
  return (
    <Setting title="Python">
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate({ python }, { onSuccess: () => setTyped(undefined) });
        }}
      >
        <label className="field grow">
          <span>Interpreter</span>
          <input
            value={python}
            placeholder=".venv if there is one, else python3"
            spellCheck={false}
            onChange={({ target }) => setTyped(target.value)}
          />
        </label>
        <button disabled={!data || python === data.written || save.isPending}>Save</button>
      </form>
      {data && (
        <p role="status">
          {data.found && <NeedBadge need={data.found} />} <code>{data.program}</code>{' '}
          <span className="muted">
            {data.found?.detail ?? 'is not started until you trust the project'}
          </span>
        </p>
      )}
      <p className="muted">
        A name on the PATH, or the path of a program or a virtual environment. It is saved as{' '}
        <code>python</code> in the project’s <code>capdag.toml</code>, so the terminal uses it too.
      </p>
      <ErrorNotice error={error ?? save.error} />
    </Setting>
  );
}

function CommitSetting(): ReactNode {
  const { data: isOn, error } = useAnswer(getCommitOnSave, {});
  const set = useAction(setCommitOnSave, getCommitOnSave);
  return (
    <Setting title="File history">
      <label className="row">
        <input
          type="checkbox"
          disabled={isOn === undefined}
          checked={set.isPending ? set.variables.isOn : (isOn ?? false)}
          onChange={({ target }) => set.mutate({ isOn: target.checked })}
        />
        Commit on save
      </label>
      <p className="muted">
        Each save becomes a git commit of that file alone, with whoever saved it as the author.
        Other staged work stays staged. The project must be trusted, and in a repository.
      </p>
      <ErrorNotice error={error ?? set.error} />
    </Setting>
  );
}
