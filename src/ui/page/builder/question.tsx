import type { ReactNode } from 'react';

import { answerBuild, type BuildState, getBuilder } from '../../api/builder.js';
import { ErrorNotice } from '../common/messages.js';
import { useAction } from '../common/queries.js';

interface QuestionProps {
  readonly stateId: string;
  readonly state: BuildState & { is: 'send' | 'run' };
}

/** Asks before the project's files are sent, or before code runs. */
export function Question({ stateId, state }: QuestionProps): ReactNode {
  const answer = useAction(answerBuild, getBuilder);
  const [title, yes, no] =
    state.is === 'send'
      ? ['May the model read these files?', 'Send', "Don't send"]
      : ['May this run, with your rights?', 'Run it', "Don't run"];
  return (
    <section className="card stack" aria-label={title}>
      <h2>{title}</h2>
      {state.is === 'send' ? (
        <>
          <p className="muted">Nothing has been sent yet.</p>
          <Names names={state.files} />
          <Others names={state.data} title="Hidden from the model, but open to code that runs" />
          <Others
            names={state.omitted}
            count={state.omittedCount}
            title="Not copied, so a try that needs them fails"
          />
        </>
      ) : (
        <>
          <p>It {state.reasons.join(', and ')}.</p>
          {state.files.map(({ path, text }) => (
            <figure key={path}>
              <figcaption>{path}</figcaption>
              <pre className="builder-code">{text}</pre>
            </figure>
          ))}
        </>
      )}
      <ErrorNotice error={answer.error} />
      <div className="row">
        {[yes, no].map((label) => (
          <button
            key={label}
            className={label === yes ? 'primary' : undefined}
            disabled={answer.isPending}
            onClick={() => answer.mutate({ stateId, isYes: label === yes })}
          >
            {label}
          </button>
        ))}
      </div>
    </section>
  );
}

function Names({ names }: { names: readonly string[] }): ReactNode {
  return <pre className="builder-code builder-names">{names.join('\n')}</pre>;
}

function Others(props: { names: readonly string[]; count?: number; title: string }): ReactNode {
  const { names, count = names.length, title } = props;
  if (names.length === 0) return null;
  return (
    <details>
      <summary>
        {title} ({count})
      </summary>
      <Names names={count > names.length ? [...names, '…'] : names} />
    </details>
  );
}
