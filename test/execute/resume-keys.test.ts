import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, readFileSync, realpathSync } from 'node:fs';
import { describe, it } from 'node:test';

import { doc, sh, stageWith } from '../project/commands-rig.js';
import { Stage } from '../support/stage.js';

/** Answers whether the step ran, and what it gave. */
async function resumed(stage: Stage, cap: string, { flags = [], env = {} } = {}) {
  const run = await stage.run(`doc -> ${cap} -> o`, [...doc('x'), '--resume', ...flags], { env });
  assert.equal(run.code, 0, run.stderr);
  return `${run.stderr.includes('1 reused') ? 'reused' : 'ran'} ${run.stdout}`.trim();
}
const MODULE = { flags: ['--module', 'caps.mjs'] };

describe('the key of --resume', { concurrency: 3 }, () => {
  it('covers the folders and variables in `run`, but not where the project lies', async (t) => {
    const stage = stageWith(t, { it: sh('ls ref; printf "$MODE"') });
    stage.write({ 'ref/a': '' });
    assert.equal(await resumed(stage, 'it'), 'ran a');
    assert.equal(await resumed(stage, 'it', { env: { MODE: 'b' } }), 'ran a\nb');
    for (const name of ['capdag.toml', 'ref'])
      cpSync(stage.path(name), stage.path(`copy/${name}`), { recursive: true });
    assert.equal(
      await resumed(stage, 'it', { flags: ['--config', 'copy/capdag.toml'] }),
      'reused a',
    );
    stage.write({ 'ref/c': '' });
    assert.equal(await resumed(stage, 'it'), 'ran a\nc');
  });

  it('covers what a module reads as it loads, and the lock files', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'caps.mjs': `import { readFile } from 'node:fs/promises';
        const mark = await readFile(['mark', 'txt'].join('.'), 'utf8');
        export const it = (text) => text + mark;`,
    });
    for (const [files, expected] of [
      [{ 'mark.txt': '1' }, 'ran x1'],
      [{ 'notes.txt': '' }, 'reused x1'],
      [{ 'mark.txt': '2' }, 'ran x2'],
      [{ 'package-lock.json': '{}' }, 'ran x2'],
    ]) {
      stage.write(files);
      assert.equal(await resumed(stage, 'it', MODULE), expected);
    }
  });

  it('covers the names in a folder that a module lists, apart from its own log', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'caps.mjs': `import { appendFileSync, readdirSync } from 'node:fs';
        const count = readdirSync('.').filter((name) => name.endsWith('.md')).length;
        export const it = (text) => (appendFileSync('calls.log', 'x'), text + count);`,
    });
    for (const [files, expected] of [
      [{}, 'ran x0'],
      [{}, 'reused x0'],
      [{ 'a.md': '' }, 'ran x1'],
    ]) {
      stage.write(files);
      assert.equal(await resumed(stage, 'it', MODULE), expected);
    }
  });

  const DEFINITIONS = {
    command: (version, word) => ({
      'capdag.toml': `[commands.it]\nrun = ["sh", "it.sh"]\nversion = "${version}"\ndepends = ["ref/*", "$MODEL"]`,
      'it.sh': `echo ${word}`,
    }),
    function: (version, word) => ({
      'capdag.toml': 'modules = ["caps.mjs"]',
      'caps.mjs': `export const it = { version: '${version}', depends: ['ref/*', '$MODEL'], run: () => '${word}' };`,
    }),
  };
  for (const [kind, filesFor] of Object.entries(DEFINITIONS)) {
    it(`takes \`version\` for the code of a ${kind}, and adds \`depends\``, async (t) => {
      const stage = new Stage(t);
      for (const [files, env, expected] of [
        [{ ...filesFor(1, 'a'), 'ref/deep/x': '' }, {}, 'ran a'],
        [filesFor(1, 'b'), {}, 'reused a'],
        [{ 'ref/deep/x': 'new' }, {}, 'ran b'],
        [filesFor(1, 'c'), { MODEL: 'large' }, 'ran c'],
        [filesFor(2, 'd'), {}, 'ran d'],
      ]) {
        stage.write(files);
        assert.equal(await resumed(stage, 'it', { env }), expected);
      }
    });
  }

  it('is never asked for the steps of a key farm', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'caps.mjs': 'let n = 0; export const running = () => ++n;',
      'd.toml': '[steps.o]\nworkers = 2\nemit = "key"\nkey = "k"',
    });
    const flags = [...MODULE.flags, '--deploy', 'd.toml', '--resume', '--lines', 'in.txt'];
    for (const [count, expected] of [
      [1, '1\n'],
      [2, '1\n2\n'],
    ]) {
      stage.write({ 'in.txt': '{"k":1}\n'.repeat(count) });
      (await stage.run('l -> running -> o', flags)).gave(expected);
    }
  });
});

