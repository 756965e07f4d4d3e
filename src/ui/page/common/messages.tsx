import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

import type { Refusal } from '../../api/endpoint.js';
import { Refused } from './client.js';

export type Tone = 'accent' | 'good' | 'warning' | 'danger';

/** Shows nothing without an error. */
export function ErrorNotice({ error }: { error: Error | Refusal | null | undefined }): ReactNode {
  if (!error) return null;
  const shown: Partial<Refusal> = error instanceof Refused ? error.refusal : error;
  return (
    <div className="notice" data-tone="danger" role="alert">
      <strong>{shown.message}</strong>
      {shown.context?.length ? <pre>{shown.context.join('\n')}</pre> : null}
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
