import { withBrowser, withUi } from '../browser.js';
import { median } from '../workbench.js';

const RUN = 'capdag run m.machine items.txt --lines --module caps.mjs -q';
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);

export default {
  async 'page: watching two steps over 10M lines, with the browser on the same host'(bench) {
    bench.writeLines('items.txt', 1e7, (n) => `item number ${n}`);
    bench.write('caps.mjs', 'export const shout = (text) => text.toUpperCase();');
    bench.write('m.machine', 'l -> shout -> s\ns -> lower -> w');
    const times = { alone: [], watched: [] };
    await withBrowser((browser) =>
      withUi(bench, async ({ origin, hash }) => {
        for (let round = 0; round < ROUNDS; round++) {
          times.alone.push(await bench.time(RUN));
          const page = await browser.newPage();
          await page.goto(`${origin}/files/m.machine${hash}`);
          // The tab follows the machine's latest run, and shows it on the canvas.
          await page.getByRole('tab', { name: 'Run' }).click();
          await page.getByRole('link', { name: 'Open the run' }).waitFor();
          const seen = page.locator('.vertex-status', { hasText: '/s' }).first().waitFor();
          times.watched.push((await Promise.all([bench.time(RUN), seen]))[0]);
          await page.close();
        }
      }),
    );
    const [alone, watched] = [median(times.alone), median(times.watched)];
    bench.show('alone', `${alone.toFixed(3)} s`);
    bench.show('watched', `${watched.toFixed(3)} s`);
    bench.atMost('per cent of throughput lost', 100 * (1 - alone / watched), 5);
  },
};
