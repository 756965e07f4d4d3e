import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';
import { parse } from 'smol-toml';

import { withValue } from '../../src/project/toml-edit.js';

const PATH = ['schedules', 'a'];
/** The same values in each way that TOML has. */
const FORMS = [
  '# 1\n[schedules.a] # 2\n  machine = "m" # 3\n  cron = \'x\'\n  notify = { on = ["failed"] }\n\n# 4\n[schedules.b]\ncron = "y"',
  '# 1\n[ schedules . "a" ]\nmachine = """\nm""" # 2\n"cron"="x"\n[schedules.b]\ncron = "y" # 3\n[schedules.a.notify]\non = [\n  # 4\n  "failed",\n]\n',
  '# 1\nschedules.a.machine = "m" # 2\nschedules.b.cron = "y" # 3\nschedules.a.cron = "x"\nschedules.a.notify.on = ["failed"]\n# 4\n[[other]]\nwhen = 1979-05-27 07:32:00\n',
  '# 1\n[schedules] # 2\na = { machine = "m", cron = "x", notify.on = ["failed"] } # 3\nb.cron = "y" # 4\n',
  '# 1\n# 2\nschedules = { a = { cron = "x", notify = { on = ["failed"] }, machine = "m" }, b = { cron = "y" } } # 3\nfake = """\n[schedules.a]\ncron = "x"\n""" # 4\n',
].flatMap((toml) => [toml, toml.replaceAll('\n', '\r\n')]);
const VALUES = { machine: 'm', cron: 'x', notify: { on: ['failed'] } };
const valuesOf = (toml: string) => JSON.parse(JSON.stringify(parse(toml.replaceAll('\r\n', '\n'))));

test('changing one value changes nothing else, and can be undone byte for byte', () => {
  for (const toml of FORMS) {
    assert.equal(withValue(toml, PATH, VALUES), toml);
    assert.equal(withValue(toml, PATH, { ...VALUES, cron: 'z' }), toml.replace(/["']x["']/, '"z"'));
    const paused = withValue(toml, [...PATH, 'paused'], true)!;
    assert.equal(valuesOf(paused).schedules.a.paused, true);
    assert.equal(withValue(paused, [...PATH, 'paused'], undefined), toml);
  }
});

test('a table of any form takes any values, and keeps its comments and line ends', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a #"\'\\\n\r]},=é') });
  const texts = fc.array(text, { maxLength: 3 });
  const notify = fc.record({ on: texts, webhook: text }, { requiredKeys: ['on'] });
  const values = fc.record(
    { machine: fc.constant('m'), cron: text, args: texts, retries: fc.nat(), notify },
    { requiredKeys: ['machine', 'notify'] },
  );
  const edits = fc.array(fc.tuple(fc.constantFrom('a', 'new'), values), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.property(fc.constantFrom(...FORMS), edits, (toml, all) => {
    const wanted = valuesOf(toml);
    let edited = toml;
    for (const [name, value] of all) {
      edited = withValue(edited, ['schedules', name], value)!;
      wanted.schedules[name] = JSON.parse(JSON.stringify(value));
    }
    assert.deepEqual(valuesOf(edited), wanted);
    assert.equal(edited.match(/# \d/g)!.length, 4);
    assert.doesNotMatch(edited, toml.includes('\r') ? /(?<!\r)\n/ : /\r/);
  });
  fc.assert(property, { seed: 24, numRuns: 300 });
});

test('a table of any form can be removed', () => {
  for (const toml of FORMS) {
    const edited = withValue(toml, PATH, undefined)!;
    assert.deepEqual(valuesOf(edited), { ...valuesOf(toml), schedules: { b: { cron: 'y' } } });
    assert.deepEqual(edited.match(/# \d/g), toml.match(/# \d/g));
    assert.equal(
      valuesOf(withValue(edited, ['schedules', 'b'], undefined)!).schedules?.b,
      undefined,
    );
  }
});

test('a key that is removed leaves its comments, in its place', () => {
  for (const [toml, left] of [
    ['[a]\n  b = "#" # why\n  c = 1\n', '[a]\n  # why\n  c = 1\n'],
    [
      '[a]\r\nc = 1\r\nb = [ # all\r\n  "x", # one\r\n] # end',
      '[a]\r\nc = 1\r\n# all\r\n# one\r\n# end\r\n',
    ],
    ['c = 1\n\n[a.b] # why\nd = 1\n', 'c = 1\n\n# why\n'],
    ['x = 0\n  a = { b = [ # all\n], c = 1 } # end\n', 'x = 0\n  # all\n  a = { c = 1 } # end\n'],
  ])
    assert.equal(withValue(toml, ['a', 'b'], undefined), left);
});

test('the comments of an array stay with their items', () => {
  const toml = 'args = [ # all\n  \'in\', # the logs\n  "-v", # loud\n]\n';
  assert.equal(
    withValue(toml, ['args'], ['new', 'in']),
    'args = [\n  # all\n  "new",\n  \'in\', # the logs\n  # loud\n]\n',
  );
});

test('an edit that cannot be made is refused', () => {
  assert.equal(withValue('[[schedules]]\nname = "a"\n', PATH, VALUES), undefined);
});
