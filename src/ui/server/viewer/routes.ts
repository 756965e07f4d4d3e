import type { Stats } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { basename, join } from 'node:path';

import mime from 'mime';

import { Failure, toFailure } from '../../../events/failure.js';
import { pathExtension } from '../../../io/inputs/file-type.js';
import { pathIn } from '../../../io/path-in.js';
import { onDisk, statIfExists } from '../../../io/paths.js';
import { type ContentInfo, projectFiles, type Viewable } from '../../api/viewer.js';
import type { Project } from '../project.js';
import { route, type ApiRoute } from '../route.js';
import { attachment, newTicket } from './downloads.js';
import { PagedFile } from './paged-file.js';

/** No other type is ever named to a browser. The page holds these whole, hence the sizes. */
const MEDIA: readonly [types: RegExp, media: ContentInfo['media'], maxBytes: number][] = [
  [/^image\/(png|jpeg|gif|webp|avif|bmp)$/, 'image', 64 << 20],
  [/^image\/svg\+xml$/, 'image', 8 << 20],
  [/^audio\/(mpeg|wav|ogg|x-flac|flac|aac|mp4|webm)$/, 'audio', 256 << 20],
];
const KEPT_FILES = 32;

export function projectFileViewerRoutes({ folder }: Project): ApiRoute[] {
  return viewerRoutes(projectFiles, (path) => join(folder, pathIn(folder, path)));
}

/** `locate` gives the path that an id stands for, or throws if there is none that may be seen. */
export function viewerRoutes(
  { content, bytes, ticket }: Viewable,
  locate: (id: string) => string | Promise<string>,
): ApiRoute[] {
  const kept = new Map<string, PagedFile>();

  async function pagedFile(path: string, { ino, size, ctimeMs }: Stats): Promise<PagedFile> {
    const key = [ino, size, ctimeMs, path].join();
    const file = kept.get(key) ?? (await PagedFile.open(path, size));
    kept.set(key, file);
    if (kept.size > KEPT_FILES) kept.delete(kept.keys().next().value!);
    return file;
  }

  async function readable(id: string): Promise<string> {
    const path = await locate(id);
    await statsOfFile(path);
    return path;
  }

  return [
    route(content, async ({ id, ...wanted }, { signal }) => {
      const path = await locate(id);
      const stats = await statsOfFile(path);
      const mediaType = mime.getType(pathExtension(path)) ?? undefined;
      const media = MEDIA.find(
        ([types, , max]) => types.test(mediaType ?? '') && stats.size <= max,
      );
      const facts = { name: basename(path), size: stats.size, mediaType, media: media?.[1] };
      const file = await pagedFile(path, stats);
      return { ...facts, views: file.views, ...(await file.read(wanted, signal)) };
    }),
    route(bytes, async ({ id }) => attachment(await readable(id))),
    route(ticket, async ({ id }, { isAllowed }) => {
      await readable(id);
      return newTicket(() => readable(id), isAllowed);
    }),
  ];
}

/** Reading a named pipe would never end. */
async function statsOfFile(path: string): Promise<Stats> {
  const stats = statIfExists(path);
  if (!stats?.isFile())
    throw new Failure({ kind: 'NotFound', message: `there is no file ${basename(path)}` });
  await access(onDisk(path), constants.R_OK).catch((thrown) =>
    Promise.reject(toFailure(thrown, `cannot read ${basename(path)}`)),
  );
  return stats;
}
