// A cartridge whose caps do what a test tells them, when it tells them.
import { existsSync, watch } from 'node:fs';
import { dirname, join } from 'node:path';

import { CapError, serve } from 'capdag/sdk';

const stage = dirname(process.env.CAPDAG_HOME ?? '.');

/** Says `holding TEXT` on stderr, and waits for `Stage.release(TEXT)`. */
function held(text, signal) {
  return new Promise((resolve, reject) => {
    const look = () => existsSync(join(stage, `released ${text}`)) && resolve(watcher.close());
    const watcher = watch(stage, { signal }, look);
    signal.addEventListener('abort', () => reject(signal.reason));
    console.log(`holding ${text}`);
    look();
  });
}

const refusing = (text, on) => {
  if (text === on) throw new CapError(`told to refuse ${text}`, { code: 'REFUSED' });
  return text;
};

serve({
  name: 'puppet',
  caps: {
    hold: { run: (text, _, call) => held(text, call.signal).then(() => text) },
    spin(text) {
      console.log(`spinning ${text}`);
      for (;;);
    },
    refuse: { args: { on: 'bad' }, run: (text, { on }) => refusing(text, on) },
    tag: { args: { label: 'none' }, run: (text, { label }) => `${label}:${text}` },
    pair: { args: { other: { required: true } }, run: (text, { other }) => `${text}|${other}` },
    maybe: { out: { optional: true }, run: (text) => (text === 'no' ? undefined : text) },
    chatter: {
      run(text, _, call) {
        for (const level of ['debug', 'info', 'warn']) call.log(level, `${level} about ${text}`);
        return text;
      },
    },
    /** Text as a picture, and a picture as text. */
    draw: { out: 'png', run: (text) => Buffer.from(text) },
    describe: { in: 'png', run: (bytes) => `picture ${bytes}` },
    caption: {
      in: 'png',
      args: { words: { required: true } },
      run: (bytes, { words }) => `${bytes} with ${words}`,
    },
    /** A live source: counts from 0 until it is stopped, each number once it is released. */
    ticks: {
      in: 'void',
      async *run(_input, _args, call) {
        for (let n = 0; ; n++) {
          await held(n, AbortSignal.any([call.signal, call.stop])).catch(() => {});
          if (call.stop.aborted || call.signal.aborted) return;
          yield String(n);
        }
      },
    },
  },
});
