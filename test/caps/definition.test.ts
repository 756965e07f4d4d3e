import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseCap } from '../../src/caps/definition.js';
import { parseManifest } from '../../src/caps/manifest.js';
import { checkValue, parseMediaDefinition } from '../../src/caps/media.js';

const MAIN = {
  name: 'song',
  media_urn: 'media:path',
  required: true,
  sources: [{ stdin: 'media:a' }],
};
const OUTPUT = { name: 'mix', media_urn: 'media:b' };
const CAP = { urn: 'cap:mix;in=media:a;out=media:b', title: 'Mix', aliases: ['mix'] };
const option = (name, more = {}) => ({
  name,
  media_urn: `media:${name}`,
  required: false,
  sources: [{ cli_flag: `--${name}` }],
  ...more,
});
const capWith = (changes) => ({ ...CAP, args: [MAIN], outputs: [OUTPUT], ...changes });
const args = (...more) => ({ args: [MAIN, ...more] });
const from = (name, ...sources) => option(name, { sources });
const outputs = (more) => ({ outputs: [OUTPUT, { name: 'rest', media_urn: 'media:c', ...more }] });
const wrong = (message) => ({ name: 'DefinitionError', message });

test('an argument has an identity, a label and an accepted type', () => {
  const cap = parseCap(capWith(args(option('gain', { accepts: 'media:number' }), option('pan'))));
  assert.deepEqual(
    cap.args.map(({ urn, label, accepts }) =>
      `${urn} ${label} ${accepts}`.replaceAll('media:', ''),
    ),
    ['path a a', 'gain gain number', 'pan pan pan'],
  );
  assert.equal(cap.mainArg, cap.args[0]);
  assert.equal(cap.mainOutput, cap.outputs[0]);
});

test('a default is given as the text that a cap receives', () => {
  const text = (value) =>
    parseCap(capWith(args(option('x', { default_value: value })))).args[1].defaultText;
  assert.deepEqual([undefined, 'a', null, false, [1]].map(text), [
    undefined,
    'a',
    '',
    'false',
    '[1]',
  ]);
});

test('a bare alias, a number in metadata and an unknown field of the cap are accepted', () => {
  const cap = parseCap(capWith({ aliases: 'mix', metadata: { secs: 30 }, novelty: 1 }));
  assert.deepEqual([cap.aliases, cap.metadata], [['mix'], { secs: '30' }]);
});

test('each rule is reported by its number', () => {
  const source = { urn: 'cap:mix;in=media:void;out=media:b' };
  const cases: [number, object][] = [
    [1, args(option('x'), option('y', { media_urn: 'media:x' }))],
    [2, args(from('x'))],
    [3, args(from('x', { stdin: 'media:a' }))],
    [4, args(from('x', { position: 0 }, { position: 1 }))],
    [5, args(from('x', { position: 0 }), from('y', { position: 0 }))],
    [6, args(from('x', { position: 1 }))],
    [7, args(from('x', { position: 0 }, { cli_flag: '-x' }))],
    [8, args(from('x', { env: 'X' }))],
    [9, args(option('x'), from('y', { cli_flag: '--x' }))],
    [10, args(option('help'))],
    [13, { aliases: [] }],
    [14, args(option('x', { streaming: true }))],
    [15, { args: [] }],
    [15, source],
    [15, { args: [from('x', { stdin: 'media:a;b' })] }],
    [17, args(option('song'))],
    [17, args(option('null'))],
    [18, { args: [{ ...MAIN, accepts: 'media:a' }] }],
    [19, outputs({ name: '2nd' })],
    [20, outputs({ media_urn: 'c' })],
    [20, outputs({ media_urn: 'media:b;?x' })],
    [21, { outputs: [] }],
    [21, { urn: 'cap:mix;in=media:a;out=media:void' }],
    [22, { outputs: [{ ...OUTPUT, carries: 'input' }] }],
    [22, { ...source, args: [], ...outputs({ carries: 'input' }) }],
    // Several at once: the order of checking is not that of the numbers.
    [17, args(from('true', { position: 3 }))],
  ];
  for (const [rule, changes] of cases) {
    assert.throws(() => parseCap(capWith(changes)), wrong(new RegExp(`: RULE${rule}: `)));
  }
});

