import { withBrowser, withUi } from '../browser.js';
import { median } from '../workbench.js';

export default {
  async 'page: from starting the command to a checked machine, with an empty browser cache'(bench) {
    bench.write(
      'job.machine',
      'text -> lower -> low\nlow -> words -> word\nword -> tally -> top\n',
    );
    const [seconds, drawn] = [[], []];
    await withBrowser(async (browser) => {
      for (let round = 0; round < 5; round++) {
        const page = await browser.newPage();
        const began = performance.now();
        await withUi(bench, async ({ origin, hash }) => {
          await page.goto(`${origin}/files/job.machine${hash}`, { waitUntil: 'commit' });
          // A locator looks less and less often, which would add to the time.
          await page.waitForFunction(() =>
            globalThis.document.body?.textContent.includes('No problems.'),
          );
          seconds.push((performance.now() - began) / 1000);
          await page.waitForFunction(() => globalThis.document.querySelector('.react-flow__node'));
          drawn.push((performance.now() - began) / 1000);
          await page.close();
        });
      }
    });
    bench.atMost('seconds', median(seconds), 1);
    bench.show('seconds until the canvas is drawn too', median(drawn).toFixed(2));
  },
};
