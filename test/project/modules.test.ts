import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';

/** No capdag is installed anywhere above the module. */
function stageWith(t, files: Record<string, string>) {
  const stage = new Stage(t);
  rmSync(join(stage.root, 'node_modules/capdag'));
  stage.write({ ...files, 'capdag.toml': `modules = ["${Object.keys(files)[0]}"]` });
  return stage;
}

describe('a module', { concurrency: 2 }, () => {
  it('makes caps of functions, generators and objects, and ignores the rest', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': `
        export const shoutIt = async (text) => { console.log('chatter'); return text.toUpperCase(); };
        export function* fields(text) { yield* text.split(','); }
        export const pad = (text, width = 2) => text.padEnd(width, '.');
        export const wrap = { out: 'json', args: { by: 2 }, run: (text, { by }) => ({ text, by }) };
        export const LIMIT = 3, nothing = null, list = [], settings = { a: 1 };
        export class Helper { run() {} }
        export const helper = new Helper();`,
    });
    const machine = 'doc -> fields -> f\nf -> shoutIt -> s\ns -> pad -> p\n(p, by=3) -> wrap -> w';
    const run = await stage.run(machine, doc('a,b'));
    run.gave('{"text":"A.","by":3}\n{"text":"B.","by":3}\n');
    assert.match(run.stderr, /chatter/);
    (await stage.run('(doc, by="x") -> wrap -> w', doc('a'))).failed(1, 'must be a number');
    (await stage.run('doc -> helper -> h', doc('a'))).failed(1, 'there is no cap `helper`');
  });

  it('ends the run when its disk is full, and drops no item', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': `import { writeFileSync } from 'node:fs';
        export const save = (text) => (text === 'b' && writeFileSync('/dev/full', text), text);`,
    });
    const options = { stdin: { piped: 'a\nb\nc\n' } };
    (await stage.run('l -> save -> s', ['--lines', '--keep-going'], options)).failed(1, 'ENOSPC');
  });

  it('delivers the items that come together with its error', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': `export const dying = {
        in: 'void', out: { sequence: true, streaming: true },
        *run() { yield* ['a', 'b']; throw new Error('no more'); },
      };`,
    });
    for (const CAPDAG_EXTENSIONS of ['on', 'off']) {
      (await stage.run('() -> dying -> n', [], { env: { CAPDAG_EXTENSIONS } })).gave('a\nb\n', 1);
    }
  });

  it('may be CommonJS, or have a default export', async (t) => {
    const stage = stageWith(t, {
      'a.cjs': "module.exports = { one: (text) => text + 1, ['t' + 'wo']: (text) => text + 2 };",
      'three.mjs': '\ufeffexport default (text) => text + 3;\r\n',
    });
    const machine = 'doc -> one -> a\na -> two -> b\nb -> three -> c';
    (await stage.run(machine, [...doc('x'), '--module', 'three.mjs'])).gave('x123');
  });

  it('is loaded once, in one process, even if it is named twice', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': `
        import { appendFileSync } from 'node:fs';
        appendFileSync('loads', process.pid + '\\n');
        process.stdout.write('loading\\n');
        export const pid = () => process.pid;`,
    });
    const run = await stage.run('doc -> pid -> p', [...doc('a', 'b'), '--module', './caps.mjs']);
    run.gave(stage.read('loads').repeat(2));
    assert.equal(run.stderr.match(/loading/g)?.length, 1);
    (await stage.run('doc -> upper -> u', doc('a'))).gave('A');
  });

  it('is loaded again after it has died', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': "export const mortal = (text) => (text === 'b' ? process.exit(7) : text);",
    });
    const run = await stage.run('doc -> mortal -> m', [...doc('a', 'b', 'c'), '--keep-going']);
    run.gave('a\nc\n', 3);
    assert.match(run.stderr, /status 7/);
  });

  it('imports capdag/sdk with nothing installed, from its own imports too', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': "export * from './lib/inner.mjs';",
      'lib/inner.mjs': `
        import { cap, CapError, fileItem } from 'capdag/sdk';
        export const read = cap({
          run(path) {
            if (path === 'no') throw new CapError('not that', { hint: 'try another' });
            return fileItem(path);
          },
        });`,
      note: 'from a file',
    });
    (await stage.run('doc -> read -> r', doc('note'))).gave('from a file');
    (await stage.run('doc -> read -> r', doc('no'))).failed(1, 'not that', 'hint: try another');
  });

  it('reaches sequences, further and optional outputs, pools, logs and peers', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': `
        export const pools = { gpu: 1 };
        let busy = 0;
        const exclusive = {
          pool: 'gpu',
          async run(text) {
            if (++busy > 1) throw new Error('two at once');
            await new Promise((resolve) => setTimeout(resolve, 20));
            return busy--, text;
          },
        };
        export const left = exclusive, right = exclusive;
        export const sift = {
          in: { sequence: true },
          out: { optional: true },
          outputs: { loud: { sequence: true } },
          async run(items, _, call) {
            call.log('warn', 'sifting');
            for (const item of items) await call.emit(await call.peer('upper', item), 'loud');
          },
        };`,
    });
    const machine = 'doc -> left -> l\ndoc -> right -> r\nl -> sift -> (none, loud=loud)';
    const run = await stage.run(machine, [...doc('a', 'b', 'c'), '-o', 'out']);
    run.failed(0, 'sifting');
    assert.deepEqual(stage.files(), { 'm.loud.txt': 'A\nB\nC\n', 'm.r.txt': 'a\nb\nc\n' });
  });

  it('serves a live source, which Ctrl-C stops', async (t) => {
    const stage = stageWith(t, {
      'caps.mjs': `
        import { once } from 'node:events';
        export const ticks = {
          in: 'void',
          async *run(_, __, { stop }) { const stopped = once(stop, 'abort'); yield 'first'; await stopped; yield 'last'; },
        };`,
    });
    const run = stage.start('() -> ticks -> t');
    await run.line();
    run.ctrlC();
    (await run.ended()).gave('first\nlast\n', 130);
  });

  it("is gone after the host's SIGKILL, spinning in a call or as it loads", async (t) => {
    for (const code of ['export const f = async () => { SPIN };', 'SPIN']) {
      const spin = "(await import('node:fs')).writeFileSync('spinning', ''); for (;;);";
      const stage = stageWith(t, { 'caps.mjs': code.replace('SPIN', spin) });
      const run = stage.start('doc -> f -> r', doc('x'));
      assert.ok(await stage.eventually(() => 'spinning' in stage.files('.')));
      run.signal('SIGKILL');
      assert.ok(await stage.eventually(() => stage.survivors().length === 0));
    }
  });
});

describe('a mistake in a module', { concurrency: 2 }, () => {
  const F = '\nexport const f = (text) => text;';
  const mistakes: Record<string, [files: Record<string, string>, ...words: string[]]> = {
    'a thrown error': [
      { 'm.mjs': 'export function f() {\n  return JSON.parse("{");\n}' },
      'SyntaxError',
      'm.mjs:2:15',
      'step r',
    ],
    'a forgotten return': [{ 'm.mjs': 'export const f = () => {};' }, 'returned nothing', 'step r'],
    'an error in a timer': [
      { 'm.mjs': 'export const f = () => new Promise(() =>\n setTimeout(() => null.x));' },
      'TypeError',
      'm.mjs:2:',
    ],
    'a syntax error': [
      { 'm.mjs': `\ufeff// a\r\nconst a = ;\r\n${F}` },
      'SyntaxError',
      'm.mjs:2:11',
      '| const a = ;',
    ],
    'a syntax error in an import': [
      { 'm.mjs': `import './b.mjs';${F}`, 'b.mjs': '\n\n)' },
      'b.mjs:3:1',
    ],
    'a syntax error in CommonJS': [{ 'm.cjs': '\nexports.f = (;' }, 'm.cjs:2:14'],
    'a missing package': [{ 'm.mjs': `\nimport 'left-out';${F}` }, 'left-out', 'm.mjs:2:8'],
    'a missing file': [{ 'm.mjs': `import a from "./gone.js";${F}` }, 'gone.js', 'm.mjs:1:15'],
    'a missing export': [{ 'm.mjs': `import { nope } from 'node:fs';${F}` }, 'nope', 'm.mjs:1:10'],
    'an error as it loads': [
      { 'm.mjs': `setInterval(() => {}, 9);\nJSON.parse('');${F}` },
      'JSON',
      'm.mjs:2:6',
    ],
    'an exit as it loads': [
      { 'm.mjs': `console.error('no key'); process.exit(3);${F}` },
      'status 3',
      'no key',
    ],
    'a write to stdout as it loads': [
      { 'm.mjs': `(await import('node:fs')).writeSync(1, 'hi\\n');${F}` },
      'must not write to stdout',
    ],
    'a misspelt key': [
      { 'm.mjs': 'export const f = { concurency: 1, run() {} };' },
      'cap `f`',
      '`concurrency`?',
    ],
    'a pool with no size': [{ 'm.mjs': `export const pools = { gpu: 'one' };${F}` }, 'pool `gpu`'],
    'no cap at all': [{ 'm.mjs': 'export const a = 1;' }, 'exports no cap'],
  };
  for (const [name, [files, ...words]] of Object.entries(mistakes)) {
    it(`is shown with no stack trace: ${name}`, async (t) => {
      (await stageWith(t, files).run('doc -> f -> r', doc('x'))).failed(1, ...words);
    });
  }

  it('is a usage error if --module names no file, and ends the other modules', async (t) => {
    const stage = stageWith(t, { 'm.mjs': `setInterval(() => {}, 9);${F}` });
    (await stage.run('doc -> f -> r', [...doc('x'), '--module', 'gone.mjs'])).failed(2, 'gone.mjs');
  });
});

it('a function may fill the same buffer again once it has given it', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': `const buffer = Buffer.alloc(1);
      export function* spell(text) { for (const letter of text) yield buffer.fill(letter); }`,
  });
  const args = ['--module', 'caps.mjs', '--input', 'doc=xyz'];
  (await stage.run('doc -> spell -> letters', args)).gave('x\ny\nz\n');
});
