import * as v from 'valibot';

import { endpoint } from './endpoint.js';
import type { Saved } from './files.js';

/* A file's history in git. It is called its versions here, since the history is that of the runs. */

export interface Commit {
  readonly id: string;
  readonly author: string;
  /** In ISO 8601. */
  readonly time: string;
  readonly subject: string;
  /** The file's earlier path, from its present folder, if this commit renamed or copied it. */
  readonly from: string | undefined;
}

type FileLog =
  | { readonly kind: 'no-git' | 'no-repository' }
  | { readonly kind: 'log'; readonly commits: readonly Commit[]; readonly hasMore: boolean };

const revision = { path: v.string(), commit: v.string() };

/** Newest first. */
export const getFileLog = endpoint<FileLog>('GET', '/api/versions', { role: 'member' })({
  path: v.string(),
});

/** The file's text before and after one commit of its log. */
export const getVersion = endpoint<{ before: string; after: string }>('GET', '/api/versions/read', {
  role: 'member',
})(revision);

/** If the file's content is in no commit, that is first kept in another file, `copy`. */
export const restoreVersion = endpoint<Saved & { copy: string | undefined }>(
  'POST',
  '/api/versions/restore',
  { role: 'member', needsTrust: true },
)(revision);
