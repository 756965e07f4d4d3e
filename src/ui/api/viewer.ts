import * as v from 'valibot';

import { type Endpoint, endpoint, queryNumber, type Role } from './endpoint.js';

const TEXT_VIEWS = ['table', 'json', 'text'] as const;
export type TextView = (typeof TEXT_VIEWS)[number];

interface PageRow {
  /** Counted from 1. The pieces of a long line have the same one. */
  readonly number: number;
  /** A line is one cell. A field that a record lacks is null. */
  readonly cells: readonly (string | null)[];
}

export interface ViewerPage {
  readonly view: TextView;
  /** Counted from 0. */
  readonly index: number;
  readonly isLast: boolean;
  readonly columns: readonly string[];
  /** How many further columns the table has. */
  readonly moreColumns: number;
  readonly rows: readonly PageRow[];
}

export interface ContentInfo {
  readonly name: string;
  readonly size: number;
  /** As in "image/png", if the name tells. */
  readonly mediaType: string | undefined;
  /** Set for the few types that a browser may show, up to a size. */
  readonly media?: 'image' | 'audio' | undefined;
  /** The best first. There are none unless it is text. */
  readonly views: readonly TextView[];
  readonly page?: ViewerPage | undefined;
  /** Why the view that was asked for, or the best one, cannot be given. */
  readonly problem?: string | undefined;
}

/** The page with that index, or with that row. Past the end, it is the last. */
export interface Wanted {
  readonly view?: TextView | undefined;
  readonly page?: number | undefined;
  readonly row?: number | undefined;
}

/** The endpoints for one kind of file, each named by an id. `viewerRoutes` serves them. */
export interface Viewable {
  readonly content: Endpoint<Wanted & { readonly id: string }, ContentInfo>;
  readonly bytes: Endpoint<{ readonly id: string }, Response>;
  /** Gives a ticket for `download`. */
  readonly ticket: Endpoint<{ readonly id: string }, string>;
}

export function viewable(path: `/api/${string}`, role: Role): Viewable {
  const id = v.string();
  return {
    content: endpoint<ContentInfo>('GET', `${path}/content`, { role })({
      id,
      view: v.optional(v.picklist(TEXT_VIEWS)),
      page: v.optional(queryNumber),
      row: v.optional(queryNumber),
    }),
    bytes: endpoint<Response>('GET', `${path}/bytes`, { role })({ id }),
    ticket: endpoint<string>('POST', `${path}/ticket`, { role })({ id }),
  };
}

/** A link cannot send the token, so it carries a ticket, which works once and for a minute. */
export const download = endpoint<Response>('GET', '/api/download', { role: 'anyone' })({
  ticket: v.string(),
});

/** The id is a path in the project. */
export const projectFiles = viewable('/api/view/file', 'member');
/** The id names a result that a run has recorded, and is never just a path. */
export const runResults = viewable('/api/view/result', 'viewer');
