import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { readCommand } from '../../src/project/commands/table.js';
import { readConfig } from '../../src/project/config.js';
import { describeFailure } from '../../src/report/failure-text.js';
import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';

async function commandsOf(stage: Stage, toml: string | Buffer) {
  stage.write({ 'capdag.toml': toml });
  const { commands, folder } = (await readConfig(undefined, stage.dir))!;
  return commands.keys.map((name) => readCommand(commands, name, folder));
}

describe('capdag.toml', () => {
  it('reads the same however it is saved', async (t) => {
    const stage = new Stage(t);
    const clean =
      '# é\n[commands.say]\nrun = ["sh", "-c", """\necho é\necho b\n"""]\nin = "text"\n';
    const expected = await commandsOf(stage, clean);
    assert.equal(expected[0]?.run[2], 'echo é\necho b\n');
    for (const saved of [
      `\ufeff${clean}`,
      clean.replaceAll('\n', '\r\n'),
      clean.replaceAll('\n', '\r'),
      Buffer.from(`\ufeff${clean}`, 'utf16le'),
    ]) {
      assert.deepEqual(await commandsOf(stage, saved), expected);
    }
    assert.deepEqual(await commandsOf(stage, ''), []);
  });

  const CAT = '[commands.a]\nrun = ["cat"]\n';
  const run = (...words: string[]) => `[commands.a]\nrun = ${JSON.stringify(words)}\n`;
  const mistakes: [toml: string | Buffer, ...words: string[]][] = [
    ['\ufeff[commands.a]\r\nrun = [cat]', 'not valid TOML', 'capdag.toml:2:8', 'in quotes'],
    ['[commands.a]\nrun = ["grep", "\\d"]', 'double each backslash'],
    [`${CAT}${CAT}`, 'not valid TOML', 'capdag.toml:3:'],
    [`${CAT}in\u00a0= "text"`, 'U+00A0', ':3:3'],
    [`${CAT}in = “text”`, 'U+201C'],
    [Buffer.from('# caf\xe9', 'latin1'), 'not UTF-8'],
    [`#${' '.repeat(1 << 20)}`, 'at most 1 MiB'],
    [`a = ${'['.repeat(5000)}`, 'not valid TOML'],
    ['[command.a]', '`command` is not a known key', 'did you mean `commands`?', ':1:2'],
    [
      `# concurency\n${CAT}[commands.b]\nrun = ["concurency"]\n  concurency = 2`,
      '`concurrency`?',
      ':6:3',
    ],
    [
      `${CAT}args = { x = { requird = true } }`,
      'commands.a.args.x.requird',
      '`required`?',
      ':3:16',
    ],
    [`${CAT}modules = ["m.mjs"]`, 'commands.a.modules', 'above the first [table]'],
    ['[commands.run]\nrun = "tr a b"', 'list of words', ':2:1'],
    ['[commands.a]\nin = "text"', 'has no `run`', ':1:11'],
    ['commands.a = ["cat"]', 'must be a table'],
    ['[commands.a]\nrun = ["sleep", 1]', 'each in quotes'],
    [run(), 'names no program'],
    [run('a', '\0'), 'NUL'],
    ['[commands."a b"]\nrun = ["cat"]', 'no name that a machine can use'],
    ['[commands.collect]\nrun = ["cat"]', 'built-in'],
    [`${CAT}in = "a b"`, 'is not a type'],
    [`${CAT}in = "same"`, 'only `out` can'],
    [`${CAT}concurrency = 0`, 'whole number above 0'],
    [`${CAT}concurrency = 1.5`, 'whole number above 0'],
    [`${CAT}timeout = "5s"`, 'number of seconds'],
    [`${CAT}lines = "yes"`, 'true or false'],
    [`${CAT}args = { x = [1] }`, 'must be text, a number'],
    [`${CAT}args = { output = "x" }`, 'name of a placeholder'],
    [`${CAT}args = { x = { required = false } }`, 'needs a `default`'],
    [`${CAT}args = { x = { required = true, default = 1 } }`, 'contradicts'],
    [`${run('a', '{sise}')}args = { size = 1 }`, 'did you mean {size}?'],
    [run('{value}'), 'name its program outright'],
    [run('a', '{inputs}', '{value}'), '{inputs} for a sequence'],
    [run('a', '{output}', '{outdir}'), 'both {output} and {outdir}'],
    [`${run('a', '{input}')}in = "void"`, 'uses the input'],
    [`${run('a', '{output}')}out = "void"`, 'writes a result'],
    [`${CAT}in = "void"\nout = "same"`, 'there is no input'],
    [`${CAT}in = "void"\nout = "void"`, 'an input or an output'],
    [`${run('a', '{outdir}')}lines = true`, 'needs a result on stdout'],
    [`${CAT}ok_exit = 1`, 'as in [0, 1]'],
    [`${CAT}cwd = "{source.dir}"`, 'cannot have {source.dir}'],
    [`${CAT}env = { A = "{value}" }`, 'cannot have {value}'],
    ['modules = ["gone.mjs"]', 'gone.mjs, which is not a file', ':1:1'],
    ['cartridges = "tool.py"', 'must be a list'],
  ];
  it('refuses each mistake by name and place', async (t) => {
    const stage = new Stage(t);
    for (const [toml, ...words] of mistakes) {
      const said = await commandsOf(stage, toml).then(
        () => 'it was accepted',
        (failure) => describeFailure(failure).join('\n'),
      );
      for (const word of words) assert.ok(said.includes(word), `no "${word}" in\n${said}`);
    }
  });

  const says = (word: string) => `commands.who.run = ["printf", "${word}"]`;

  it('is the one beside the machine, in the current folder, or named by --config', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': says('current'),
      'a/capdag.toml': says('beside'),
      'a/m.machine': 'doc -> who -> w',
      'b/m.machine': 'doc -> who -> w',
      'other.toml': says('named'),
      'bad.toml': 'comands = 1',
    });
    const run = (...args: string[]) => stage.command(['run', ...args, ...doc('x')]);
    (await run('[doc -> who -> w]')).gave('current');
    (await run('a/m.machine')).gave('beside');
    (await run('b/m.machine')).failed(1, 'there is no cap `who`');
    (await run('a/m.machine', '--config', 'other.toml')).gave('named');
    (await run('a/m.machine', '--config', 'gone.toml')).failed(2, 'gone.toml');
    (await run('a/m.machine', '--config', 'bad.toml')).failed(1, 'bad.toml:1:1', '`commands`?');
  });

  it('takes its place after --dev-bin and --module, and before dev and bundled caps', async (t) => {
    const stage = new Stage(t);
    const aliases = ['a', 'b', 'c', 'd', 'e', 'upper'];
    const caps = (count: number, mark: string) =>
      `{ ${aliases.slice(0, count).map((alias) => `${alias}: (text) => text + ' ${mark}'`)} }`;
    const module = (count: number, mark: string) => `export default ${caps(count, mark)};`;
    const cartridge = (count: number, mark: string) =>
      `import { serve } from 'capdag/sdk'; serve({ name: '${mark}', caps: ${caps(count, mark)} });`;
    const commands = aliases
      .slice(0, 3)
      .map((alias) => `commands.${alias}.run = ["sed", "s/$/ command/"]`);
    stage.write({
      'bin.mjs': cartridge(1, 'bin'),
      'flag.mjs': module(2, 'flag'),
      'p/capdag.toml': ['modules = ["m.mjs"]', 'cartridges = ["c.mjs"]', ...commands].join('\n'),
      'p/m.mjs': module(4, 'module'),
      'p/c.mjs': cartridge(5, 'cartridge'),
      'dev/cartridge.mjs': cartridge(6, 'dev'),
    });
    (await stage.command(['dev', 'install', 'dev'])).failed(0);
    const machine = aliases.map(
      (alias, at) => `${at ? `n${at}` : 'doc'} -> ${alias} -> n${at + 1}`,
    );
    const flags = ['--config', 'p/capdag.toml', '--module', 'flag.mjs', '--dev-bin', 'bin.mjs'];
    (await stage.run(machine.join('\n'), [...doc('x'), ...flags])).gave(
      'x bin flag command module cartridge dev',
    );
  });
});
