import type { ReactNode } from 'react';

import type { Need } from '../../../project/needs/need.js';

const LOOKS = {
  found: ['good', 'Found'],
  missing: ['danger', 'Missing'],
  unsure: ['warning', 'Not found'],
} as const;

export function NeedBadge({ need: { state } }: { need: Need }): ReactNode {
  const [tone, label] = LOOKS[state];
  return (
    <span className="badge" data-tone={tone}>
      {label}
    </span>
  );
}
