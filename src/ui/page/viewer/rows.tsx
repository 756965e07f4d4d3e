import type { ReactNode } from 'react';

import { counted, withCommas } from '../../../report/format.js';
import type { ViewerPage } from '../../api/viewer.js';

const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|[^\s"[\]{},]+)/;

const scrollTo = (row: HTMLElement | null): void => row?.scrollIntoView({ block: 'center' });

/** `marked` is the number of the row that was asked for. */
export function Rows({
  page,
  marked,
}: {
  page: ViewerPage;
  marked: number | undefined;
}): ReactNode {
  const { view, columns, moreColumns, rows } = page;
  const isTable = view === 'table';
  if (rows.length === 0 && !isTable) return <p className="muted viewer-note">It is empty.</p>;
  return (
    <div className="viewer-rows" data-view={view} tabIndex={0} role="group" aria-label="Content">
      <table>
        {isTable && (
          <thead>
            <tr>
              <td />
              {columns.map((name, at) => (
                <th key={at} scope="col">
                  {name}
                </th>
              ))}
              {moreColumns > 0 && <th>and {counted(moreColumns, 'more column')}</th>}
            </tr>
          </thead>
        )}
        <tbody>
          {rows.map(({ number, cells }, at) => {
            const isNew = number !== rows[at - 1]?.number;
            const isMarked = isNew && number === marked;
            return (
              <tr key={at} aria-current={isMarked} ref={isMarked ? scrollTo : undefined}>
                <th scope="row">{isNew && withCommas(number)}</th>
                {isTable ? (
                  columns.map((_, place) => (
                    <td key={place}>
                      <div>{cells[place]}</div>
                    </td>
                  ))
                ) : (
                  <td>{view === 'json' ? coloured(cells[0]!) : cells[0]}</td>
                )}
              </tr>
            );
          })}
        </tbody>
      </table>
      {rows.length === 0 && <p className="muted viewer-note">It has no rows.</p>}
    </div>
  );
}

function coloured(line: string): ReactNode {
  return line.split(JSON_TOKEN).map((part, at) => {
    if (at % 2 === 0) return part;
    const kind = !part.startsWith('"') ? 'literal' : part.endsWith(':') ? 'name' : 'string';
    return (
      <span key={at} className={`json-${kind}`}>
        {part}
      </span>
    );
  });
}
