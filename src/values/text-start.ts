import { Failure } from '../events/failure.js';

/** The encoding that a UTF-16 byte order mark announces, as Windows tools write it. */
export function utf16Of(start: Buffer): 'utf-16le' | 'utf-16be' | undefined {
  if (start[0] === 0xff && start[1] === 0xfe) return 'utf-16le';
  return start[0] === 0xfe && start[1] === 0xff ? 'utf-16be' : undefined;
}

/** How files that are not text begin, in hexadecimal, each with what to do about it. */
const NOT_TEXT: readonly [start: RegExp, what: string, hint: string][] = [
  [/^1f8b08/, 'is compressed with gzip', 'put `gunzip` before `lines`'],
  [/^28b52ffd/, 'is compressed with zstd', 'unpack it first, as with `zstdcat FILE | capdag …`'],
  [/^fd377a585a00/, 'is compressed with xz', 'unpack it first, as with `xzcat FILE | capdag …`'],
  [
    /^425a683.314159/,
    'is compressed with bzip2',
    'unpack it first, as with `bzcat FILE | capdag …`',
  ],
  [/^04224d18/, 'is compressed with lz4', 'unpack it first, as with `lz4cat FILE | capdag …`'],
  [/^504b0304/, 'is a zip archive', 'unpack it first, as with `unzip -p FILE | capdag …`'],
  [/^([2-7].00){8}|^(00[2-7].){8}/, 'looks like UTF-16 with no BOM', 'convert it with iconv'],
];
const SNIFFED_BYTES = 16;

/** Lines cut from such bytes would match nothing, with no sign of why. */
export function requireText(start: Buffer): void {
  const hex = start.toString('hex', 0, SNIFFED_BYTES);
  const [, what, hint] = NOT_TEXT.find(([pattern]) => pattern.test(hex)) ?? [];
  if (what === undefined) return;
  const message = `the input ${what}, so it cannot be read as lines`;
  throw new Failure({ kind: 'InputTypeMismatch', code: 'NOT_TEXT', message, hint });
}
