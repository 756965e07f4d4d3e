import { serve } from 'capdag/sdk';

serve(() => {
  console.log('loading');
  return {
    name: 'fixture',
    caps: {
      pid: () => process.pid,
      repeat: { args: { times: 2 }, run: (text, { times }) => text.repeat(times) },
      *split(text) {
        yield* text.split('');
      },
      sizes: { in: { sequence: true }, run: (items) => items.map((item) => item.length).join() },
      chatty(text) {
        console.log('on stdout');
        process.stderr.write(`${'x'.repeat(200_000)}\n`);
        return text;
      },
      crash() {
        console.error('first\nlast words');
        process.kill(process.pid, 'SIGKILL');
      },
      /* eslint-disable @typescript-eslint/no-floating-promises -- it leaves work behind. */
      hasty(text, _, call) {
        setImmediate(async () => await call.emit(text));
        (async () => await call.peer('repeat', text))();
        return text;
      },
    },
  };
});
