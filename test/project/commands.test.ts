import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { chmodSync, existsSync } from 'node:fs';
import { describe, it } from 'node:test';

import { doc, sh, stageWith } from './commands-rig.js';

describe('what a command is given', { concurrency: 2 }, () => {
  it('takes stdin and gives stdout, with defaults, constants and --arg', async (t) => {
    const stage = stageWith(t, { rot: [['tr', 'a-z', '{to}'], 'args = { to = "n-za-m" }'] });
    const machine = 'doc -> rot -> a\n(doc, to="A-Z") -> rot -> b\ndoc -> rot -> c';
    await stage.run(machine, [...doc('abc'), '--arg', 'c.to=b-za', '-o', 'out']);
    assert.deepEqual(stage.files(), { 'm.a.txt': 'nop', 'm.b.txt': 'ABC', 'm.c.txt': 'bcd' });
  });

  it('writes numbers and flags as they stand, and insists on a required argument', async (t) => {
    const args = 'args = { n = 9007199254740993, on = true, who = { required = true } }';
    const stage = stageWith(t, { say: [['printf', '%s %s %s', '{n}', '{on}', '{who}'], args] });
    (await stage.run('doc -> say -> s', doc('x'))).failed(2, '`who`');
    (await stage.run('(doc, who=7) -> say -> s', doc('x'))).gave('9007199254740993 true 7');
  });

  it('runs in the folder of capdag.toml, with the environment of capdag and no more', async (t) => {
    const stage = stageWith(t, {});
    const script = 'console.log(JSON.stringify([process.cwd(), process.env]))';
    const run = JSON.stringify([process.execPath, '-e', script]);
    stage.write({
      'p/capdag.toml': `commands.where.run = ${run}`,
      'p/m.machine': 'doc -> where -> w',
    });
    const { stdout } = await stage.command(['run', 'p/m.machine', ...doc('x')], {
      env: { MARK: '1' },
    });
    assert.deepEqual(JSON.parse(stdout), [
      stage.path('p'),
      { ...stage.env, MARK: '1', PWD: stage.path('p') },
    ]);
  });

  it('expands nothing twice, and leaves other braces alone', async (t) => {
    const words = ['printf', '%s|', '<{value}>', '{a}{b}', '{other} {} {{a}} $HOME *'];
    const stage = stageWith(t, { say: [words, 'args = { a = "{b}", b = "$&" }'] });
    const run = await stage.run('doc -> say -> s', doc('$(id); `id` {input} é\n'));
    run.gave('<$(id); `id` {input} é\n>|{b}$&|{other} {} {{b}} $HOME *|');
  });

  it('gives {input} a private copy under its base name', async (t) => {
    const stage = stageWith(t, {
      spoil: sh(
        'printf "%s" "${0##*/}" "$(cat "$0")"; case $0 in /*) echo x > "$0";; esac',
        '{input}',
      ),
    });
    const files = { '-n': '1', 'a b.TXT': '2', 'd/a b.TXT': '3', 'new\nline': '4' };
    stage.write(files);
    const stdin = { piped: Object.keys(files).join('\0') };
    const run = await stage.run('doc -> spoil -> s', ['--files-from', '-', '-0'], { stdin });
    run.gave('-n1\0a b.TXT2\0a b.TXT3\0new\nline4\0');
    for (const [name, text] of Object.entries(files)) assert.equal(stage.read(name), text);
  });

  it('gives a derived value the extension of its type, in a map and outside one', async (t) => {
    const stage = stageWith(t, {
      draw: [sh('printf "%s " "${0##*.}" > "$0"', '{output}'), 'out = "png"'],
      keep: [['cp', '{input}', '{output}'], 'out = "same"'],
      name: sh('cat "$0"; basename "$0"', '{input}'),
      scan: [['basename', '{input}'], 'in = "pdf"'],
    });
    const machine = 'doc -> draw -> d\nd -> keep -> k\nk -> name -> n';
    (await stage.run(machine, doc('a'))).gave('png input.png\n');
    (await stage.run(machine, doc('a', 'b'))).gave('png input.png\n'.repeat(2));
    stage.write({ bare: '' });
    (await stage.run('doc -> scan -> s', ['bare'])).gave('bare.pdf\n');
  });

  it('gives {inputs} an argument for each item, even of equal names', async (t) => {
    const stage = stageWith(t, {
      all: sh('for a; do printf "%s:%s " "${a##*/}" "$(cat "${a#-i}")"; done', 'sh', '-i{inputs}'),
    });
    stage.write({ 'in/a/x.md': '1', 'in/b/x.md': '2', 'in/c.md': '' });
    (await stage.run('doc -> all -> a', ['in'])).gave('x.md:1 x.md:2 c.md: ');
    (await stage.run('doc -> words -> w\nw -> all -> a', doc('p q'))).gave(
      'input-0.txt:p input-1.txt:q ',
    );
    (await stage.run('doc -> words -> w\nw -> all -> a', doc(' '))).gave('');
  });

  it('passes an argument with a type as a file', async (t) => {
    const args = 'args = { logo = { type = "png" }, note = { type = "md", default = "-d" } }';
    const stage = stageWith(t, {
      stamp: [sh('cat - "$0" "$1"; printf " %s" "${0##*.}" "${1##*.}"', '{logo}', '{note}'), args],
    });
    stage.write({ 'l.png': '-L\0' });
    (await stage.run('doc -> stamp -> s', [...doc('x'), '--arg', 'logo=@l.png'])).gave(
      'x-L\0-d png md',
    );
    (
      await stage.run('(doc, logo=l) -> stamp -> s', [...doc('x', 'y'), '--input', 'l=@l.png'])
    ).gave('x-L\0-d png md\ny-L\0-d png md\n');
  });

  it('carries a value too large for memory through stdin, {input}, {output} and {outdir}', async (t) => {
    const stage = stageWith(t, {
      pipe: [['cat'], 'out = "bytes"'],
      copy: [['cp', '{input}', '{output}'], 'out = "bytes"'],
      cut: [['split', '-b', '9M', '{input}', '{outdir}/'], 'out = "bytes"'],
      glue: [['cat', '{inputs}'], 'out = "bytes"'],
    });
    const bytes = randomBytes(20 << 20);
    stage.write({ big: bytes });
    const machine =
      'doc -> pipe -> a\na -> copy -> b\nb -> cut -> c\nc -> pipe -> d\nd -> glue -> e\ne -> sha256 -> f';
    (await stage.run(machine, ['big'])).gave(createHash('sha256').update(bytes).digest('hex'));
  });
});

