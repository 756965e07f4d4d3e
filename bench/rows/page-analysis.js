import { withUi } from '../browser.js';
import { median } from '../workbench.js';

export default {
  async 'page: checking the unsaved text of 300 steps, some of them functions of a module'(bench) {
    bench.write('capdag.toml', 'modules = ["caps.mjs"]');
    bench.write('caps.mjs', 'export const same = (text) => text;');
    const steps = Array.from(
      { length: 300 },
      (_, n) => `n${n} -> ${n % 3 ? 'upper' : 'same'} -> n${n + 1}\n`,
    );
    await withUi(bench, async ({ origin, hash }) => {
      const headers = {
        authorization: `Bearer ${hash.replace('#token=', '')}`,
        'content-type': 'application/json',
      };
      const post = async (path, input) =>
        (
          await fetch(origin + path, { method: 'POST', headers, body: JSON.stringify(input) })
        ).json();
      await post('/api/trust', { isTrusted: true });
      for (const [what, errors] of Object.entries({
        'without errors': [],
        'with an error': ['n9 -> upp -> x'],
      })) {
        const times = [];
        for (let round = 0; round < 21; round++) {
          const text = `# ${round}\n${[...steps, ...errors].join('')}`;
          const began = performance.now();
          const { problems, isLoading } = await post('/api/analyse', { path: 'job.machine', text });
          times.push(performance.now() - began);
          if (!isLoading && problems.length !== errors.length)
            throw new Error(JSON.stringify(problems));
        }
        bench.atMost(`milliseconds ${what}`, median(times), 100);
      }
    });
  },
};
