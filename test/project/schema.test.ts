import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

import { Validator } from '@cfworker/json-schema';
import { parse } from 'smol-toml';

import { DeployFile } from '../../src/deploy/deploy-file.js';
import { Failure } from '../../src/events/failure.js';
import { readCommand } from '../../src/project/commands/table.js';
import { TEST_KEYS } from '../../src/project/config-keys.js';
import { readConfig } from '../../src/project/config.js';

const [CONFIG, DEPLOY] = ['capdag', 'deploy'].map(
  (name) => new Validator(JSON.parse(readFileSync(`dist/${name}.schema.json`, 'utf8')), '7'),
);
const isValid = (validator: Validator, text: string) => validator.validate(parse(text)).valid;

async function readsAsConfig(text: string) {
  const { commands, tests, folder } = (await readConfig({ text }, '.'))!;
  for (const name of commands.keys) readCommand(commands, name, folder);
  for (const name of tests.keys) tests.table(name).read(TEST_KEYS);
}

async function readsAsDeploy(text: string) {
  new DeployFile('d.toml', text).farms({ steps: [{ name: 's', alias: 's' }] } as never);
}

const CAT = 'commands.a.run = ["cat"]\ncommands.a.';
const GROUP = 'groups.g.endpoint = "127.0.0.1:1"\ngroups.g.';

test('the schemas and the command accept and refuse the same files', async () => {
  const cases = [
    [
      CONFIG,
      readsAsConfig,
      true,
      [
        '',
        `${CAT}ok_exit = [0, 1]`,
        `${CAT}env = { A = "b", N = 1 }`,
        `${CAT}args = { n = 1, m = { type = "png" } }`,
        `${CAT}timeout = 0.5`,
        'secrets = ["A"]',
        'registry.channel = "nightly"',
        'tests.t = { machine = "m", exit = 3 }',
      ],
    ],
    [
      CONFIG,
      readsAsConfig,
      false,
      [
        'comands = {}',
        'commands.a = {}',
        'commands.a.run = []',
        'commands.a.run = "cat"',
        'commands."a b".run = ["cat"]',
        `${CAT}ok_exit = []`,
        `${CAT}ok_exit = [256]`,
        `${CAT}env = { A = [] }`,
        `${CAT}env = { "A=" = "" }`,
        `${CAT}args.n.requird = true`,
        `${CAT}concurrency = 1.5`,
        `${CAT}timeout = 0`,
        'include = "x"',
        'secrets = ["$A"]',
        'registry.channel = "beta"',
        'registry.timeout = 4000',
        'tests.t.stdout = ""',
      ],
    ],
    [
      DEPLOY,
      readsAsDeploy,
      true,
      [
        '',
        `${GROUP}nodes = ["s"]`,
        'steps.s = { workers = 2, emit = "key", key = "k" }',
        'groups.f = { broker = "tls://127.0.0.1:1", tls_ca = "ca" }',
      ],
    ],
    [
      DEPLOY,
      readsAsDeploy,
      false,
      [
        'groups.g.nodes = []',
        `${GROUP}broker = "nats://127.0.0.1:1"`,
        `${GROUP}ssh = "-x"`,
        'steps.s.emit = "any"',
        'steps.s.workers = 100000',
        'options.secret_env = "a b"',
        'options.timeout = 1',
      ],
    ],
  ] as const;
  for (const [validator, read, isGood, texts] of cases) {
    for (const text of texts) {
      assert.equal(isValid(validator, text), isGood, text);
      await (isGood ? read(text) : assert.rejects(read(text), Failure, text));
    }
  }
});

test("the examples' files fit the schemas", () => {
  const names = readdirSync('examples', { recursive: true, encoding: 'utf8' });
  const files = names.filter((name) => /(capdag|deploy)\.toml$/.test(name));
  assert.ok(files.length > 5);
  for (const name of files) {
    const text = readFileSync(`examples/${name}`, 'utf8');
    assert.ok(isValid(name.endsWith('deploy.toml') ? DEPLOY : CONFIG, text), name);
  }
});
