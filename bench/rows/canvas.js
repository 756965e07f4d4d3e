import { withBrowser, withUi } from '../browser.js';
import { median } from '../workbench.js';

/** The node that each step reads. `words` comes first, so that all the others are in a map. */
const SHAPES = { 'one chain': (step) => `n${step - 1}`, 'side by side': () => 'n0' };

/* These run in the page. */
function isDrawn() {
  const { document } = globalThis;
  return document.querySelector('.vertex') && !document.querySelector('[aria-busy=true]');
}

function timeFrames() {
  let last = performance.now();
  globalThis.longestFrame = 0;
  globalThis.requestAnimationFrame(function onFrame() {
    globalThis.longestFrame = Math.max(globalThis.longestFrame, performance.now() - last);
    last = performance.now();
    globalThis.requestAnimationFrame(onFrame);
  });
}

/** Types a new step, and gives the milliseconds from its last key until it is drawn. */
async function typeStep(page, step) {
  await page.keyboard.type(`\n${step.slice(0, -1)}`, { delay: 80 });
  const began = performance.now();
  await page.keyboard.type(step.at(-1));
  await page.waitForFunction(isDrawn);
  return performance.now() - began;
}

export default {
  async 'page: typing new steps into a machine of 300'(bench) {
    for (const [shape, sourceOf] of Object.entries(SHAPES)) {
      const stepAt = (step) => `${sourceOf(step)} -> lower -> n${step}`;
      const steps = Array.from({ length: 299 }, (_, at) => stepAt(at + 1));
      bench.write('large.machine', ['text -> words -> n0', ...steps].join('\n'));
      await withBrowser((browser) =>
        withUi(bench, async ({ origin, hash }) => {
          const page = await browser.newPage();
          await page.goto(`${origin}/files/large.machine${hash}`);
          await page.waitForFunction(isDrawn);
          await page.getByRole('textbox', { name: 'Text of' }).press('Control+End');
          await page.evaluate(timeFrames);
          const delays = [];
          for (let step = 300; step < 305; step++) delays.push(await typeStep(page, stepAt(step)));
          const stall = await page.evaluate(() => globalThis.longestFrame);
          bench.atMost(`${shape}: longest stall in ms`, stall, 100);
          bench.atMost(`${shape}: ms until the canvas has followed`, median(delays), 1000);
        }),
      );
    }
  },
};
