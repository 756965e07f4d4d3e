import { toBuffer } from './item.js';

/** Copying this many bytes costs more than a write or a frame of their own. */
export const WORTH_SENDING_ALONE = 1 << 15;

/**
 * Many small contents as one buffer. A conversion between string and bytes has a fixed cost far
 * above that of copying a line, so ASCII is converted a batch at a time.
 */
export function joinContents(contents: readonly (string | Buffer)[]): {
  bytes: Buffer;
  sizes: number[];
} {
  if (contents.every((content) => typeof content === 'string')) {
    const text = contents.join('');
    const bytes = toBuffer(text);
    const ascii = bytes.length === text.length;
    const sizes = contents.map((each) => (ascii ? each.length : Buffer.byteLength(each)));
    // Halves of a surrogate pair in neighbouring strings would have joined into one character.
    if (ascii || sizes.reduce((sum, size) => sum + size) === bytes.length) return { bytes, sizes };
  }
  const buffers = contents.map(toBuffer);
  return { bytes: Buffer.concat(buffers), sizes: buffers.map((buffer) => buffer.length) };
}
