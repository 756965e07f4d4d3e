import type { ReactNode } from 'react';

const FORMATS = {
  full: new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' }),
  clock: new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' }),
};

export function Time({ at, as = 'full' }: { at: string; as?: keyof typeof FORMATS }): ReactNode {
  const date = new Date(at);
  return (
    <time dateTime={at} title={at}>
      {Number.isNaN(date.getTime()) ? at : FORMATS[as].format(date)}
    </time>
  );
}
