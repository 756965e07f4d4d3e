import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const MODULE = `
import { existsSync, writeFileSync } from 'node:fs';
let scratch;
const ways = [
  (text) => text,
  async (text) => text,
  (text) => Buffer.from(text),
  (text) => Number(text),
  (text, call) => void call.emit(text),
  (text, call) => (call.emit(text.slice(0, 1)), text.slice(1)),
  (text) => text[Symbol.iterator](),
  (text, call) => (writeFileSync((scratch = call.scratch()), text), text),
  (text) => (existsSync(scratch) ? 'the scratch file is left' : text),
];
export const first = { run: (text, _, call) => ways[text % ways.length](text, call) };
export const second = { run: (text, _, call) => ways[(text * 7) % 6](text, call) };
export const last = {
  in: { sequence: true },
  start: (_, { emit }) => ({
    items: [],
    item(text) { this.items.push(text); },
    end() { emit(this.items.at(-1)); },
  }),
};
export const picky = {
  out: { type: 'json', optional: true },
  run(text) {
    if (text % 1000 === 1) throw new Error('refused');
    return text % 2 ? undefined : text % 4 ? { n: Number(text) } : [text];
  },
};`;
const numbers = Array.from({ length: 9000 }, (_, n) => n);
const run = (t, machine, ...flags) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': MODULE, 'n.txt': `${numbers.join('\n')}\n` });
  return stage.run(machine, ['n.txt', '--lines', '--module', 'caps.mjs', ...flags]);
};

test('the calls of one batch may each give their result in another way', async (t) => {
  (await run(t, 'n -> first -> a\na -> second -> b')).gave(`${numbers.join('\n')}\n`);
});

test('absent results and failures among quick calls belong to their own items', async (t) => {
  const ended = await run(t, 'n -> second -> a\na -> picky -> b', '--keep-going');
  const even = numbers.filter((n) => n % 2 === 0);
  assert.equal(ended.stdout, even.map((n) => (n % 4 ? `{"n":${n}}\n` : `["${n}"]\n`)).join(''));
  assert.deepEqual(
    ended
      .events('dropped')
      .map(({ step, item }) => [step, item])
      .sort((a, b) => a[1] - b[1]),
    numbers.filter((n) => n % 1000 === 1).map((n) => ['b', n]),
  );
});

test('a consumer may keep its items in a property of that name', async (t) => {
  (await run(t, 'n -> last -> a')).gave('8999');
});
