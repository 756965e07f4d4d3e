import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';

import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

const MACHINE = `doc -> words -> w
w -> upper -> u
u -> lower -> l
(w, pattern=l, with="-") -> replace{retry=2} -> r
r -> count -> n`;
const HOSTILE = [
  '"]) --> x["<b>',
  '\\N &amp; #35; `*a*` _b_',
  'fa:fa-car $$x$$ direction LR',
  '%%{init: 1}%%\x1b\n',
];
const hostile = HOSTILE.map(
  (text, at) => `(end, pattern=${JSON.stringify(text)}) -> grep -> my_node${at}`,
).join('\n');
const constants = HOSTILE.map((text) => `pattern=${JSON.stringify(text)}`);

async function drawn(t, machine: string, args: string[] = [], env = {}) {
  const stage = new Stage(t);
  stage.write({ 'm.machine': machine });
  const run = await stage.command(['graph', 'm.machine', ...args], { env });
  assert.deepEqual([run.code, run.stderr], [0, '']);
  return run.stdout;
}

describe('graph', { concurrency: 3 }, () => {
  test('text has lines for the nodes, and boxes for maps and chains', async (t) => {
    const expected = `○    doc: text
●    doc -> words -> w: sequence of text
│    ╔═ for each item of w ═══════════════════════════════════╗
│    ║ ┌─ chain ───────────────┐                              ║
├─●  ║ │ w -> upper -> u: text │                              ║
│ ●  ║ │ u -> lower -> l: text │                              ║
│ │  ║ └───────────────────────┘                              ║
●─╯  ║ (w, pattern=l, with="-") -> replace{retry=2} -> r: text ║
│    ╚════════════════════════════════════════════════════════╝
●    r -> count -> n: text
◎    n: text
`;
    const evenly = (text: string) => text.replace(/ +║$/gm, '║').replace(/═+/g, '═');
    const text = await drawn(t, MACHINE);
    assert.equal(evenly(text), evenly(expected));
    assert.equal(new Set(text.match(/^.*[╗║╝]$/gm)!.map((line) => line.length)).size, 1);
    assert.match(await drawn(t, MACHINE, [], { LANG: 'C' }), /^[ -~\n]+$/);
  });

  test(
    'Graphviz reads the boxes, and shows users’ text as it was written',
    needs('dot'),
    async (t) => {
      const read = async (machine: string) =>
        JSON.parse(
          execFileSync('dot', ['-Tjson'], {
            input: await drawn(t, machine, ['--format', 'dot']),
            encoding: 'utf8',
          }),
        );
      const { objects, edges } = await read(MACHINE);
      const inside = (label) =>
        objects
          .find((each) => each.label === label)
          .nodes.map((at) => objects[at].label.split('\\n')[0]);
      assert.deepEqual(inside('chain'), ['upper', 'lower']);
      assert.deepEqual(inside('for each item of w'), ['upper', 'lower', 'replace']);
      assert.equal(edges.length, 7);
      const shown = (await read(hostile)).objects.flatMap((each) =>
        each._ldraw_.map(({ text }) => text),
      );
      for (const constant of constants) assert.ok(shown.includes(constant), constant);
    },
  );

  test('in Mermaid users’ text is only ever in quotes, with nothing that it acts on', async (t) => {
    const text = await drawn(t, hostile, ['--format', 'mermaid']);
    assert.doesNotMatch(text.replace(/"[^"]*"/g, ''), /end|my_node|grep/);
    const labels = text.match(/"[^"]*"/g)!.flatMap((label) => label.slice(1, -1).split('<br>'));
    for (const label of labels)
      assert.doesNotMatch(label, /[<>&`*%$\\[\]]|direction | _|#(?!\d+;)/);
    const decoded = labels.map((label) =>
      label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code)),
    );
    assert.doesNotMatch(decoded.join(), /fa:fa|\$\$/);
    for (const constant of constants)
      assert.ok(
        decoded.some((label) => label.replaceAll('\u2060', '') === constant),
        constant,
      );
    assert.match(text, /my_node0: /);
  });

  test('a wide machine is drawn without its lines, and --json has the drawing as a record', async (t) => {
    const wide = Array.from({ length: 300 }, (_, n) => `doc -> upper -> u${n}`).join('\n');
    const [{ type, text }] = (await drawn(t, wide, ['--json']))
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.equal(type, 'graph');
    assert.match(text, /^doc -> upper -> u299: text$/m);
  });
});

describe('check says how each step is served', { concurrency: 2 }, () => {
  const CHAINS =
    'doc -> lines -> l\n(l, pattern="a") -> grep -> g\ng -> upper -> u\nu -> lower -> w\nw -> sha256 -> s';
  const serving = async (stage, machine, env = {}) => {
    stage.write({ 'm.machine': machine });
    const { stdout } = await stage.command(['check', 'm.machine', '--json'], { env });
    return JSON.parse(stdout.split('\n')[0]).serving.map(
      ({ step, fused, batches }) => `${step} ${fused.join('+')} ${batches}`,
    );
  };

  test('in words', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'm.machine': CHAINS });
    const { stdout } = await stage.command(['check', 'm.machine', '--workers', '3']);
    assert.match(
      stdout,
      /lines -> l\n.*\n +open to --arg: encoding\n.*\n +runs in a process, where it can be stopped\n +fused with g: one request in one process\n/,
    );
    assert.match(stdout, /fused with l\n +reads l live/);
    assert.match(
      stdout,
      /bytes \(bundled\)\n.*\n +apart from w: another process serves that\n +takes its items in batches\n +a farm of 3 workers: items dealt on demand, results in order\n/,
    );
  });

  test('with the place and the width that the size of its input gives it', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'm.machine': 'doc -> words -> w\nw -> upper -> u',
      small: 'a',
      large: 'a '.repeat(1 << 23),
    });
    const check = async (file, env?, flags: string[] = []) =>
      (await stage.command(['check', 'm.machine', file, ...flags], { env })).stdout;
    assert.match(await check('small'), /runs inside capdag, since the input is small/);
    assert.match(await check('large'), /its map runs in the request of w/);
    assert.match(await check('large', {}, ['--lines']), /process(es)?, since the input is large/);
    assert.match(
      await check('small', { CAPDAG_EXTENSIONS: 'off' }),
      /a request for each item: a cartridge of its chain takes no batches/,
    );
  });

  test('nothing is said to be fused or batched that will not be', async (t) => {
    const stage = new Stage(t);
    assert.deepEqual(await serving(stage, CHAINS), [
      'l l+g false',
      'g l+g false',
      'u u+w true',
      'w u+w true',
      's  true',
    ]);
    assert.deepEqual(
      await serving(stage, CHAINS, { CAPDAG_EXTENSIONS: 'off' }),
      [...'lguws'].map((step) => `${step}  false`),
    );
    assert.deepEqual(await serving(stage, 'doc -> words -> w\nw -> upper{retry=1} -> u'), [
      'w  false',
      'u  true',
    ]);
  });
});
