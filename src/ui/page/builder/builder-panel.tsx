import './builder.css';

import { KeyRound, Square } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useRef, useState } from 'react';

import { discardBuild, getBuilder, type ShownBuild, stopBuild } from '../../api/builder.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAction, useAnswer } from '../common/queries.js';
import { IfTrusted } from '../common/session.js';
import { DraftCard } from './draft-card.js';
import { Entries } from './entries.js';
import { Question } from './question.js';
import { type Request, BuildForm } from './build-form.js';

/** Asking holds none of the browser's few connections, and pauses while the tab is hidden. */
const WORKING_POLL_MS = 200;
const WAITING_POLL_MS = 3000;
/** A reader who has scrolled further up than this is not moved. */
const NEAR_END_PIXELS = 60;

export default function BuilderPanel(): ReactNode {
  const { data, error } = useAnswer(
    getBuilder,
    {},
    {
      refetchInterval: ({ state }) => {
        const build = state.data?.build;
        return build ? (build.state.is === 'working' ? WORKING_POLL_MS : WAITING_POLL_MS) : false;
      },
    },
  );
  const [request, setRequest] = useState<Request>({ description: '', samples: [''], model: '' });
  if (data?.build?.state.is === 'applied' && request.description !== '')
    setRequest({ ...request, description: '' });
  if (!data) return <ErrorNotice error={error} />;
  const { provider, build } = data;
  if ('problem' in provider) return <NoKey problem={provider.problem} />;
  return (
    <IfTrusted>
      {build ? (
        <Conversation build={build} error={error} />
      ) : (
        <BuildForm provider={provider} request={request} onChange={setRequest} />
      )}
    </IfTrusted>
  );
}

function NoKey({ problem }: { problem: string }): ReactNode {
  return (
    <div className="builder-form">
      <Empty icon={KeyRound} title="The builder needs a model">
        <p>Stop the server, and start it again with a provider's key:</p>
        <pre className="builder-code">ANTHROPIC_API_KEY=… capdag ui</pre>
        <pre className="builder-code">OPENAI_API_KEY=… capdag ui</pre>
        <p>A local server needs no key:</p>
        <pre className="builder-code">OPENAI_BASE_URL=http://127.0.0.1:8080/v1 capdag ui</pre>
        <small>The server says: {problem}</small>
      </Empty>
    </div>
  );
}

function Conversation({ build, error }: { build: ShownBuild; error: Error | null }): ReactNode {
  const { stateId, state, entries, tokens } = build;
  const [stop, discard] = [useAction(stopBuild, getBuilder), useAction(discardBuild, getBuilder)];
  const [scroller, outcome] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) scroller.current!.scrollTop = scroller.current!.scrollHeight;
  }, [entries, scroller]);
  // What needs an answer is read from its start.
  useLayoutEffect(() => {
    scroller.current!.scrollTop = outcome.current!.offsetTop - NEAR_END_PIXELS;
  }, [stateId, scroller, outcome]);

  const draft = state.is === 'draft' || state.is === 'ended' ? state.draft : undefined;
  const isOver = !draft && (state.is === 'ended' || state.is === 'applied');
  return (
    <div className="builder">
      <header className="row">
        <strong className="grow" role="status">
          {state.is === 'ended' && state.failure ? 'Failed' : STATUS[state.is]}
        </strong>
        {tokens > 0 && <small>{tokens.toLocaleString('en')} tokens</small>}
        {!draft && !isOver && (
          <button disabled={stop.isPending} onClick={() => stop.mutate({})}>
            <Square /> Stop
          </button>
        )}
        {isOver && <button onClick={() => discard.mutate({ stateId })}>New build</button>}
      </header>
      <ErrorNotice error={error ?? stop.error ?? discard.error} />
      <div
        className="builder-scroller stack"
        ref={scroller}
        tabIndex={0}
        role="region"
        aria-label="The build"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS)
        }
      >
        <Entries entries={entries} />
        <div className="stack" ref={outcome} key={stateId}>
          {(state.is === 'send' || state.is === 'run') && (
            <Question stateId={stateId} state={state} />
          )}
          {state.is === 'ended' && <ErrorNotice error={state.failure} />}
          {state.is === 'ended' && (
            <p className="muted">
              {draft ? 'You can still apply the last draft that passed.' : 'Nothing was written.'}
            </p>
          )}
          {draft && <DraftCard stateId={stateId} draft={draft} mayChange={state.is === 'draft'} />}
          {state.is === 'applied' && (
            <p className="notice" data-tone="good">
              Wrote {state.files === 1 ? 'one file' : `${state.files} files`} for{' '}
              <code>{state.machine}</code>.
            </p>
          )}
        </div>
      </div>
    </div>
  );
}

const STATUS = {
  working: 'Working…',
  send: 'Waiting for you',
  run: 'Waiting for you',
  draft: 'Ready to apply',
  ended: 'Stopped',
  applied: 'Applied',
};
