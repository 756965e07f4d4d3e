import './viewer.css';

import { keepPreviousData, useMutation } from '@tanstack/react-query';
import { ArrowDownToLine, Download, FileQuestion } from 'lucide-react';
import { type ReactNode, useState } from 'react';

import { size } from '../../../report/format.js';
import {
  type ContentInfo,
  download as downloadEndpoint,
  type Viewable,
  type Wanted,
} from '../../api/viewer.js';
import { call } from '../common/client.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { Media } from './media.js';
import { PageButtons } from './page-buttons.js';
import { Rows } from './rows.js';

const TITLES = { table: 'Table', json: 'JSON', text: 'Text', image: 'Image', audio: 'Audio' };

const LAST_PAGE = Number.MAX_SAFE_INTEGER;
/** Finding the last page reads the whole file, so a larger one is followed only on request. */
const FOLLOWED_BYTES = 16 << 20;

interface ViewerProps {
  /** The kind of file, such as `projectFiles`. */
  readonly source: Viewable;
  readonly id: string;
  /** Stands in place of the file's name. */
  readonly title?: ReactNode;
  /** The size so far of a file that is still being written, whose end can then be followed. */
  readonly grownTo?: number | undefined;
}

/** Shows a file of any size and type. It fills the height that it is given, and scrolls inside. */
export function Viewer(props: ViewerProps): ReactNode {
  return <OneFile key={`${props.source.content.path} ${props.id}`} {...props} />;
}

function OneFile({ source, id, title, grownTo }: ViewerProps): ReactNode {
  const [wanted, setWanted] = useState<Wanted>(
    (grownTo ?? Infinity) <= FOLLOWED_BYTES ? { page: LAST_PAGE } : {},
  );
  const isFollowing = grownTo !== undefined && wanted.page === LAST_PAGE;
  const options = { placeholderData: keepPreviousData, gcTime: 0 };
  const { data, error, isPlaceholderData } = useAnswer(source.content, { id, ...wanted }, options);
  const download = useMutation({ mutationFn: () => save(source, id) });
  if (!data) return <ErrorNotice error={error} />;
  const { media, page } = data;
  const view = wanted.view ?? media ?? page?.view;
  const views = [...(media ? [media] : []), ...data.views];
  const isMedia = view === 'image' || view === 'audio';
  return (
    <section className="viewer" aria-label={data.name} aria-busy={isPlaceholderData}>
      <header className="row">
        <span className="viewer-title">{title ?? <strong>{data.name}</strong>}</span>
        <small className="grow">{size(data.size)}</small>
        {page && !isMedia && (
          <PageButtons page={page} onGo={(target) => setWanted({ ...target, view: page.view })} />
        )}
        {page && !isMedia && grownTo !== undefined && (
          <button
            className="quiet"
            title="Show the newest lines as they come"
            aria-pressed={isFollowing}
            onClick={() =>
              setWanted({ view: page.view, page: isFollowing ? page.index : LAST_PAGE })
            }
          >
            <ArrowDownToLine /> Follow
          </button>
        )}
        {views.length > 1 &&
          views.map((each) => (
            <button
              key={each}
              className="quiet"
              aria-pressed={each === view}
              onClick={() =>
                setWanted(
                  each === 'image' || each === 'audio'
                    ? {}
                    : { view: each, page: isFollowing ? LAST_PAGE : undefined },
                )
              }
            >
              {TITLES[each]}
            </button>
          ))}
        <button className="quiet" disabled={download.isPending} onClick={() => download.mutate()}>
          <Download /> Download
        </button>
      </header>
      <ErrorNotice error={error ?? download.error} />
      {data.problem && (
        <p className="notice" data-tone="warning" role="status">
          {data.problem} {!page && 'The text view has all of it.'}
        </p>
      )}
      {isMedia ? (
        <Media source={source} id={id} content={data} />
      ) : page ? (
        <Rows
          key={`${page.view} ${page.index}`}
          page={page}
          marked={isFollowing ? page.rows.at(-1)?.number : wanted.row}
        />
      ) : (
        views.length === 0 && <NotShown content={data} />
      )}
    </section>
  );
}

function NotShown({ content }: { content: ContentInfo }): ReactNode {
  return (
    <Empty icon={FileQuestion} title="This file cannot be shown here">
      <p>
        It is {size(content.size)} of {content.mediaType ?? 'bytes that are not text'}. Download it
        to open it in another program.
      </p>
    </Empty>
  );
}

/** The browser streams it to disk, however large it is. */
export async function save(source: Viewable, id: string): Promise<void> {
  const href = `${downloadEndpoint.path}?ticket=${await call(source.ticket, { id })}`;
  Object.assign(document.createElement('a'), { href, download: '' }).click();
}
