import assert from 'node:assert/strict';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { it } from 'node:test';

import { removeTree } from '../../src/values/remove-tree.js';

const NOBODY = 65534;

it('removes a tree with read-only folders in it', (t) => {
  // No mode stops root.
  if (process.geteuid!() === 0) {
    process.seteuid!(NOBODY);
    t.after(() => process.seteuid!(0));
  }
  const root = mkdtempSync(join(tmpdir(), 'capdag-test-'));
  mkdirSync(join(root, 'a/b'), { recursive: true });
  writeFileSync(join(root, 'a/b/file'), '');
  chmodSync(join(root, 'a/b'), 0o500);
  chmodSync(join(root, 'a'), 0);
  removeTree(root);
  assert.equal(existsSync(root), false);
});
