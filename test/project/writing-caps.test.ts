import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { it } from 'node:test';

import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';

const page = readFileSync(new URL('../../docs/writing-caps.md', import.meta.url), 'utf8');
const blocks = (language: string) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(
    (match) => match[1]!,
  );

it('the code in docs/writing-caps.md works', async (t) => {
  const stage = new Stage(t);
  const cartridge = blocks('js').find((code) => code.includes('serve('))!;
  stage.write({
    'capdag.toml': blocks('toml')
      .join('\n')
      .replace('tools/ocr.py', 'hello.mjs')
      .replace('[commands.stamp.args]', '[commands.stamp]\nrun = ["cat"]\n$&'),
    'caps.mjs': blocks('js')
      .filter((code) => code.startsWith('export'))
      .join('\n'),
    'hello.mjs': cartridge,
  });
  const machine = `doc -> fields -> f
    f -> shout -> line
    line -> numbered -> (text, blank=gaps)
    text -> hello -> greeted
    row -> scale -> scaled`;
  (await stage.run(machine, [...doc('a,,b'), '--input', 'row={"n":2}', '-o', 'out'])).failed(0);
  assert.deepEqual(stage.files(), {
    'm.gaps.txt': '2\n',
    'm.greeted.txt': 'Hello, 1 A!\nHello, 3 B!\n',
    'm.scaled.json': '{"n":4}',
  });
});
