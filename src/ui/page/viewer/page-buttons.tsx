import { ChevronFirst, ChevronLast, ChevronLeft, ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';

import { withCommas } from '../../../report/format.js';
import type { ViewerPage, Wanted } from '../../api/viewer.js';

interface PageButtonsProps {
  readonly page: ViewerPage;
  readonly onGo: (wanted: Wanted) => void;
}

export function PageButtons({ page, onGo }: PageButtonsProps): ReactNode {
  const { view, index, isLast, rows } = page;
  if (index === 0 && isLast) return null;
  const noun = view === 'table' ? 'row' : 'line';
  const [first, last] = [rows[0], rows.at(-1)].map((row) => withCommas(row?.number ?? 0));
  const buttons = [
    ['First page', ChevronFirst, 0, index === 0],
    ['Previous page', ChevronLeft, index - 1, index === 0],
    ['Next page', ChevronRight, index + 1, isLast],
    ['Last page', ChevronLast, Number.MAX_SAFE_INTEGER, isLast],
  ] as const;
  const goToRow = (form: FormData): void => {
    const typed = (form.get('row') as string).replaceAll(',', '');
    if (typed !== '') onGo({ row: Number(typed) });
  };
  return (
    <form className="row viewer-pages" action={goToRow}>
      <small role="status">
        {first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`}
      </small>
      {buttons.map(([label, Icon, to, isThere]) => (
        <button
          key={label}
          type="button"
          className="quiet"
          aria-label={label}
          title={label}
          disabled={isThere}
          onClick={() => onGo({ page: to })}
        >
          <Icon />
        </button>
      ))}
      <input
        name="row"
        inputMode="numeric"
        pattern="[0-9,]{1,15}"
        autoComplete="off"
        aria-label={`Go to ${noun}`}
        placeholder={`Go to ${noun}`}
      />
    </form>
  );
}
