import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const FILES = {
  'top.machine': 'doc -> upper -> loud',
  'notes/monday.txt': 'The cat saw the dog\n',
  't.csv': 'city\nOslo\n',
  'log.gz': '',
  'a.png': '',
  'capdag.toml': `[commands]
    piped.run = ["cat", "|", "uniq"]
    braces.run = ["cat", "{}"]
    script.run = ["sh", "-c", "echo '{}' '|' >&2; exit 1"]
    search.run = ["grep", "absent"]
    draw = { run = ["true"], out = "png" }`,
};

/** A line, its exit status, and what it must be told. */
const MISTAKES: [string, number, ...string[]][] = [
  ['run top notes', 2, 'did you mean top.machine?'],
  ['run top.machine notes/mondy.txt', 2, 'did you mean notes/monday.txt?'],
  ['run top.machine "some text"', 2, '--input NAME=TEXT'],
  ['run top.machine "http://127.0.0.1/?a"', 2, 'a URL is text'],
  ['run top.machine "~/*.txt"', 2, '$HOME'],
  ['run upper', 2, "'[x -> upper -> y]'"],
  ['run notes/monday.txt top.machine', 1, 'the machine comes first'],
  ['run top.machine notes -o t.csv', 1, 'not a folder', 'redirect stdout'],
  ['run top.machine notes --size 3', 2, '--arg size=VALUE'],
  ['run top.machine notes --retries 3', 2, '{retry=3}'],
  ['run "[(a, pattern=cat) -> grep -> b]" t.csv', 2, 'pattern="cat"'],
  ['run "[a -> lower -> text][txet -> upper -> b]"', 2, 'did you mean `text`?'],
  ['run "[a -> sed -> b]" t.csv', 1, 'capdag.toml'],
  ['run "[a -> to-csv -> b]" t.csv', 1, '`csv-rows`'],
  ['run top.machine log.gz', 1, '`gunzip`'],
  ['run top.machine a.png', 1, 'leave it out', '--from'],
  ['run "[a -> piped -> b]" t.csv', 1, 'no shell reads `run`, so |'],
  ['run "[a -> braces -> b]" t.csv', 1, 'the placeholders are {input}'],
  ['run "[a -> search -> b]" t.csv', 1, 'when nothing matches'],
  ['run "[a -> draw -> b]" t.csv', 0, 'printed nothing', '{output}'],
  ['run top.machine --input doc=t.csv', 0, '--input doc=@t.csv'],
  ['run "[a -> count -> n]" < t.csv', 0, 'all of `a` as one item', '--lines'],
  ['run "[a -> count -> n]" t.csv', 0, 'a -> csv-rows -> each'],
];

describe("a newcomer's mistakes", { concurrency: 3 }, () => {
  for (const [line, code, ...words] of MISTAKES) {
    test(line, async (t) => {
      const stage = new Stage(t);
      stage.write(FILES);
      (await stage.shell(`capdag ${line}`).ended()).failed(code, ...words);
    });
  }

  test('a feed that is not split is pointed out before it ends', async (t) => {
    const run = new Stage(t).start('a -> lower -> b\nb -> tally -> c', [], { stdin: 'open' });
    await run.stderrShows('add `b -> lines -> each`');
    run.closeStdin();
    await run.ended();
  });

  test('what is meant gets no advice', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    const run = await stage
      .shell(
        `capdag check "[a -> count -> n]"
         capdag check "[a -> count -> n]" notes
         capdag check "[a -> count -> n]" t.csv --lines
         capdag check "[a -> sha256 -> h][h -> join -> all]" t.csv
         echo | capdag check "[a -> lines -> l][l -> upper -> u][u -> join -> all]"
         capdag run "[a -> script -> b]" t.csv`,
      )
      .ended();
    run.failed(1, 'sh exited with status 1');
    assert.doesNotMatch(run.stdout + run.stderr, /note:|hint:/);
  });
});
