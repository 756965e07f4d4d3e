import { usage } from '../../events/failure.js';
import { utf16Of } from '../../values/text-start.js';
import { statIfExists, pathFrom } from '../paths.js';

/** Far above any system's limit, and low enough to refuse at once what is no list of paths. */
const MAX_PATH_BYTES = 1 << 16;
const [NUL, LF, CR] = [0, 10, 13];

/** Cuts a list into paths as its bytes come. */
export class PathSplitter {
  private rest: Buffer = Buffer.alloc(0);
  private atStart = true;
  private hadLine = false;
  private utf16: InstanceType<typeof TextDecoder> | undefined;

  constructor(
    private readonly list: string,
    private readonly nul: boolean,
  ) {}

  push(piece: Buffer): string[] {
    const encoding = this.atStart && !this.nul ? utf16Of(piece) : undefined;
    if (encoding) this.utf16 = new TextDecoder(encoding);
    this.atStart = false;
    const more = this.utf16 ? Buffer.from(this.utf16.decode(piece, { stream: true })) : piece;
    if (!this.nul && more.includes(NUL)) {
      throw usage(`the list of paths in ${this.list} holds a NUL`, 'pass -0 if NULs separate them');
    }
    const bytes = Buffer.concat([this.rest, more]);
    const paths: string[] = [];
    let start = 0;
    for (let end; (end = bytes.indexOf(this.nul ? NUL : LF, start)) >= 0; start = end + 1) {
      this.add(bytes.subarray(start, end), paths);
    }
    this.hadLine ||= start > 0;
    this.rest = this.checked(bytes.subarray(start));
    return paths;
  }

  /** The last path, if nothing ended it. */
  end(): string[] {
    const paths: string[] = [];
    // With no LF at all, it may have been saved with a CR at the end of each line.
    if (
      !this.nul &&
      !this.hadLine &&
      this.rest.includes(CR) &&
      !statIfExists(pathFrom(this.rest))
    ) {
      return pathFrom(this.rest).split('\r').map(tidied).filter(Boolean);
    }
    this.add(this.rest, paths);
    return paths;
  }

  private add(entry: Buffer, paths: string[]): void {
    const written = pathFrom(this.checked(entry));
    const path = this.nul ? written : tidied(written);
    if (path !== '') paths.push(path);
  }

  private checked(entry: Buffer): Buffer {
    if (entry.length <= MAX_PATH_BYTES) return entry;
    const hint = this.nul ? 'leave out -0 if it has a path a line' : 'it takes a path a line';
    throw usage(`the list in ${this.list} holds a path of more than 64 KiB`, hint);
  }
}

/** Trims a line, unless a file really has the untrimmed name. */
function tidied(line: string): string {
  const path = line.replace(/^\ufeff|\r$/g, '');
  const trimmed = path.trim();
  return trimmed !== path && trimmed !== '' && statIfExists(path) ? path : trimmed;
}