describe('data that begins with a dash', { concurrency: 2 }, () => {
  const commands = {
    value: ['printf', '%s', '{value}'],
    safe: ['printf', '--', '%s', '{value}'],
    joined: ['printf', '%s', '--x={value}'],
    suffixed: ['printf', '%s', '{value}-x'],
    option: [['printf', '%s', '{o}'], 'args = { o = "-d" }'],
  } satisfies Parameters<typeof stageWith>[1];

  it('is refused as {value}, unless -- or other text precedes it', async (t) => {
    const stage = stageWith(t, commands);
    const refused = await stage.run('doc -> value{retry=2} -> v', doc('-rf'));
    refused.failed(1, '"-rf"', '{value}', '"--"');
    assert.deepEqual(refused.events('retried'), []);
    (await stage.run('doc -> safe -> s\ns -> joined -> j', doc('-rf'))).gave('--x=-rf');
    (await stage.run('doc -> suffixed -> s', doc(''))).failed(1, '"-x"');
  });

  it('is refused from a node, whether or not the runs are batched', async (t) => {
    const stage = stageWith(t, commands);
    const machine = '(doc, o=flag) -> option -> r';
    for (const texts of [['a'], ['a', 'b']]) {
      (await stage.run(machine, [...doc(...texts), '--input', 'flag=-x'])).failed(1, '{o}');
    }
  });

  it('is taken from a default, a constant and --arg, also on plain frames', async (t) => {
    const stage = stageWith(t, commands);
    const machine =
      'doc -> option -> a\na -> joined -> b\n(b, o="-c") -> option -> c\nc -> option -> d';
    const flags = ['--arg', 'd.o=-a'];
    (await stage.run(machine, [...doc('x'), ...flags])).gave('-a');
    for (const env of [{}, { CAPDAG_EXTENSIONS: 'off' }]) {
      (await stage.run(machine, [...doc('x', 'y'), ...flags], { env })).gave('-a\n-a\n');
    }
    const fused = 'doc -> safe -> s\n(s, o="-c") -> option -> c';
    (await stage.run(fused, doc('x', 'y'))).gave('-c\n-c\n');
  });

  it('is refused from a peer, whose arguments count as data', async (t) => {
    const stage = stageWith(t, commands);
    stage.write({
      'm.mjs':
        "export const ask = { run: (o, _, call) => call.peer('option', '', { args: { o } }) };",
    });
    (await stage.run('doc -> ask -> a', [...doc('x'), '--module', 'm.mjs'])).gave('x');
    (await stage.run('doc -> ask -> a', [...doc('-x'), '--module', 'm.mjs'])).failed(1, '{o}');
  });
});

