// What watching a run costs. `script` gives each run a terminal, whose output is thrown away.
import { statSync } from 'node:fs';
import { join } from 'node:path';

const RUN = 'capdag run m.machine items.txt --lines --module caps.mjs';

function prepare(bench, count) {
  bench.writeLines('items.txt', count, (n) => `item number ${n}`);
  bench.write('caps.mjs', 'export const shout = (text) => text.toUpperCase();');
  bench.write('m.machine', 'l -> shout -> s\ns -> lower -> w');
}

export default {
  async 'live view: two steps over 3M lines, on a terminal'(bench) {
    prepare(bench, 3e6);
    const onTerminal = (progress) =>
      `script -qec '${RUN} --progress ${progress} >&3' ${progress}.screen 3>&1 >/dev/null`;
    const { live, none } = await bench.compare({
      live: `${onTerminal('live')} && grep -q Ctrl-C live.screen`,
      none: onTerminal('none'),
    });
    bench.atMost('per cent of throughput lost', 100 * (1 - none / live), 3);
  },

  async 'history: two steps over 3M lines, and a tiny run beside 2,000 earlier ones'(bench) {
    prepare(bench, 3e6);
    const { on, off } = await bench.compare({ on: `${RUN} -q`, off: `${RUN} -q --no-history` }, 7);
    bench.atMost('per cent of throughput lost', 100 * (1 - off / on), 3);
    await bench.time('mkdir -p home/history/0-{1000..2900}');
    const tiny = "capdag run '[t -> upper -> u]' --input t=x -q";
    const short = await bench.compare({ on: tiny, off: `${tiny} --no-history` }, 61);
    bench.atMost('ms added to a tiny run', 1000 * (short.on - short.off), 5);
  },

  async 'trace: two steps over 1M lines, extensions off'(bench) {
    prepare(bench, 1e6);
    await bench.time(`CAPDAG_EXTENSIONS=off ${RUN} -q --trace trace.json`);
    bench.atMost('size in MB', statSync(join(bench.dir, 'trace.json')).size / 1e6, 10);
  },
};
