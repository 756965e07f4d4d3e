import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { describe, it } from 'node:test';

import { eachStep } from '../cartridges/cases.js';
import { Fleet } from '../deploy/fleet/fleet.js';
import { Hosts, KEYED, numbered } from '../deploy/hosts.js';
import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';
import { lines, NEEDS_PYTHON, rowsOf, withPython } from './python-rig.js';

describe('a Python module', { concurrency: 2, ...NEEDS_PYTHON }, () => {
  it('makes caps of its own public functions, with types and arguments', async (t) => {
    const stage = withPython(
      new Stage(t),
      `from __future__ import annotations
      import functools
      from os.path import basename
      from typing import TYPE_CHECKING, Iterator, TypedDict
      if TYPE_CHECKING:
          from pandas import DataFrame
      print("loading")
      class Row(TypedDict):
          n: int
      def _hidden(text): return text
      def helper(table: DataFrame): ...
      def split_at(text, mark=","):
          """Cuts a text."""
          yield from text.split(mark)
      @functools.lru_cache
      def square(n: int, *, plus: float = 0) -> Row: return {"n": n * n + plus}
      async def odd(row: Row) -> dict | None: return row if row["n"] % 2 else None
      def scale(row: dict, by=2, loud=False) -> bytes: return f"{row['n'] * by} {loud}".encode()
      def total(numbers: Iterator[int]) -> int: return sum(numbers)`,
    );
    const machine = `(doc, mark=" ") -> split_at -> s\ns -> square -> q\nq -> odd -> o
      (o, by=0.5, loud=true) -> scale -> b`;
    const run = await stage.run(machine, [...doc('1 2 3'), '-o', 'out']);
    run.failed(0, 'loading');
    assert.deepEqual(Object.values(stage.files()), ['0.5 True', '4.5 True']);
    const sum = await stage.run('doc -> split_at -> s\ns -> total -> n', doc('9007199254740993,2'));
    assert.equal(sum.stdout.trim(), '9007199254740995');
    const info = await stage.command(['info', 'split_at']);
    assert.match(info.stdout, /Cuts a text[^]*mark/);
    for (const name of ['basename', '_hidden', 'Row'])
      (await stage.run(`doc -> ${name} -> x`, doc('a'))).failed(1, name);
    (await stage.run('doc -> helper -> x', doc('a'))).failed(1, 'annotated as `DataFrame`');
    (await stage.run('(doc, plus="x") -> square -> x', doc('1'))).failed(
      1,
      '`plus` must be a number',
    );
  });

  it('writes the values of the standard library with all their digits', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import dataclasses, datetime, enum, uuid
      from decimal import Decimal
      @dataclasses.dataclass
      class Bill:
          total: Decimal
      DAY, PRICE = datetime.date(2024, 2, 29), Decimal("12345678901234567890.10")
      VALUES = [PRICE, DAY, uuid.UUID(int=1), enum.Enum("Colour", {"RED": "red"}).RED,
          {DAY: [Bill(PRICE)], PRICE: {"b", "a"}, None: range(2)},
          Decimal("NaN"), [datetime.timedelta(1)], {(1, 2): 3}]
      def as_json(at: int) -> dict: return {"v": VALUES[at]}
      def as_text(at: int): return VALUES[at]`,
    );
    const [price, id] = ['12345678901234567890.10', '00000000-0000-0000-0000-000000000001'];
    const give = (cap: string) =>
      stage.run(`l -> ${cap} -> v`, ['--lines', '--keep-going'], lines('0\n1\n2\n3\n4\n5\n6\n7\n'));
    const [json, text] = [await give('as_json'), await give('as_text')];
    const nested = `{"2024-02-29":[{"total":${price}}],"${price}":["a","b"],"null":[0,1]}`;
    const values = [price, '"2024-02-29"', `"${id}"`, '"red"', nested];
    json.gave(values.map((value) => `{"v":${value}}\n`).join(''), 3);
    json.failed(3, 'Out of range', 'a value of type timedelta', 'a key of type tuple');
    text.gave(`${price}\n2024-02-29\n${id}\nred\n`, 3);
    text.failed(3, 'gave a dict for text');
  });

  it('never gives a function a value that its annotation rules out', (t) => {
    const project = withPython(
      new Stage(t),
      `from decimal import Decimal
      from typing import Iterable, Optional
      def size(rows: list[dict]) -> int: return len(rows)
      def words(texts: list[str]) -> int: return len(texts)
      def keys(row: dict) -> int: return len(row)
      def loose(pairs: list[Optional[tuple[str, int]]]) -> int: return len(pairs)
      def among(row: dict, people: Iterable[dict]) -> int: return len(people)
      def known(row: dict, names: Iterable[str]) -> int: return len(names)
      def listed(row: dict, people: list[dict]) -> int: return len(people)
      def times(row: dict, by: Decimal) -> str: return by * 2`,
    );
    const inputs = { doc: '[{"a":1},{"a":2}]', one: '{"a":1}', pairs: '[["a",1],null]', text: 'a' };
    const cases: Parameters<typeof eachStep>[3] = {
      'an array': ['doc -> size', '2'],
      'a record for a list': ['one -> size', /is a record, but is annotated as `list\[dict\]`/],
      'an array for a dict': ['doc -> keys', /is an array, but/],
      'other items': ['pairs -> size', /is an array with an array, but/],
      'text for a list': ['text -> words', /not JSON/],
      'tuples and nulls': ['pairs -> loose', '2'],
      'a whole sequence as an argument': ['(r, people=r) -> among', '2\n2\n'],
      'a record for a list argument': ['(one, people=one) -> listed', /`people` is a record/],
      'an array for a sequence': ['(one, names=["a", "b"]) -> known', /`names` is one JSON array/],
      'a class': ['(one, by=2) -> times', /`by` is annotated as `Decimal`/],
    };
    return eachStep(t, inputs, 'doc -> json-rows -> r', cases, {
      args: ['--module', project.path('steps.py')],
    });
  });

  it('keeps order and any text over many items, and drops only those that fail', async (t) => {
    const stage = withPython(
      new Stage(t),
      `def check(text):
          if text.endswith("77"):
              raise ValueError("unlucky " + text)
          return text + " é"
      def twice(text):
          yield text
          if text.startswith("item 500 "):
              raise KeyError(text)
          yield "a\\nb"`,
    );
    const input = numbered(3000);
    const kept = input.split('\n').filter((line) => line && !line.endsWith('77'));
    const machine = 'l -> check -> c\nc -> twice{on_error=absent} -> t\nt -> count -> n';
    const run = await stage.run('l -> check -> c', ['--lines', '--keep-going'], lines(input));
    assert.equal(run.stdout, kept.map((line) => `${line} é\n`).join(''));
    assert.match(run.stderr, /ValueError: unlucky item 77\n[^]*steps\.py:3/);
    const counted = await stage.run(machine, ['--lines', '--keep-going'], lines(input));
    assert.equal(counted.stdout, '2\n'.repeat(kept.length - 1));
  });

  it('goes on with a generator that outlasts its batch', async (t) => {
    const stage = withPython(
      new Stage(t),
      `def repeat(text):
          for n in range(100_000 if text == "item 700" else 1):
              yield text`,
    );
    const run = await stage.run(
      'l -> repeat -> r\nr -> count -> n',
      ['--lines'],
      lines(numbered(900)),
    );
    run.gave(`${'1\n'.repeat(700)}100000\n${'1\n'.repeat(199)}`);
  });

  it('takes and gives files, and knows their source', async (t) => {
    const stage = withPython(
      new Stage(t),
      `from pathlib import Path
      CAPS = {"stamp": {"out": "txt", "outputs": {"size": "json"}}}
      def stamp(file: Path, mark: Path, call) -> Path:
          call.log("warn", "seen " + call.source.path)
          call.progress(0.5)
          call.emit(file.stat().st_size, "size")
          Path("reused").write_text(f"{file.name} {file.read_text()} {mark.read_text()}")
          file.write_text("spoilt")
          return Path("reused")`,
    );
    stage.write({ 'in/a.txt': 'one', 'in/b.txt': 'one', 'mark.txt': 'M' });
    const args = ['in', '--arg', 'mark=@mark.txt', '-o', 'out', '--resume'];
    (await stage.run('f -> stamp -> (s, size=n)', args)).failed(0, 'seen in/b.txt');
    assert.deepEqual(
      Object.values(stage.files()).map((text) => text.trim()),
      ['3', 'a.txt one M', '3', 'b.txt one M'],
    );
    assert.equal(stage.read('in/a.txt'), 'one');
  });

  it('says what is wrong before any item runs', async (t) => {
    const stage = withPython(new Stage(t), '');
    const fails = async (source: string, ...words: string[]) => {
      stage.write({ 'steps.py': source });
      (await stage.run('doc -> f -> x', doc('a'))).failed(1, 'cannot use steps.py', ...words);
    };
    await fails(
      '\nimport not_installed',
      "No module named 'not_installed'",
      'steps.py:2',
      'install it for',
    );
    await fails('\ufeffx = 1\r\ndef f(:\r\n', 'SyntaxError', 'steps.py:2');
    await fails('CAPS = {"ff": {}}\ndef f(text): ...', 'names `ff`');
    await fails('CAPS = {"f": {"bach": 2}}\ndef f(text): ...', 'no key `bach`', 'batch');
    await fails('import os\nprint("last words")\nos._exit(3)', 'status 3', 'last words');
    stage.write({ 'capdag.toml': 'modules = ["steps.py"]\npython = "no-such-python"' });
    await fails('', 'no-such-python, was not found');
  });

  it('uses the .venv beside capdag.toml, and never passes over a broken one', async (t) => {
    const stage = withPython(new Stage(t), 'import sys\ndef which(text): return sys.prefix');
    stage.write({ 'capdag.toml': 'modules = ["steps.py"]' });
    mkdirSync(stage.path('.venv'));
    (await stage.run('doc -> which -> x', doc('a'))).failed(1, '.venv/bin/python, was not found');
    execFileSync('python3', ['-m', 'venv', '--without-pip', stage.path('.venv')]);
    (await stage.run('doc -> which -> x', doc('a'))).gave(stage.path('.venv'));
  });

  it('is run again under --resume only after an edit of what it imports or reads', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import importlib
      mark = importlib.import_module("li" + "b.mark").MARK + open("ta" + "il").read()
      import os
      for name in ("sta" + "mp", os.environ["XDG_CACHE_HOME"] + "/model"):
          os.utime(name) if "/" in name else open(name, "w").close()
          open(name).close()
      def marked(text):
          print("called")
          return text + mark`,
    );
    stage.write({ '../.cache/model': '' });
    const env = { XDG_CACHE_HOME: stage.path('../.cache') };
    const run = async (files: Record<string, string>) => {
      stage.write(files);
      const { stdout, stderr } = await stage.run('doc -> marked -> x', [...doc('a'), '--resume'], {
        env,
      });
      return `${stdout} ${stderr.includes('called')}`;
    };
    assert.equal(await run({ 'lib/mark.py': 'MARK = "1"', tail: 'x' }), 'a1x true');
    assert.equal(await run({ 'unrelated.md': '' }), 'a1x false');
    assert.equal(await run({ 'lib/mark.py': 'MARK = "2"' }), 'a2x true');
    assert.equal(await run({ tail: 'y' }), 'a2y true');
    assert.deepEqual(readdirSync(stage.path('lib')), ['mark.py']);
  });

  it('is loaded once in each worker, and may be served by a group', async (t) => {
    const stage = withPython(
      new Hosts(t),
      `import os, time
      open(f"loaded/{os.getpid()}", "x").close()
      def where(text) -> dict:
          while len(os.listdir("loaded")) < 2:
              time.sleep(0.01)
          return {"text": text, "host": os.environ.get("HOST")}`,
    );
    mkdirSync(stage.path('loaded'));
    const run = await stage.run(
      'l -> where -> w',
      ['--lines', '--workers', '2'],
      lines(numbered(50)),
    );
    assert.equal(rowsOf(run).length, 50);
    assert.equal(readdirSync(stage.path('loaded')).length, 2);
    await stage.deploy({ far: { nodes: ['w'] } });
    await stage.serve('far');
    const far = await stage
      .drive('l -> where -> w', ['--lines'], { ...lines('a\nb\n'), ...KEYED })
      .ended();
    assert.deepEqual(rowsOf(far), [
      { text: 'a', host: 'far' },
      { text: 'b', host: 'far' },
    ]);
  });

  it('may be served by a fleet, with batches', needs('nats-server'), async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['sizes'] });
    fleet.write({
      'far.py': `CAPS = {"sizes": {"batch": 4}}\ndef sizes(texts) -> list[int]: return [len(texts)] * len(texts)`,
      'in.txt': numbered(8),
    });
    await fleet.worker({}, ['--module', 'far.py']);
    (await fleet.drive('l -> sizes -> n', ['in.txt', '--lines']).ended()).gave('4\n'.repeat(8));
  });
});
