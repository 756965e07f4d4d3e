import { closeSync, openSync, readSync } from 'node:fs';
import { extname, join } from 'node:path';

const SOURCE =
  /\.(machine|[cm]?[jt]s|py|sh|bash|sql|awk|jq|sed|rb|pl|lua|php|R)$|(^|\/)(capdag\.(toml|lock)|package\.json)$/;
/** The files of a test as `save_test` lays them out. */
export const TEST_DATA = /^tests\/[^/]+\/(input|expected)\//;

/** Whether a file is a machine, code or settings, as opposed to data. */
export function isSourceCode(folder: string, path: string): boolean {
  if (SOURCE.test(path)) return true;
  if (extname(path) !== '') return false;
  const start = Buffer.alloc(2);
  try {
    const descriptor = openSync(join(folder, path), 'r');
    readSync(descriptor, start);
    closeSync(descriptor);
  } catch {
    // What cannot be read is no script that could run.
  }
  return start.toString() === '#!';
}
