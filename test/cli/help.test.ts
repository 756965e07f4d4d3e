import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';

import { complete } from '../../src/cli/completion.js';
import { EXAMPLES, examplesFor } from '../../src/cli/help.js';
import { defineProgram } from '../../src/cli/program.js';
import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

const program = () => defineProgram({} as never, () => {});
const below = (command) =>
  command
    .createHelp()
    .visibleCommands(command)
    .filter((each) => each.name() !== 'help');
const all = (command) => below(command).flatMap((each) => [each, ...all(each)]);

function offered(...words: string[]) {
  let text = '';
  complete(program(), { words, stdout: { write: (more) => (text += more) } } as never);
  return text.match(/^\S+/gm)!.join(' ');
}

test('every command has an example, and every example is a valid command line', () => {
  for (const command of all(program()))
    assert.match(examplesFor(command), /capdag/, command.name());
  for (const [line] of EXAMPLES) {
    const typed = /capdag ((?:'[^']*'|[^|)])*)/.exec(line)![1];
    const words = execFileSync('bash', ['--norc', '-c', `printf '%s\\n' ${typed}`], {
      encoding: 'utf8',
    });
    const tree = program();
    let reached = false;
    for (const command of all(tree))
      if (command.commands.length === 0) command.action(() => void (reached = true));
    tree.parse(words.trimEnd().split('\n'), { from: 'user' });
    assert.ok(reached, line);
  }
});

test('completion offers every command and flag, and the values of each', () => {
  for (const command of all(program())) {
    const path = command.parent.parent ? [command.parent.name()] : [];
    assert.ok(
      offered(...path, '')
        .split(' ')
        .includes(command.name()),
    );
    const flags = offered(...path, command.name(), '--').split(' ');
    for (const { long, hidden } of command.options)
      assert.equal(flags.includes(long), !hidden, long);
  }
  assert.equal(offered('-q', '--color', 'never', 'gr'), 'words graph');
  for (const typed of [['--progress', 'l'], ['--progress=l'], ['--progress', '=', 'l']]) {
    assert.equal(offered('run', ...typed), 'words live');
  }
  assert.equal(offered('run', 'm', '-o', ''), 'folders');
  assert.equal(offered('run', '--', '--f'), 'files');
  assert.equal(offered('each', 'photos', '--', 'gz'), 'programs');
  assert.equal(offered('completion', 'bash', ''), 'words');
});

describe('on the real command', { concurrency: 3 }, () => {
  test('help ends with its examples', async (t) => {
    const { stdout } = await new Stage(t).command(['graph', '--help']);
    assert.match(stdout, /\nExamples:\n(\s+# .*\n {2}capdag graph .*\n)+$/);
  });

  test('a command of a command, or a bare machine, gets a hint', async (t) => {
    const stage = new Stage(t);
    (await stage.command(['publish'])).failed(2, '`capdag registry publish`');
    (await stage.command(['m.machine'])).failed(2, '`capdag run MACHINE`');
    (await stage.command(['cache', 'claer'])).failed(2, 'Did you mean clear');
  });

  test('bash completes through the script', async (t) => {
    const line =
      'source <(capdag completion bash); COMP_WORDS=(capdag info gu); COMP_CWORD=2; _capdag; echo "${COMPREPLY[@]}"';
    (await new Stage(t).shell(line).ended()).gave('gunzip\n');
  });

  test('and so does zsh', needs('zsh'), async (t) => {
    const stage = new Stage(t);
    stage.write({
      'try.zsh': `capdag() { $NODE $CAPDAG "$@" }; compdef() {}; _describe() { print -l \${(P)2} }
        source <(capdag completion zsh); words=(capdag gr); CURRENT=2; _capdag`,
    });
    (await stage.shell('zsh -f try.zsh').ended()).gave('graph:draw a machine\n');
  });
});
