import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, it } from 'node:test';

import { CommandCode } from '../../src/project/commands/code.js';
import { readCommand } from '../../src/project/commands/table.js';
import { withImports } from '../../src/project/code/imports.js';
import { readToml } from '../../src/project/toml-file.js';
import { Stage } from '../support/stage.js';
import { doc, sh, stageWith } from './commands-rig.js';

const namesIn = (stage: Stage, files: readonly string[]) =>
  files.map((file) => relative(stage.dir, file)).sort();
const empty = (names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

describe('the code behind a cap', () => {
  it('is, for a command, its program and each file that its words name', async (t) => {
    const words = [
      './tool',
      'a b',
      '--rules=c',
      '-fd',
      '@e',
      'png:f',
      '{g}',
      '{h}',
      '{value}',
      'folder',
      'awk -f "j k" < l >> log; true',
    ];
    const stage = stageWith(t, { all: [words, 'args = { g = "g", h = "unused" }'] });
    const named = ['a b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j k', 'l', 'tool'];
    stage.write(empty([...named, 'unused', 'log', 'folder/x']));
    chmodSync(stage.path('tool'), 0o755);
    const definition = readCommand(
      readToml(stage.path('capdag.toml')).table('commands'),
      'all',
      stage.dir,
    );
    const codeOf = (changes, given = {}) =>
      new CommandCode({ ...definition, ...changes }).with(given);
    const { files, folders, text } = await codeOf({}, { h: 'h', value: 'i' });
    assert.deepEqual([namesIn(stage, files), namesIn(stage, folders)], [named, ['folder']]);
    assert.notEqual((await codeOf({ run: ['./tool'] })).text, text);
    assert.equal((await codeOf({ concurrency: 99, timeout: 1 })).text, text);
  });

  it('is also what an input file reaches, if the command may run it', async (t) => {
    const stage = stageWith(t, { all: [['cat'], ''] });
    stage.write({
      't/test_a.py': 'import lib',
      't/lib.py': 'import deep',
      't/main.py': '',
      't/case.txt': '. ./lib.sh',
      't/plain': '#!/bin/sh\n. ./lib.sh',
      ...empty(['deep.py', 'conftest.py', 'lib.sh']),
    });
    const commands = readToml(stage.path('capdag.toml')).table('commands');
    const definition = readCommand(commands, 'all', stage.dir);
    const python = ['conftest.py', 'deep.py', 't/lib.py'];
    for (const [run, input, reached] of [
      [['pytest', '{source.path}'], 't/test_a.py', python],
      [['python3', '-'], 't/test_a.py', python],
      [['wc', '{source.path}'], 't/test_a.py', []],
      [['env', '{source.path}'], 't/plain', ['lib.sh']],
      [['bash', '-e', '{input}'], 't/case.txt', ['lib.sh']],
      [['sh', '-c', 'bash "${1}"', 'sh', '{source.path}'], 't/case.txt', ['lib.sh']],
      [['sh', '-c', 'zcat "${1}"', 'sh', '{source.path}'], 't/case.txt', []],
      [['bash', '-euo', 'pipefail'], 't/case.txt', ['lib.sh']],
      [['bash', '-o', 'pipefail', '{input}'], 't/case.txt', ['lib.sh']],
      [['bash', '-s', '--', 'foo'], 't/case.txt', ['lib.sh']],
      [['bash', '-s', '{source.stem}'], 't/case.txt', ['lib.sh']],
      [['sh', '-c', 'python3 - foo | sort'], 't/test_a.py', python],
      [['sh', '-c', 'sort'], 't/case.txt', []],
      [['python3', '{source.dir}/main.py'], 't/case.txt', ['t/main.py']],
    ]) {
      const { ofInputFile } = await new CommandCode({ ...definition, run }).with({});
      const code = await ofInputFile?.(stage.path(input));
      assert.deepEqual(namesIn(stage, code?.files ?? []), reached, run.join(' '));
    }
  });

  const REACHED = [
    [['python3', '-m', 'kit.job'], { 'kit/job/__main__.py': 'import util', 'util.py': '' }],
    [['python3', '-c', 'import os; import job'], { 'src/job.py': '' }],
    [['node', '-e', "require('./a.cjs')"], { 'a.cjs': '' }],
    [['make', 'all'], { Makefile: 'all:\n\tsh build.sh', 'build.sh': '' }],
    [['npm', 'test'], { 'package.json': '{"scripts":{"test":"node t.js"}}', 't.js': '' }],
    [['pytest', '.'], { 'tests/test_a.py': '', 'other.py': '' }],
    [['cat'], { 'uv.lock': '', 'package-lock.json': '' }],
    [['jq', '.'], {}],
    [['tr', '/', '..'], {}],
    [
      ['sh', 'bin/main'],
      {
        'bin/main': '#!/bin/sh\n# see notes.txt\n. "$(dirname "$0")/lib.sh"; echo >> log; wc log',
        'bin/lib.sh': 'python3 -m job < table.csv; for f in more/*.sh; do . "$f"; done',
        'job.py': 'subprocess.run("ruby r.rb"); open("words.txt"); open("log", "a")',
        'r.rb': "require_relative 's'",
        ...empty(['s.rb', 'table.csv', 'more/x.sh', 'words.txt']),
      },
    ],
    [
      ['python3', 'a.py'],
      { 'a.py': 'import_module("b"); import_module(f"p.{n}")', ...empty(['b.py', 'p/c.py']) },
    ],
    [['node', 'a.mjs'], { 'a.mjs': '(name) => import(`./p/${name}.mjs`)', 'p/c.mjs': '' }],
  ];
  for (const [run, reached] of REACHED) {
    it(`takes in what \`${run.join(' ')}\` reaches, and no more`, async (t) => {
      const stage = stageWith(t, { it: run });
      stage.write({ ...empty(['other.py', 'notes.txt', 'log']), ...reached });
      const table = readToml(stage.path('capdag.toml')).table('commands');
      const { files, folders } = await new CommandCode(readCommand(table, 'it', stage.dir)).with(
        {},
      );
      const inProject = namesIn(stage, [...files, ...folders]).filter(
        (name) => !name.startsWith('..'),
      );
      assert.deepEqual([inProject, folders], [Object.keys(reached).sort(), []]);
    });
  }

  /** Each file that a case may name. The step really uses only those that the case lists. */
  const PROJECT = empty([
    ...['lib.py', 'lib.js', 'pkg/b.py', 'lib/a.sh', 'a/lib.sh', 'b/lib.sh', 'tool', 'prompt.txt'],
    ...['ref/a.txt', 'ref/b.csv', 'conf/r.json', 'run.log', 'audit.db', 'cache/k', 'backup/x'],
  ]);
  const sourceIn =
    (name, program) =>
    (text, ...more) => [[program, name, ...more], { [name]: text }];
  const [bash, python, node] = [
    sourceIn('main.sh', 'bash'),
    sourceIn('main.py', 'python3'),
    sourceIn('main.cjs', 'node'),
  ];
  const line = (...run) => [run, {}];
  const inline = (text, ...more) => line(...sh(text, ...more));

  async function codeIn(stage: Stage, [run, files], changes = {}) {
    stage.write(files);
    const table = readToml(stage.path('capdag.toml')).table('commands');
    const definition = { ...readCommand(table, 'it', stage.dir), run, ...changes };
    const code = await new CommandCode(definition).with({});
    const names = namesIn(stage, [...code.files, ...(code.folders ?? [])]);
    const covered = names.filter((name) => !name.startsWith('..') && !(name in files)).join(' ');
    return { ...code, covered };
  }

  function covers(title, cases, changes = {}) {
    it(title, async (t) => {
      const stage = stageWith(t, { it: ['true'] });
      stage.write(PROJECT);
      const found = [];
      for (const [step] of cases) found.push([step, (await codeIn(stage, step, changes)).covered]);
      assert.deepEqual(
        found.filter(([, covered], at) => covered !== cases[at][1]),
        [],
      );
    });
  }

  covers('takes in the globs and folders of shell text', [
    [inline('cat ref/*.txt'), 'ref/a.txt'],
    [inline('cat *.txt'), 'prompt.txt'],
    [inline('cd ref && cat *.csv'), 'ref/b.csv'],
    [inline('cat "$0"/*.csv', 'ref'), 'ref ref/b.csv'],
    [line('tool', 'ref/*.txt'), 'ref/a.txt'],
    [bash('for f in lib/*; do . $f; done'), 'lib/a.sh'],
    [bash('grep -r . ref'), 'ref'],
    [bash('D=ref\r\ncat "${D}/a.txt" ${P:-prompt.txt}\r\n'), 'prompt.txt ref/a.txt'],
    [bash('HERE=$(cd "$(dirname "$0")" && pwd); cat "$HERE"/ref/*.csv'), 'ref/b.csv'],
    [bash('x=`cat ref/*.csv`; (cd a); diff <(cat *.txt) -'), 'prompt.txt ref/b.csv'],
    [bash('. ./a/lib.sh; cat a/lib.sh > b/lib.sh'), 'a/lib.sh'],
    [bash('cp prompt.txt "$t/prompt.txt"; unzip -o ref/a.txt'), 'prompt.txt ref/a.txt'],
    [bash('wc ref > ref/b.csv'), 'ref/a.txt'],
    [
      [['make'], { Makefile: 'B = cache\n.PHONY: ref\nall:\n\t@mkdir -p $(B); cat ref/*.csv' }],
      'ref/b.csv',
    ],
  ]);

  covers('takes in what inline code imports', [
    [inline('python3 -c "import lib"'), 'lib.py'],
    [line('env', 'python3', '-c', 'import lib'), 'lib.py'],
    [bash('python3 - <<EOF\nimport lib\nEOF\ncat prompt.txt'), 'lib.py prompt.txt'],
    [bash("cat <<-'EOF' | python3\n\timport lib\n\tEOF"), 'lib.py'],
    [bash('node -e "require(\\"./lib\\")"'), 'lib.js'],
    [bash('PYTHONPATH=pkg python3 -m b'), 'pkg/b.py'],
    [python('', '-c', 'conf/r.json'), 'conf/r.json'],
    [python('try: import lib\nexcept ImportError: pass'), 'lib.py'],
    [python('import os, \\\n  lib'), 'lib.py'],
    [python('import_module(".b", "pkg")'), 'pkg/b.py'],
    [python('subprocess.run([sys.executable, "-m", "lib"])'), 'lib.py'],
    [python('sys.path.insert(0, str(Path(__file__).parents[0] / "pkg"))\nimport b'), 'pkg/b.py'],
  ]);

  covers('takes in the files that literals name', [
    [python('subprocess.run(["./tool"])'), 'tool'],
    [node('execSync("./tool --fast")'), 'tool'],
    [python('P="prompt.txt"\nprint(open(P).read())'), 'prompt.txt'],
    [python('json.dump({"p": open("prompt.txt").read()}, out)'), 'prompt.txt'],
    [python('sys.stdout.write(f"{open(\'prompt.txt\').read()}")'), 'prompt.txt'],
    [python('open(os.path.join("conf", "r.json"))'), 'conf/r.json'],
    [python('(Path(__file__).parent / "conf" / "r.json").read_text()'), 'conf/r.json'],
    [python('D: Path = Path("ref")\nuse(D / "a.txt", f"{D}/b.csv")'), 'ref/a.txt ref/b.csv'],
    [node('read(path.join(__dirname, "conf", "r.json"))'), 'conf/r.json'],
    [node('read(new URL("./prompt.txt", import.meta.url))'), 'prompt.txt'],
    [python('glob.glob("ref/*.csv"); os.listdir("conf")'), 'conf/r.json ref/b.csv'],
    [python('p = "prompt.txt"\nopen(p)\ndef save(p): open(p, "w")'), 'prompt.txt'],
    [node('const p = "prompt.txt"; read(p); const f = (p) => writeFileSync(p, "")'), 'prompt.txt'],
    [python('path = "prompt.txt"; open(path); open(args.path, "w")'), 'prompt.txt'],
    [python('open("prompt.txt"); open(os.path.join(tmp, "prompt.txt"), "w")'), 'prompt.txt'],
    [python('open(sys.argv[2]); open(sys.argv[3], "w")', '--log', 'run.log'), 'run.log'],
    [python('sqlite3.connect("audit.db").execute("select * from t")'), 'audit.db'],
  ]);

  covers(
    'leaves out what a step writes, or only seems to name',
    [
      bash('LOG=run.log; date >> "$LOG"; wc "$LOG"'),
      inline('LOG=run.log; date | tee -a "$LOG"'),
      inline('date >> "$0"', 'run.log'),
      bash('F="$SOMEWHERE/run.log"; date &>>$F'),
      inline('cp $0 backup/', '{input}'),
      bash('mkdir -p cache; tool --store cache; date > "backup/$1"; ls backup'),
      python('open(sys.argv[2], "a")', '--log', 'run.log'),
      python('logging.basicConfig(filename=args.log)', '--log=run.log'),
      python('', '--cache-dir', 'cache', '-o', 'prompt.txt'),
      python('open("prompt.txt",\n  "a")'),
      python('P = HERE / "prompt.txt"\nwith P.open(mode="a") as f: pass'),
      python('LOG = "run.log"\nlogging.basicConfig(filename=LOG)'),
      python('c = sqlite3.connect("audit.db"); c.commit()'),
      python('Path("prompt.txt").write_text(x); df.to_csv("ref/b.csv")'),
      node('const F = join(__dirname, "prompt.txt");\nfs.appendFileSync(\n  F, "x")'),
      node('const note = (file) => appendFileSync(file, "x"); note("run.log")'),
      python('"""See prompt.txt"""\n# open("lib.js")\nkind = "ref"; glob(f"{tmp}/*.txt")'),
      node('// read("prompt.txt")\nimport(\n  "node:fs")'),
      bash('echo ref "see prompt.txt" ***; case $1 in *.txt|*.py) ;; *) ;; esac; : $((2 * 3))'),
      bash('find "$t" -name "*.txt"; sqlite3 "select * from ref"; cd "$t"; cat *.txt "$t"/*.py'),
      bash('cat <<EOF\ncat prompt.txt\nEOF'),
    ].map((step) => [step, '']),
  );

  covers(
    'is, with a `version`, only the data that `run` names',
    [
      [python('import lib; open("conf/r.json")', 'prompt.txt', 'ref'), 'prompt.txt ref'],
      [
        inline('./tool < prompt.txt | sh a/lib.sh ref/*.csv; python3 -m lib'),
        'prompt.txt ref/b.csv',
      ],
      [python('open(sys.argv[2], "a")', '--log', 'run.log'), ''],
    ],
    { version: '1' },
  );

  it('leaves out the folders of the system', async (t) => {
    const stage = stageWith(t, { it: ['true'] });
    const step = inline(
      'PATH=/usr/bin:$PATH ls /usr /usr/lib/ /etc /usr/* /tmp ~/ --prefix=/usr/local',
    );
    const { files, folders } = await codeIn(stage, step);
    assert.deepEqual([files.length, folders], [1, []]);
  });

  it('takes in the variables that a script takes from outside', async (t) => {
    const stage = stageWith(t, { it: ['true'] });
    const step = bash('OWN=1; KEPT=${KEPT:-a}; echo $OWN $KEPT "$MODEL" $SSH_TTY');
    const { text } = await codeIn(stage, step);
    const counted = [];
    for (const name of ['OWN', 'KEPT', 'MODEL', 'SSH_TTY']) {
      const before = process.env[name];
      process.env[name] = 'other';
      if ((await codeIn(stage, step)).text !== text) counted.push(name);
      if (before === undefined) delete process.env[name];
      else process.env[name] = before;
    }
    assert.deepEqual(counted, ['KEPT', 'MODEL']);
  });

  it('tells which entries of `depends` match nothing', async (t) => {
    const stage = stageWith(t, { it: ['true'] });
    stage.write(PROJECT);
    const depends = ['ref/*.txtt', 'nosuch', 'ref/*.txt', 'conf', '$UNSET_MODEL'];
    const { unmatched, covered } = await codeIn(stage, line('true'), { depends });
    assert.deepEqual([unmatched, covered], [['ref/*.txtt', 'nosuch'], 'conf ref/a.txt']);
  });

  it('is found in spite of long words, deep brackets and many blank lines', async (t) => {
    const stage = stageWith(t, { it: ['true'] });
    stage.write(PROJECT);
    for (const filler of ['a'.repeat(200_000), '\n'.repeat(200_000), '$('.repeat(10_000)]) {
      assert.equal((await codeIn(stage, bash(`cat prompt.txt\n${filler}`))).covered, 'prompt.txt');
      assert.equal((await codeIn(stage, python(`import lib\n${filler}`))).covered, 'lib.py');
    }
  });

  it('follows the imports of JavaScript and Python, and stops at packages', (t) => {
    const stage = new Stage(t);
    const js = {
      'a.mjs':
        "import './b.mjs'; export * from \"pkg\"; import 'node:fs'; () => import(`./lib/c.cjs`);",
      'b.mjs': "import a from './a.mjs'; import gone from './gone.mjs';",
      'lib/c.cjs': "require('./d'); require('../e.json');",
      'lib/d.js': '',
      'e.json': '{}',
      'node_modules/pkg/package.json': '{}',
    };
    const python = {
      'main.py': 'import os, one\ndef f():\n    from kit.two import (\n  x)',
      'one.py': '',
      'kit/__init__.py': '',
      'kit/two.py': 'from . import three',
      'kit/three.py': '',
    };
    stage.write({
      ...js,
      ...python,
      ...empty(['node_modules/pkg/index.js', 'other.mjs', 'other.py']),
    });
    for (const files of [js, python].map(Object.keys)) {
      assert.deepEqual(namesIn(stage, withImports([stage.path(files[0]!)])), files.sort());
    }
  });

  it('takes in what a module loads by a computed name', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'a.mjs':
        "const { mark } = await import(['.', 'mark.mjs'].join('/')); export const a = (text) => text + mark;",
      'b.cjs':
        "const mark = require(['.', 'mark.json'].join('/')); exports.b = (text) => text + mark;",
    });
    const flags = [...doc('x'), '--module', 'a.mjs', '--module', 'b.cjs', '--resume'];
    for (const [a, b] of ['11', '21', '22']) {
      stage.write({ 'mark.mjs': `export const mark = ${a};`, 'mark.json': b! });
      (await stage.run('doc -> a -> m\nm -> b -> n', flags)).gave(`x${a}${b}`);
    }
  });

  it('is not trusted for {value} unless `resume` says so, nor if it says no', async (t) => {
    const noted = (...words: string[]) => sh('printf "$0" >> ran', ...words);
    const stage = stageWith(t, {
      a: noted('a'),
      b: [noted('b'), 'resume = false'],
      c: noted('c', '{value}'),
      d: [noted('d', '{value}'), 'resume = true'],
    });
    const machine = 'doc -> a -> w\nw -> b -> x\nx -> c -> y\ny -> d -> z';
    for (let run = 0; run < 2; run++)
      (await stage.run(machine, [...doc('x'), '--resume'])).gave('');
    assert.equal(stage.read('ran'), 'abcdbc');
  });
});
