import { cap, CapError, type Item } from 'capdag/sdk';

import { badArgument, checkCount } from '../common/arguments.js';
import { contentOf } from '../common/strings.js';

/** A timer cannot wait much longer. */
const MAX_SECONDS = 24 * 24 * 3600;
const NEWLINE = Buffer.from('\n');

interface Bounds {
  readonly n?: number;
  readonly seconds?: number;
}

export const batch = cap<Item, Bounds>({
  description: 'Gathers items into windows, each joined as lines.',
  in: { as: 'item', sequence: true, streaming: true },
  out: { sequence: true, streaming: true },
  args: {
    n: {
      type: 'number',
      suggested: true,
      description: 'A window closes when it has this many items.',
    },
    seconds: { type: 'number', description: 'A window closes this long after its first item.' },
  },
  start({ n, seconds }, call) {
    check({ n, seconds });
    let window: (string | Buffer)[] = [];
    let timer: NodeJS.Timeout | undefined;
    let pause: Promise<void> | undefined;
    const close = (): void => {
      clearTimeout(timer);
      if (window.length > 0) pause = call.emit(asLines(window));
      window = [];
    };
    call.signal.addEventListener('abort', () => clearTimeout(timer));
    return {
      async items(items) {
        for (const content of items.contents()) {
          window.push(typeof content === 'string' ? content : contentOf(content));
          if (window.length === n) close();
          else if (window.length === 1 && seconds) timer = setTimeout(close, seconds * 1000);
          const owed = pause;
          pause = undefined;
          if (owed) await owed;
        }
      },
      end: close,
    };
  },
});

function check({ n, seconds }: Bounds): void {
  checkCount('n', n, 1);
  if (n === undefined && seconds === undefined) {
    throw new CapError('a window needs `n`, `seconds` or both', { code: 'MISSING_ARGUMENT' });
  }
  if (seconds !== undefined && !(seconds > 0 && seconds <= MAX_SECONDS)) {
    throw badArgument('seconds', `must be above 0 and at most ${MAX_SECONDS}, not ${seconds}`);
  }
}

function asLines(window: readonly (string | Buffer)[]): string | Buffer {
  if (window.every((line) => typeof line === 'string')) return window.join('\n');
  const bytes = window.map((line) => (typeof line === 'string' ? Buffer.from(line) : line));
  return Buffer.concat(bytes.flatMap((line) => [NEWLINE, line]).slice(1));
}
