import { Check, ChevronLeft, ChevronRight, ChevronsLeft, ChevronsRight, Copy } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';

import { withCommas } from '../../../report/format.js';
import type { Page } from '../../api/runs.js';

export function CommandBox({ line }: { line: string }): ReactNode {
  const [copied, setCopied] = useState<string>();
  const code = useRef<HTMLElement>(null);
  const copy = (): void => {
    // It stays selected, for a browser that refuses the clipboard.
    getSelection()?.selectAllChildren(code.current!);
    navigator.clipboard.writeText(line).then(
      () => setCopied(line),
      () => setCopied(undefined),
    );
  };
  return (
    <div className="command-box">
      <code ref={code} role="group" aria-label="Command">
        {line}
      </code>
      <button type="button" className="quiet" aria-label="Copy the command" onClick={copy}>
        {copied === line ? <Check /> : <Copy />}
      </button>
    </div>
  );
}

interface PagerProps {
  readonly page: Page<unknown>;
  readonly size: number;
  readonly onGo: (offset: number) => void;
}

/** An offset that stays on the last page as a list grows. */
export const LAST_PAGE = Number.MAX_SAFE_INTEGER;

export function Pager({ page: { offset, rows, total }, size, onGo }: PagerProps): ReactNode {
  if (rows.length === total) return null;
  const end = offset + rows.length;
  const moves = [
    ['First page', ChevronsLeft, 0, offset === 0],
    ['Previous page', ChevronLeft, Math.max(0, offset - size), offset === 0],
    ['Next page', ChevronRight, end, end === total],
    ['Last page', ChevronsRight, LAST_PAGE, end === total],
  ] as const;
  return (
    <nav className="row run-pager" aria-label="Pages">
      <small>{`${withCommas(offset + 1)}–${withCommas(end)} of ${withCommas(total)}`}</small>
      {moves.map(([label, Icon, to, isThere]) => (
        <button
          key={label}
          className="quiet"
          aria-label={label}
          disabled={isThere}
          onClick={() => onGo(to)}
        >
          <Icon />
        </button>
      ))}
    </nav>
  );
}

export function GapNotice({ page }: { page: Page<unknown> }): ReactNode {
  return (
    page.hasGap && <p className="notice">There were too many to keep, so the oldest are missing.</p>
  );
}
