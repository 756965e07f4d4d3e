import { readFileSync } from 'node:fs';

import { withBrowser, withUi } from '../browser.js';

/** The seconds from an action until the page has this text. */
async function secondsUntil(page, text, action) {
  const began = performance.now();
  await action();
  // A locator looks less and less often, which would add to the time.
  await page.waitForFunction(
    (wanted) => globalThis.document.querySelector('.viewer')?.textContent.includes(wanted),
    text,
  );
  return (performance.now() - began) / 1000;
}

function peakMegabytes(pid) {
  return /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1000;
}

function withPage(bench, work) {
  return withBrowser((browser) =>
    withUi(bench, async ({ origin, hash }, pid) => {
      const page = await browser.newPage();
      await page.goto(`${origin}/runs${hash}`);
      const before = peakMegabytes(pid);
      await work(page, origin);
      bench.atMost("MB added to the server's peak", peakMegabytes(pid) - before, 100);
    }),
  );
}

const toLastPage = (page) => () => page.getByRole('button', { name: 'Last page' }).click();

export default {
  async 'page: opening a result of a million rows'(bench) {
    bench.writeLines('rows.csv', 1e6 + 1, (n) =>
      n === 0 ? 'id,city,note' : `${n},city ${n % 97},"note, number ${n}"`,
    );
    await bench.time("capdag run '[t -> csv-rows -> r][r -> to-csv -> all]' rows.csv -o out -q");
    await bench.time('capdag runs --json');
    const [, id] = /"id": ?"([^"]+)"/.exec(readFileSync(`${bench.dir}/stdout`, 'utf8'));
    await withPage(bench, async (page, origin) => {
      const open = () => page.goto(`${origin}/runs/${id}?tab=Results`, { waitUntil: 'commit' });
      bench.atMost('seconds to the first page', await secondsUntil(page, 'number 100', open), 1);
      const last = await secondsUntil(page, 'number 1000000', toLastPage(page));
      bench.atMost('seconds to the last page', last, 2);
    });
  },

  async 'page: opening one JSON string of 500 MB'(bench) {
    await bench.time(
      `{ printf '"start'; head -c 500000000 /dev/zero | tr '\\0' x; echo 'the end"'; } >a.json`,
    );
    await withPage(bench, async (page, origin) => {
      const open = () => page.goto(`${origin}/files/a.json`, { waitUntil: 'commit' });
      bench.atMost('seconds to the first page', await secondsUntil(page, '"startx', open), 1);
      const last = await secondsUntil(page, 'the end"', toLastPage(page));
      bench.show('seconds to the last page', last.toFixed(2));
    });
  },
};
