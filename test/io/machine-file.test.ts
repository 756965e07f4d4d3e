import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const SAME = 'doc -> identity -> same';
const HI = ['--input', 'doc=hi'];

describe('machine files', { concurrency: 3 }, () => {
  test('UTF-16 is read, and another encoding is named as the cause', async (t) => {
    const stage = new Stage(t);
    const utf16 = () => Buffer.from(`\ufeff${SAME}\r\n`, 'utf16le');
    stage.write({
      'le.machine': utf16(),
      'be.machine': utf16().swap16(),
      'latin.machine': Buffer.from(`# é\n${SAME}`, 'latin1'),
    });
    for (const name of ['le.machine', 'be.machine'])
      (await stage.command(['run', name, ...HI])).gave('hi');
    (await stage.command(['run', 'latin.machine', ...HI])).failed(1, 'save it as UTF-8');
  });

  test('a machine may come from a pipe, and an endless one is refused', async (t) => {
    const stage = new Stage(t);
    (await stage.shell(`capdag run <(echo '${SAME}') --input doc=hi`).ended()).gave('hi');
    (await stage.command(['run', '/dev/zero'])).failed(1, 'too large for a machine');
  });

  test('a missing machine is a usage error, and bare notation gets a hint', async (t) => {
    const stage = new Stage(t);
    (await stage.command(['run', 'gone.machine'])).failed(2, 'there is no file gone.machine');
    (await stage.command(['run', SAME])).failed(2, `'[${SAME}]'`);
  });

  test('an include is found beside the machine that names it', async (t) => {
    const stage = new Stage(t);
    const including = (path: string) => `inner machine "${path}"\n(doc=doc) -> inner -> out`;
    stage.write({ 'lib/a.machine': including('deep/b.machine'), 'lib/deep/b.machine': SAME });
    (await stage.run(including('lib/a.machine'), HI)).gave('hi');
    (await stage.run(including('lib'), HI)).failed(1, 'cannot include `lib`', 'm.machine:1');
  });
});
