import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, test } from 'node:test';

import { Shop } from '../registry/shop.js';
import { Stage } from '../support/stage.js';

const recordsOf = ({ stdout }, wanted: string) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === wanted);

/** Code that leaves a file if it is ever started. */
const TELLTALE = `import { writeFileSync } from 'node:fs';
writeFileSync('started', '');
export const shout = (text) => text;`;

describe('check', { concurrency: 3 }, () => {
  test('and run report every error, in text and as data', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': '[commands]\none.run = ["absent-1"]\ntwo.run = ["absent-2"]',
      'm.machine': 'a -> lowr -> b\nb => upper -> c\n(c, tpo=1) -> tally -> d\nd -> one -> e',
      'n.machine': 'a -> one -> b\nb -> two -> c',
    });
    const checked = await stage.command(['check', '--json', 'm.machine', 'n.machine']);
    const errors = recordsOf(checked, 'error').map(
      ({ kind, file, line, column, end_column }) =>
        `${kind} ${file}:${line}:${column}-${end_column}`,
    );
    assert.deepEqual(errors, [
      'ParseError m.machine:2:3-4',
      'ProgramNotFound capdag.toml:2:5-8',
      'UndefinedAlias m.machine:1:6-10',
      'UnknownArgName m.machine:3:5-8',
      'ProgramNotFound capdag.toml:2:5-8',
      'ProgramNotFound capdag.toml:3:5-8',
    ]);
    const places = ['m.machine:2:3', 'm.machine:1:6', 'm.machine:3:5', 'capdag.toml:2:5'];
    checked.failed(1, ...places);
    (await stage.command(['run', 'm.machine'])).failed(1, ...places);
  });

  test('gives the plan as data, with the span of each part', async (t) => {
    const stage = new Stage(t);
    const texts = {
      'm.machine':
        'cut machine "cut.machine"\n(text=doc) -> cut -> w # why\n[(w, n=18446744073709551615) -> take{retry=1} -> some]',
      'cut.machine': 'text -> words -> each\neach -> upper -> loud',
    };
    stage.write({ ...texts, 'in/a.txt': '' });
    const [{ plan, steps }] = recordsOf(
      await stage.command(['check', '--json', 'm.machine', 'in']),
      'machine',
    );
    const at = ({ file, offset, end_offset }) => texts[file].slice(offset, end_offset);
    assert.deepEqual([plan.format, steps], [1, 3]);
    assert.deepEqual(plan.maps, [
      { parent: null, over: ['doc'] },
      { parent: 0, over: ['cut#1/each'] },
    ]);
    assert.deepEqual(
      plan.steps.map(({ name, map, span, alias_span }) => [name, map, at(alias_span), at(span)]),
      [
        ['cut#1/each', 0, 'words', 'text -> words -> each'],
        ['w', 1, 'upper', 'each -> upper -> loud'],
        ['some', 0, 'take', '[(w, n=18446744073709551615) -> take{retry=1} -> some]'],
      ],
    );
    assert.deepEqual(
      plan.edges.map(({ from, to, argument, span }) => `${from} ${at(span)} ${to}.${argument}`),
      ['null doc 0.input', '0 each 1.input', '1 w 2.input'],
    );
    const [{ json, span }] = plan.steps[2].arguments.find(({ name }) => name === 'n').constants;
    assert.deepEqual(
      [json, at(span), plan.steps[2].policy.retry],
      ['18446744073709551615', json, 1],
    );
    const { type, sequence, step } = plan.nodes.find(({ name }) => name === 'some');
    assert.deepEqual([type, sequence, step], ['media:enc=utf8', true, 2]);
    assert.deepEqual(plan.outputs, [{ node: 'some', sequence: true, per_file: true }]);
  });

  test("--no-load starts none of the project's code, and checks the rest", async (t) => {
    const stage = new Stage(t);
    const dev = relative(stage.dir, `${stage.env.CAPDAG_HOME}/cartridges/dev/v2/release/old/1.0.0`);
    const record = { name: 'old', version: '1.0.0', channel: 'release', entry: 'c.mjs' };
    stage.write({
      ...Object.fromEntries(['a', 'b', 'c', 'd', 'flow'].map((name) => [`${name}.mjs`, TELLTALE])),
      [`${dev}/c.mjs`]: TELLTALE,
      [`${dev}/cartridge.json`]: JSON.stringify({ ...record, registry_url: null }),
      'capdag.toml': 'modules = ["a.mjs"]\ncartridges = ["b.mjs"]\ncommands.flip.run = ["cat"]',
      'd.toml': '[groups.B]\nendpoint = "127.0.0.1:1"\nnodes = ["s"]',
      'm.machine': '(doc, size=3) -> shout -> s\ns -> flip -> f',
    });
    const check = (...words) => stage.command(['check', '--no-load', ...words]);
    const flags = ['--module', 'c.mjs', '--dev-bin', 'd.mjs', '--deploy', 'd.toml', '--resume'];
    const [machine] = recordsOf(
      await check('m.machine', '--json', '--arg', 'x=1', ...flags),
      'machine',
    );
    assert.deepEqual(
      machine.not_loaded.map((source) => source.replace(/ in .*/, '')),
      ['d.mjs', 'c.mjs', 'a.mjs', 'b.mjs', 'the dev cartridge', 'the group B'],
    );
    assert.deepEqual(machine.unseen, ['shout']);
    assert.deepEqual(
      machine.plan.steps.map(({ cap }) => cap === null),
      [true, false],
    );
    assert.match((await check('m.machine')).stdout, /^not seen: shout;/m);
    (await check('[a -> shout -> s][(s, tpo=1) -> tally -> t]')).failed(1, 'no argument `tpo`');
    (await check('flow.mjs')).gave('not loaded: flow.mjs\n');
    assert.equal(existsSync(stage.path('started')), false);
  });

  test('--no-load installs nothing, and with no code to load still refuses an unknown cap', async (t) => {
    const shop = await Shop.open(t);
    const check = (...words) => shop.stage.command(['check', '--no-load', ...words]);
    assert.match((await check('[a -> shout -> s]')).stdout, /served by toy \(registry/);
    (await check('[a -> absent -> s]')).failed(1, 'there is no cap `absent`');
    shop.asked();
    shop.stage.write({ 'caps.mjs': TELLTALE });
    assert.match(
      (await check('[a -> mine -> s]', '--module', 'caps.mjs')).stdout,
      /not seen: mine/,
    );
    assert.deepEqual([shop.asked(), existsSync(shop.installRoot)], [[], false]);
  });
});
