import assert from 'node:assert/strict';
import { test } from 'node:test';

import { cardOf } from 'capdag/assist';

import { needs } from '../support/needs.js';
import { Desk } from './desk.js';

const card = cardOf();
const blocks = [...card.matchAll(/^```(\w*)\n(.*?)^```$/gms)];

test('the card is short, and lists every cap', async (t) => {
  assert.ok(card.length < 8000, `${card.length} characters`);
  const listed = JSON.parse((await new Desk(t).command(['caps', '--json'])).stdout);
  for (const { name } of listed) assert.match(card, new RegExp(`^${name}[( ]`, 'm'));
});

test('every example of the card gives what its comment says', needs('python3'), async (t) => {
  const desk = new Desk(t);
  desk.write({
    'sales.csv': 'city,amount\nA,1\nB,5\nC,3\nD,4\nA,1\n',
    'logs/a.log': 'ERROR 7\nINFO 1\n',
    'logs/b.log': 'ERROR 7\n',
    'orders.csv': 'id,amount\n1,2\n1,3\n',
    'people.csv': 'id,name\n1,x\n',
    'doc.txt': 'one two three four five\n',
  });
  const cases = [
    [{ sample: 'sales.csv' }, 'city,count,sum\nB,1,5\nD,1,4\nC,1,3'],
    [{ sample: 'logs' }, '{"code":"7","count":2}'],
    [{ inputs: { orders: 'orders.csv', people: 'people.csv' } }, 'name,spent\nx,5'],
    [
      { sample: 'doc.txt' },
      '{"line":"one two three four ","length":38}\n{"line":"five","length":8}',
    ],
  ] as const;
  const machines = blocks.filter(([, language]) => !language).map(([, , text]) => text);
  assert.equal(machines.length, cases.length);
  for (const [at, [input, result]] of cases.entries()) {
    if (at === cases.length - 1) {
      assert.deepEqual(desk.asked, []);
      for (const [, language, text] of blocks)
        if (language) desk.write({ [/\w+\.\w+/.exec(text)![0]]: text });
    }
    desk.write({ 'm.machine': machines[at] });
    const text = await desk.call('try_sample', { machine: 'm.machine', ...input });
    assert.ok(text.includes(`">\n${result}\n</data>`), text);
  }
});

test('unnest gives rows and columns as the card says', async (t) => {
  const desk = new Desk(t);
  const [, unnest] = /; (unnest\(items.*?\))/.exec(card)!;
  desk.write({
    'a.jsonl': '{"id":1,"items":[{"n":2},{"n":3}]}\n',
    'm.machine': `(input=a, query="select id, ${unnest} from input") -> sql -> rows`,
  });
  const text = await desk.call('try_sample', { machine: 'm.machine', sample: 'a.jsonl' });
  assert.ok(text.includes('{"id":1,"n":2}\n{"id":1,"n":3}'), text);
});
