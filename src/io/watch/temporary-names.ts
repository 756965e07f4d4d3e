import { basename, dirname, join } from 'node:path';

import type { FileListing, InputFile } from '../inputs/input.js';
import { realPath } from '../paths.js';

/** What browsers, transfer programs and editors call a file until it is whole. rsync's names start with a dot. */
const TEMPORARY =
  /\.(part|partial|filepart|(cr|op)?download|te?mp|sw[px])$|\.download\/|~$|(^|\/)(~\$[^/]*|#[^/]*#)$/i;

/** Whether the file has a temporary name, and no glob among the listings asks for such names. */
export function isTemporary({ path, name }: InputFile, listings: readonly FileListing[]): boolean {
  const asksForIt = ({ word, covers }: FileListing): boolean => {
    // As in `*.{csv,part}`.
    const endings = word.replace(/\.?[{,]\.?/g, '}.').split('}');
    return (
      endings.some((each) => TEMPORARY.test(each)) &&
      covers(join(realPath(dirname(path)), basename(path)))
    );
  };
  return TEMPORARY.test(name) && !listings.some(asksForIt);
}
