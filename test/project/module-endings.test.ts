import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';

const CAPS = `import { setTimeout as sleep } from 'node:timers/promises';
export const same = (text) => text;
export const stuck = { concurrency: 1, run: (text) => (text === 'b' ? new Promise(() => {}) : text) };
export const slow = (text) => sleep(2500, text);
export const now = (text) => (text === 'c' && Promise.reject(new Error('lost write')), text);
export const later = (text) => (text === 'c' && sleep(50).then(() => JSON.parse('lost write')), text);`;

function run(t, machine: string, flags: string[] = [], env = {}) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'in.txt': 'a\nb\nc\n' });
  return stage.run(machine, ['in.txt', '--lines', '--module', 'caps.mjs', ...flags], { env });
}

describe("how a module's work ends", { concurrency: 4 }, () => {
  for (const CAPDAG_EXTENSIONS of ['on', 'off']) {
    it(`a promise that nothing can settle fails its item, with extensions ${CAPDAG_EXTENSIONS}`, async (t) => {
      const ended = await run(t, 'l -> same -> s\ns -> stuck -> o', ['--keep-going'], {
        CAPDAG_EXTENSIONS,
      });
      ended.gave('a\nc\n', 3);
      ended.failed(3, 'step o, item 1 (b): the function awaits a promise that nothing can settle');
    });
  }

  it('one that is only slow does not', async (t) => {
    (await run(t, 'l -> slow -> o')).gave('a\nb\nc\n');
  });

  it('a rejection that nothing handles fails the run, even after the last result', async (t) => {
    for (const cap of ['now', 'later']) (await run(t, `l -> ${cap} -> o`)).failed(1, 'lost write');
    (await run(t, 'l -> later -> o', ['--keep-going'])).failed(3, 'lost write');
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': CAPS });
    (await stage.run('d -> later -> o', ['--input', 'd=c', '--module', 'caps.mjs'])).failed(
      1,
      'lost write',
    );
  });
});
