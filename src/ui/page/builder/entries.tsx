import { Check, CircleAlert, Ellipsis } from 'lucide-react';
import type { ReactNode } from 'react';

import type { BuildEntry } from '../../api/builder.js';

/** What the user and the model have said, and the model's steps. All of it is plain text. */
export function Entries({ entries }: { entries: readonly BuildEntry[] }): ReactNode {
  return (
    <ol className="builder-entries">
      {entries.map((entry, at) => (
        <li key={at} data-kind={entry.kind}>
          {entry.kind === 'call' ? <Call {...entry} /> : entry.text.trim()}
          {entry.kind === 'request' && entry.samples.length > 0 && (
            <small>Samples: {entry.samples.join(', ')}</small>
          )}
        </li>
      ))}
    </ol>
  );
}

function Call({ text, isDone, cause }: BuildEntry & { kind: 'call' }): ReactNode {
  if (cause === undefined) {
    return (
      <div className="row" data-tone={isDone ? 'good' : undefined}>
        {isDone ? <Check aria-label="Done" /> : <Ellipsis aria-label="Not done" />}
        <code>{text}</code>
      </div>
    );
  }
  return (
    <details>
      <summary className="row" data-tone="danger" title="Show why it failed">
        <CircleAlert aria-label="Failed" />
        <code>{text}</code>
        <span className="builder-why">Why?</span>
      </summary>
      <pre className="builder-code">{cause}</pre>
    </details>
  );
}
