import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

import type { Refusal } from '../../api/endpoint.js';
import { Refused } from './client.js';
import { Printed } from './printed.js';

export type Tone = 'accent' | 'good' | 'warning' | 'danger';

interface ErrorProps {
  readonly error: Error | Refusal | null | undefined;
  /** The folder that its paths start from, if that is not the project's. */
  readonly folder?: string;
}

/** Shows nothing without an error. */
export function ErrorNotice({ error, folder }: ErrorProps): ReactNode {
  if (!error) return null;
  const shown: Partial<Refusal> = error instanceof Refused ? error.refusal : error;
  return (
    <div className="notice" data-tone="danger" role="alert">
      <strong>{shown.message}</strong>
      {shown.context?.length ? (
        <pre>
          <Printed text={shown.context.join('\n')} folder={folder} />
        </pre>
      ) : null}
      {shown.hint && <p className="muted">Hint: {shown.hint}</p>}
    </div>
  );
}

interface EmptyProps {
  readonly icon: LucideIcon;
  readonly title: string;
  readonly children?: ReactNode;
}

/** Says why there is nothing to show, and what to do next. */
export function Empty({ icon: Icon, title, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}