describe("a command's result", { concurrency: 2 }, () => {
  it('may be empty, and need not wait for an input that it does not read', async (t) => {
    const stage = stageWith(t, { nothing: ['true'], first: ['head', '-c', '2'] });
    (await stage.run('doc -> nothing -> n', doc('a', 'b'))).gave('\n\n');
    stage.write({ 'm.machine': 'doc -> first -> f' });
    (await stage.shell('capdag run m.machine < <(yes)').ended()).gave('y\n');
    const idle = stage.start('doc -> nothing -> n', [], { stdin: 'open' });
    idle.send('x');
    (await idle.ended()).gave('');
  });

  it('is {output} alone, and what else it prints is logged', async (t) => {
    const stage = stageWith(t, {
      make: sh('echo talk; echo aside >&2; printf r > "$0"', '{output}'),
    });
    const quiet = await stage.run('doc -> make -> m', doc('x'));
    quiet.gave('r');
    assert.doesNotMatch(quiet.stderr, /talk|aside/);
    (await stage.run('doc -> make -> m', [...doc('x'), '-v'])).failed(0, 'talk', 'aside');
  });

  it('is a failure if {output} is unwritten, or no file', async (t) => {
    const stage = stageWith(t, { idle: ['true', '{output}'], fifo: ['mkfifo', '{output}'] });
    (await stage.run('doc -> idle -> i', doc('x'))).failed(1, 'did not write {output}');
    (await stage.run('doc -> fifo -> f', doc('x'))).failed(1, 'other than a file');
  });

  it('is every file of {outdir} in natural order, whatever its name or mode', async (t) => {
    const script = `cd "$0"; mkdir p3; for n in p10 p9 p3/b p3/a .h "$(printf 'z\\351')"; do printf "%.4s" "$n" | tr -d '\\351' > "$n"; done; chmod 500 p3`;
    const stage = stageWith(t, {
      burst: sh(script, '{outdir}'),
      none: ['true', '{outdir}'],
      odd: ['mkfifo', '{outdir}/pipe'],
    });
    (await stage.run('doc -> burst -> b', doc('x'))).gave('.h\np3/a\np3/b\np9\np10\nz\n');
    (await stage.run('doc -> none -> n\nn -> count -> c', doc('x', 'y'))).gave('0\n0\n');
    (await stage.run('doc -> odd -> o', doc('x'))).failed(1, 'pipe in {outdir} is not a file');
  });

  it('is lines as they come, with `lines`', async (t) => {
    const stage = stageWith(t, { echo: [['cat'], 'lines = true'] });
    const run = stage.start('doc -> echo -> e\ne -> upper -> u', [], { stdin: 'open' });
    run.send('a\r\nb');
    assert.equal(await run.line(), 'A');
    run.closeStdin('c');
    (await run.ended()).gave('A\nBC\n');
  });

  it('is lines of JSON as they were written, from {output} too', async (t) => {
    const stage = stageWith(t, {
      rows: [['cp', '{input}', '{output}'], 'lines = true\nout = "json"'],
    });
    const run = await stage.run(
      'doc -> rows -> r\n(r, fields="a") -> pick -> p',
      doc('{"a":1,"b":2}\n{"a":3}'),
    );
    run.gave('{"a":1}\n{"a":3}\n');
  });

  it('is nothing for a sink', async (t) => {
    const stage = stageWith(t, { save: [['tee', 'saved'], 'out = "void"'] });
    (await stage.run('doc -> save -> ()', doc('x'))).gave('');
    assert.equal(stage.read('saved'), 'x');
  });
});

