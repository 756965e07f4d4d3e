import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describe, test } from 'node:test';

import { Stage } from '../../support/stage.js';

const recordings = readdirSync('examples', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.recording.json'))
  .map((path) => join('examples', path));

describe('a replay writes the files that lie beside its recording', { concurrency: 2 }, () => {
  assert.ok(recordings.length >= 5);
  for (const path of recordings) {
    test(path, async (t) => {
      const stage = new Stage(t);
      (await stage.command(['build', '--replay', resolve(path), '-o', 'out', '--yes'])).failed(0);
      const written = Object.entries(stage.files());
      assert.ok(written.some(([name]) => name.endsWith('.machine')));
      for (const [name, text] of written)
        assert.equal(readFileSync(join(dirname(path), name), 'utf8'), text, name);
    });
  }
});
