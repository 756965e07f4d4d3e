import type { RunEvent } from '../events/events.js';
import type { Voice } from './voice.js';
import { size as sizeOf } from './words.js';

const WIDTH = 24;

/** A line for each download, and on a terminal a bar below it until it is over. */
export function showDownload(
  { cartridge, received, size, flaw }: Extract<RunEvent, { type: 'download' }>,
  voice: Voice,
): void {
  if (received === 0) {
    if (flaw) voice.say(`note: the installed copy of ${cartridge} is replaced, as ${flaw}`);
    voice.say(`Downloading ${cartridge} (${sizeOf(size)})`);
  }
  const bar = '#'.repeat(Math.floor((WIDTH * received) / size)).padEnd(WIDTH, '-');
  voice.draw(received < size ? `[${bar}] ${Math.floor((100 * received) / size)}%` : '');
}
