import assert from 'node:assert/strict';
import { userInfo } from 'node:os';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

describe('who started a run', () => {
  test('the account of a terminal is listed and logged', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'one\n' });
    await stage.run('doc -> upper -> u', ['a.txt']);
    const { username } = userInfo();
    assert.equal(JSON.parse((await stage.command(['runs', '--json'])).stdout).started_by, username);
    assert.ok((await stage.command(['log'])).stdout.includes(` by ${username} in `));
  });
});