/* Release 0.1.0's keys and entries, for a step that takes the text `x` and has no arguments. */
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256'));
function serialized(content) {
  const head = Buffer.alloc(18);
  head.writeUIntBE(1, 0, 6);
  head.writeUIntBE(Buffer.byteLength(content), 12, 6);
  return Buffer.concat([head, Buffer.from(content)]);
}

function storeAsReleased(
  stage: Stage,
  input: string,
  text: string,
  files: string[],
  more: string[] = [],
) {
  const urn = `cap:${input === 'media:' ? '' : `in="${input}";`}it;out="media:enc=utf8"`;
  const definition = {
    urn,
    title: 'it',
    aliases: ['it'],
    cap_description: text === '' ? undefined : 'Runs ./it.',
    metadata: { activity_timeout: 'none' },
    args: [
      {
        name: 'input',
        media_urn: input,
        required: true,
        sources: [{ stdin: input }],
        is_sequence: false,
        streaming: text !== '',
      },
    ],
    outputs: [
      {
        name: 'output',
        media_urn: 'media:enc=utf8',
        output_description: 'output',
        optional: false,
        is_sequence: false,
        streaming: false,
      },
    ],
  };
  const digests = files.map((file) =>
    sha256(serialized(readFileSync(realpathSync(stage.path(file))))).digest('hex'),
  );
  const code = [
    urn,
    '["output"]',
    sha256(JSON.stringify([text, definition, [...digests, ...more]])).digest('hex'),
  ];
  const put = (key, value) =>
    stage.write({
      [`../home/results/v1/entries/${key.slice(0, 2)}/${key}`]: Buffer.concat([
        value,
        sha256(key, value).digest(),
      ]),
    });
  for (const mark of [code.slice(0, 2), code]) put(sha256(...mark).digest('hex'), Buffer.alloc(0));
  put(sha256(...code, '[]', '["input"]', serialized('x')).digest('hex'), serialized('stored'));
}

describe('a result that release 0.1.0 stored', { concurrency: 2 }, () => {
  it('is reused for a command, unless the key now covers more', async (t) => {
    for (const [script, expected] of [
      ['echo new', 'reused stored'],
      ['. ./lib.sh', 'ran new'],
    ]) {
      const stage = stageWith(t, { it: [['./it'], 'timeout = 60'] });
      stage.write({ it: `#!/bin/sh\n${script}`, 'lib.sh': 'echo new' });
      await stage.shell('chmod +x it').ended();
      const types = {
        in: { type: 'bytes', extension: 'bin' },
        out: { type: 'text', extension: 'txt' },
      };
      const text = JSON.stringify({
        run: ['./it'],
        args: {},
        folder: stage.dir,
        lines: false,
        ...types,
      });
      storeAsReleased(stage, 'media:', text, ['it']);
      assert.equal(await resumed(stage, 'it'), expected);
    }
  });

  it('is reused for a function', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': 'export const it = (text) => text;' });
    storeAsReleased(
      stage,
      'media:enc=utf8',
      '',
      ['caps.mjs'],
      ['f9b31dccaaecc77f9f5718aac7db3bd663828d235b6ef2b06343120b29482c59'],
    );
    assert.equal(await resumed(stage, 'it', MODULE), 'reused stored');
  });
});

it('says once why results are not kept, and that `depends` matches nothing', async (t) => {
  const grows = [
    sh('$(echo touch) "$0"; cat', 'state.txt'),
    'depends = ["gone/*"]\nconcurrency = 1',
  ];
  const stage = stageWith(t, { grows });
  stage.write({ 'state.txt': '', 'n.txt': '1\n2\n3\n' });
  const { stderr } = await stage.run('l -> grows -> g', ['n.txt', '--lines', '--resume']);
  assert.equal(
    stderr.match(/stores no more results, since .*state\.txt has changed/g)?.length,
    1,
    stderr,
  );
  assert.equal(
    stderr.match(/has gone\/\* in `depends`, which matches nothing/g)?.length,
    1,
    stderr,
  );
});
