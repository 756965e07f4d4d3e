import type { FileListing, InputFile } from '../inputs/input.js';

/** What browsers, transfer programs and editors call a file until it is whole. rsync's names start with a dot. */
const TEMPORARY =
  /\.(part|partial|filepart|(cr|op)?download|te?mp|sw[px])$|\.download\/|~$|(^|\/)(~\$[^/]*|#[^/]*#)$/i;

/** The listing without files that have temporary names, unless it is of a glob that asks for those. */
export function withoutTemporaryNames(listing: FileListing): FileListing {
  // As in `*.{csv,part}`.
  const endings = listing.word.replace(/\.?[{,]\.?/g, '}.').split('}');
  if (endings.some((each) => TEMPORARY.test(each))) return listing;
  const isFinal = (file: InputFile): boolean => !TEMPORARY.test(file.name);
  return {
    ...listing,
    files: listing.files.filter(isFinal),
    folders: listing.folders.map((folder) => ({
      ...folder,
      fileAt(name) {
        const file = folder.fileAt(name);
        return file && isFinal(file) ? file : undefined;
      },
    })),
    again: (onUnreadable) => listing.again(onUnreadable).then(withoutTemporaryNames),
  };
}
