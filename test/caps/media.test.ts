import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkText, parseMediaDefinition } from '../../src/caps/media.js';

test('a text is checked as the kind of value that its definition describes', () => {
  const cases: [definition: object, good: string, bad: string][] = [
    [{ validation: { min: 1 } }, '1', '0'],
    [{ validation: { allowed_values: ['1', 'two'] } }, '1', '3'],
    [{ validation: { max_length: 2 } }, '10', '100'],
    [{ validation: { max_length: 2 } }, '["long", "words"]', '[1,2,3]'],
    [{ schema: { type: 'integer' } }, '5', 'five'],
    [{ schema: { type: 'string', maxLength: 2 } }, '10', '100'],
    [{ schema: { type: 'object', required: ['k'] } }, '{"k": 1}', '{}'],
  ];
  for (const [more, good, bad] of cases) {
    const media = parseMediaDefinition({ urn: 'media:x', media_type: 'a/b', title: 'X', ...more });
    assert.equal(checkText(media, good), undefined, good);
    assert.equal(typeof checkText(media, bad), 'string', bad);
  }
});