test('a wrong shape names its field', () => {
  assert.throws(() => parseCap(null), wrong(/^cap: it must be Object/));
  assert.throws(() => parseCap(capWith({ title: undefined })), wrong(/`title` is missing/));
  assert.throws(() => parseCap(capWith({ urn: 'mix' })), wrong(/`urn`: .* no prefix/));
  assert.throws(
    () => parseCap(capWith(args(option('x', { hue: 1 })))),
    wrong(/`args.1.hue` is not/),
  );
  assert.throws(
    () => parseCap(capWith(outputs({ optional: 1 }))),
    wrong(/`outputs.1.optional` must/),
  );
});

const IDENTITY = capWith({
  urn: 'cap:effect=none',
  args: [from('x', { stdin: 'media:' })],
  outputs: [{ name: 'x', media_urn: 'media:' }],
});
const MIX = 'cap:in=media:a;mix;out=media:b';
const manifest = (changes) =>
  parseManifest({
    ...{ name: 'desk', version: '1', description: '', channel: 'release', registry_url: null },
    cap_groups: [{ name: 'all', caps: [IDENTITY, capWith({})] }],
    ...changes,
  });

test('a manifest lists a pool per cap, the shared ones and all', () => {
  const declared = { pools: { gpu: [CAP.urn] }, capacities: { [CAP.urn]: 2, gpu: 1, all: 8 } };
  assert.deepEqual(manifest({ pool_declarations: declared }).pools, [
    { name: 'cap:effect=none', capacity: 0, caps: ['cap:effect=none'] },
    { name: MIX, capacity: 2, caps: [MIX] },
    { name: 'gpu', capacity: 1, caps: [MIX] },
    { name: 'all', capacity: 8, caps: ['cap:effect=none', MIX] },
  ]);
});

test('one fault refuses the whole manifest', () => {
  const caps = (...list) => ({ cap_groups: [{ name: 'all', caps: list }] });
  const pools = (declared) => ({ pool_declarations: declared });
  for (const [changes, message] of [
    [{ registry_url: undefined }, /`registry_url` is missing/],
    [{ channel: 'beta' }, /`channel` must be/],
    [caps(capWith({})), /lacks the identity cap/],
    [caps(IDENTITY, capWith({ aliases: [] })), /^manifest `desk`: cap `cap:mix.*RULE13/],
    [pools({ pools: { all: [MIX] } }), /cannot be called `all`/],
    [pools({ pools: { 'cap:x': [MIX] } }), /cannot be called `cap:x`/],
    [pools({ pools: { gpu: [] } }), /no member/],
    [pools({ pools: { gpu: ['cap:x'] } }), /not a cap of it/],
    [pools({ pools: { gpu: [MIX, CAP.urn] } }), /twice/],
    [pools({ capacities: { gpu: 1 } }), /no pool or cap/],
    [pools({ capacities: { [MIX]: 1, [CAP.urn]: 2 } }), /twice/],
    [pools({ capacities: { all: -1 } }), /`pool_declarations.capacities.all` must be/],
  ]) {
    assert.throws(() => manifest(changes), wrong(message));
  }
});

const media = (more) =>
  parseMediaDefinition({ urn: 'media:x', media_type: 'a/b', title: 'X', ...more });

test('each validation rule applies to values of its own kind only', () => {
  for (const [validation, good, bad] of [
    [{ min: 1, max: 2 }, [1, 2, '9'], [0.5, 3]],
    [{ min_length: 2, max_length: 3 }, ['é', [1, 2, 3], 7], ['e', 'éé', [1]]],
    [{ pattern: 'b+' }, ['abc', 1], ['ac']],
    [{ allowed_values: ['a'] }, ['a', null], ['b']],
  ] as [object, unknown[], unknown[]][]) {
    const passing = [...good, ...bad].filter((value) => !checkValue(media({ validation }), value));
    assert.deepEqual(passing, good);
  }
  assert.throws(() => media({ validation: { pattern: '(' } }), wrong(/validation.pattern/));
});

test('a schema says which part of a value it refuses', () => {
  const point = media({ schema: { properties: { x: { type: 'integer' } } } });
  assert.equal(checkValue(point, { x: 1 }), undefined);
  assert.match(checkValue(point, { x: 'one' }), /`\/x`.*integer/);
  assert.match(checkValue(media({ schema: { $ref: '#/nowhere' } }), 1), /cannot be applied/);
});
