import assert from 'node:assert/strict';
import { test } from 'node:test';

import { parseType } from '../../src/caps/shorthand.js';
import { pathExtension, fit, knownType } from '../../src/io/inputs/file-type.js';

async function verdict(name: string, takes: string) {
  const [type, own] = [await knownType(pathExtension(name)), parseType(takes)];
  if (type === undefined) return 'unknown';
  const fitted = await fit(type, own);
  return fitted === undefined ? 'refused' : fitted === own ? 'own' : 'narrowed';
}

const CASES = {
  narrowed: [
    'a.TXT text',
    'a.json json',
    'a.png bytes',
    'a.docx docx',
    'a.ts text',
    'a.txt media:enc=utf-8',
  ],
  own: [
    'a.pdf media:document;ext=pdf',
    'a.jpeg jpg',
    'a.yml yaml',
    'a.tsv csv',
    'a.jsonl json',
    'a.png media:image',
  ],
  refused: [
    'a.png text',
    'a.txt png',
    'a.png jpg',
    'a.csv json',
    'a.txt json',
    'a.xlsx csv',
    'a.gz text',
    'a.docx text',
  ],
  unknown: [
    'README text',
    'a.log.1 text',
    'a.bin png',
    'a.zzzz png',
    '.env text',
    'a.ipynb json',
    'a.pem text',
    'a.bat text',
    'example.com text',
  ],
};

for (const [expected, cases] of Object.entries(CASES)) {
  test(`files whose type is ${expected}`, async () => {
    for (const each of cases) {
      const [name = '', takes = ''] = each.split(' ');
      assert.equal(await verdict(name, takes), expected, each);
    }
  });
}
