import { CircleCheck, CircleX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';

import type { Problem } from '../../api/analysis.js';
import { TrustButton, useSession } from '../common/session.js';
import { addressOfFile } from './address.js';
import { useEditedMachine } from './edited-machine.js';

export function ProblemsPanel(): ReactNode {
  const [{ analysis }, { isTrusted }] = [useEditedMachine(), useSession()];
  if (!analysis) return <p className="problems muted">Checking…</p>;
  const { problems, unseen, isLoading } = analysis;
  return (
    <div className="problems stack">
      {problems.length > 0 && (
        <ul aria-label="Problems">
          {problems.map((problem, index) => (
            <ProblemItem key={index} problem={problem} />
          ))}
        </ul>
      )}
      {isLoading && <p className="muted">Still waiting for a module or a registry…</p>}
      {!isTrusted && unseen.length > 0 && (
        <div className="notice row" data-tone="warning">
          <p className="grow">
            Not checked: <code>{unseen.join(', ')}</code>. To learn about these caps, the project’s
            code has to run, with your rights.
          </p>
          <TrustButton />
        </div>
      )}
      {problems.length + unseen.length === 0 && !isLoading && (
        <p className="row" data-tone="good">
          <CircleCheck /> No problems.
        </p>
      )}
    </div>
  );
}

function ProblemItem({ problem: { at, message, context, hint } }: { problem: Problem }): ReactNode {
  const { path, reveal } = useEditedMachine();
  return (
    <li data-tone="danger">
      <CircleX />
      <div className="grow">
        <p>{message}</p>
        {context?.length ? <pre className="muted">{context.join('\n')}</pre> : null}
        {hint && <p className="muted">Hint: {hint}</p>}
      </div>
      {at?.file === path && (
        <button className="quiet" onClick={() => reveal(at.offset, at.end_offset)}>
          Line {at.line}
        </button>
      )}
      {at && at.file !== path && (
        <Link href={addressOfFile(at.file)}>
          {at.file}:{at.line}
        </Link>
      )}
    </li>
  );
}
