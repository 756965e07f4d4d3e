import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';

import { writeChanges } from '../../../src/assist/build/changes.js';
import { projectFilesOf } from '../../../src/assist/build/project-files.js';

// No file is read-only for root.
if (process.getuid!() === 0) {
  process.setgid!(65534);
  process.setuid!(65534);
}

function folderWith(t: TestContext, paths: string[]) {
  const folder = fs.mkdtempSync(join(tmpdir(), 'capdag-test-'));
  fs.mkdirSync(join(folder, 'locked'));
  for (const path of paths) {
    fs.mkdirSync(join(folder, path, '..'), { recursive: true });
    fs.writeFileSync(join(folder, path), 'old', { mode: 0o750 });
  }
  t.after(() => {
    fs.chmodSync(join(folder, 'locked'), 0o700);
    fs.rmSync(folder, { recursive: true });
  });
  return folder;
}

test('changes that cannot all be written leave the project as it was', (t) => {
  const folder = folderWith(t, ['changed', 'removed', 'read-only', 'locked/file']);
  fs.chmodSync(join(folder, 'read-only'), 0o400);
  fs.chmodSync(join(folder, 'locked'), 0o500);
  const contents = () =>
    fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
      const stats = fs.statSync(join(folder, name));
      return [name, stats.mode, stats.isFile() && fs.readFileSync(join(folder, name), 'utf8')];
    });
  const [old, fresh, atFirst] = [Buffer.from('old'), Buffer.from('new'), contents()];
  const change = (path: string, before?: Buffer, after?: Buffer) => ({
    path,
    before,
    after,
    isTestData: false,
  });
  const possible = [
    change('changed', old, fresh),
    change('removed', old),
    change('tests/new/added', undefined, fresh),
  ];
  for (const last of [
    change('read-only', old, fresh),
    change('locked/added', undefined, fresh),
    change('locked/file', old),
  ]) {
    const message = new RegExp(`${last.path}.*, so nothing was written$`);
    assert.throws(() => writeChanges([...possible, last], folder), { message });
    assert.deepEqual(contents(), atFirst);
  }
});

test("a project's listing lets other work in, can be stopped, and has only what is of use", async (t) => {
  const folder = folderWith(t, ['a.machine', 'in/a.csv', 'locked/b.csv', 'capdag.out/a-a.out']);
  fs.writeFileSync(join(folder, 'capdag.toml'), '');
  fs.chmodSync(join(folder, 'locked'), 0);
  assert.deepEqual(await projectFilesOf(folder, () => false), {
    sources: ['a.machine', 'capdag.toml'],
    data: ['in/a.csv'],
    omitted: [],
  });
  const stopper = new AbortController();
  setImmediate(() => stopper.abort());
  await assert.rejects(
    projectFilesOf(folder, () => false, stopper.signal),
    { name: 'AbortError' },
  );
});