describe('a command that fails', { concurrency: 2 }, () => {
  it('gives step, source, status and the tail of stderr', async (t) => {
    const stage = stageWith(t, {
      bad: sh('grep -q fine && exit; seq 4000 >&2; printf "\\033[2J" >&2; exit $((7 * 11))'),
    });
    stage.write({ 'in/good.txt': 'fine', 'in/memo.txt': 'x' });
    const run = await stage.run('doc -> bad -> checked', ['in']);
    run.failed(1, 'step checked', 'memo.txt', 'status 77', '3999\n', '\\x1b[2J');
    assert.doesNotMatch(run.stderr, /3900/);
    assert.equal(run.events('error')[0].class, 'environment');
  });

  it('gives the signal, and none of its output', async (t) => {
    const stage = stageWith(t, { die: sh('echo half; kill -SEGV $$') });
    const run = await stage.run('doc -> die -> d', doc('x'));
    run.failed(1, 'ended by SIGSEGV');
    assert.equal(run.stdout, '');
  });

  it('is retried with a fresh copy of its input', async (t) => {
    const stage = stageWith(t, {
      flaky: sh('cat "$0"; rm "$0"; [ -e tried ] || { touch tried; false; }', '{input}'),
    });
    (await stage.run('doc -> flaky{retry=1} -> f', doc('x'))).gave('x');
  });

  it('names a NUL, bytes that are not text, and arguments that are too long', async (t) => {
    const stage = stageWith(t, { say: ['printf', '%s', '{value}'] });
    stage.write({
      nul: 'a\0b',
      latin: Buffer.of(0xe9),
      long: 'x'.repeat(3 << 20),
      'm.machine': 'doc -> say -> s',
    });
    (await stage.run('doc -> say -> s', ['nul'])).failed(1, 'NUL byte');
    (await stage.run('doc -> say -> s', ['latin'])).failed(1, 'not UTF-8');
    (await stage.run('doc -> say -> s', ['long'])).failed(1, 'longer than the system allows');
    (await stage.shell('capdag run m.machine < <(yes)').ended()).failed(
      1,
      'longer than the system',
    );
  });

  it('is found missing before anything runs, by check too, if the machine uses it', async (t) => {
    const stage = stageWith(t, {
      mark: ['touch', 'ran'],
      ghost: ['no-such-program'],
      local: ['./tool'],
      bare: ['tool'],
      cat: ['cat'],
    });
    stage.write({ tool: '#!/bin/sh\r\necho' });
    const words = ['no-such-program', 'not on the PATH', 'capdag.toml:6:1'];
    (await stage.run('doc -> mark -> m\nm -> ghost -> g', doc('x'))).failed(1, ...words);
    assert.equal(existsSync(stage.path('ran')), false);
    (await stage.command(['check', 'm.machine'])).failed(1, ...words);
    (await stage.command(['check', '[a -> cat -> b]'])).failed(0);
    (await stage.command(['check', '[a -> local -> b]'])).failed(1, 'chmod +x ./tool');
    (await stage.command(['check', '[a -> bare -> b]'])).failed(1, '"./tool"');
    chmodSync(stage.path('tool'), 0o755);
    (await stage.run('doc -> local -> l', doc('x'))).failed(1, 'cannot start ./tool', 'CRLF');
  });
});
