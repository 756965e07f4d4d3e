import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';

import { Failure } from '../../../events/failure.js';
import { onDisk } from '../../../io/paths.js';
import { download } from '../../api/viewer.js';
import { randomToken } from '../../accounts/accounts.js';
import { route, type ApiRoute } from '../route.js';

const TICKET_MS = 60_000;
const MAX_TICKETS = 1000;

interface Ticket {
  readonly locate: () => Promise<string>;
  /** Whether the user who asked for it may still have the file. */
  readonly isAllowed: () => boolean;
  readonly until: number;
}

const tickets = new Map<string, Ticket>();

/** `locate` is asked when the ticket is used, since the file may have been replaced by then. */
export function newTicket(locate: Ticket['locate'], isAllowed: Ticket['isAllowed']): string {
  const ticket = randomToken();
  tickets.set(ticket, { locate, isAllowed, until: performance.now() + TICKET_MS });
  if (tickets.size > MAX_TICKETS) tickets.delete(tickets.keys().next().value!);
  return ticket;
}

export function downloadRoutes(): ApiRoute[] {
  return [
    route(download, async ({ ticket }, { closeUnless }) => {
      const given = tickets.get(ticket);
      tickets.delete(ticket);
      if (!given || performance.now() >= given.until || !given.isAllowed())
        throw new Failure({ kind: 'NotFound', message: 'that link has been used, or is too old' });
      closeUnless(given.isAllowed);
      return attachment(await given.locate());
    }),
  ];
}

/** Whatever the file holds, a browser saves it and never shows it. */
export function attachment(path: string): Response {
  const { size } = statSync(onDisk(path));
  const name = encodeURIComponent(basename(path).toWellFormed()).replace(
    /['()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
  // A file that is appended to may grow while it is sent.
  const body = size > 0 ? Readable.toWeb(createReadStream(onDisk(path), { end: size - 1 })) : null;
  return new Response(body as ReadableStream | null, {
    headers: {
      'content-type': 'application/octet-stream',
      'content-length': String(size),
      'content-disposition': `attachment; filename*=UTF-8''${name}`,
      'cache-control': 'no-store',
    },
  });
}
