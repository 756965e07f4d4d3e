// Run by `npm run test:local-model`. So small a model tests the protocols, and could write no machine.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { test, type TestContext } from 'node:test';

import { AnthropicModel } from '../../src/assist/models/anthropic.js';
import { endpointOf } from '../../src/assist/models/endpoint.js';
import { argumentsOf } from '../../src/assist/models/model.js';
import { OpenAiModel } from '../../src/assist/models/openai.js';
import { toolsOf } from '../../src/assist/tools/index.js';
import { Workspace } from '../../src/assist/workspace.js';
import { guard } from '../support/guard.js';
import { Stage } from '../support/stage.js';

/** Returns the server's address once it has loaded the model. */
async function startLlama(t: TestContext) {
  const flags = '--host 127.0.0.1 --port 0 --offline -c 2048 -np 1 -t 1 --temp 0'.split(' ');
  const files = [
    '-m',
    process.env.LLAMA_MODEL!,
    '--chat-template-file',
    'test/local-model/chat.jinja',
  ];
  const server = spawn(process.env.LLAMA_SERVER!, [...flags, ...files], {
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  guard(server);
  t.after(() => server.kill('SIGKILL'));
  let log = '';
  return new Promise<string>((resolve, reject) => {
    server.on('error', reject).on('close', () => reject(new Error(log)));
    createInterface(server.stderr).on('line', (line) => {
      log += `${line}\n`;
      const url = /server is listening on (http:\S+)/.exec(line)?.[1];
      if (url) resolve(url);
    });
  });
}

test('a model under llama.cpp calls a tool through each SDK', async (t) => {
  const url = await startLlama(t);
  const stage = new Stage(t);
  stage.write({ 'notes.txt': 'three little kittens\n' });
  const workspace = new Workspace({ folder: stage.dir, consent: async () => false });
  const tools = toolsOf(workspace).filter(({ name }) => name === 'read_file');
  const protocols = [
    { provider: 'openai', Model: OpenAiModel, baseUrl: `${url}/v1` },
    { provider: 'anthropic', Model: AnthropicModel, baseUrl: url },
  ] as const;
  for (const { Model, ...choice } of protocols) {
    await t.test(choice.provider, async () => {
      const start = () => new Model(endpointOf(choice, {}), { system: 'Use the tools.', tools });
      const options = { maxTokens: 60, signal: t.signal, onText: () => {} };
      const request = { results: [], text: 'Read the file notes.txt' };
      const model = start();
      const { calls, ending, tokens, text } = await model.reply(request, options);
      assert.equal(ending, 'complete', text);
      const called = calls.map((call) => [call.name, argumentsOf(call)]);
      assert.deepEqual(called, [['read_file', { path: 'notes.txt' }]], text);

      const result = await tools[0].call(argumentsOf(calls[0]));
      assert.match(result.text, /three little kittens/);
      const next = await model.reply({ results: [{ id: calls[0].id, ...result }] }, options);
      assert.ok(next.tokens.input > tokens.input + tokens.output, 'the server read the result');

      const cut = await start().reply(request, { ...options, maxTokens: 16 });
      assert.deepEqual([cut.ending, cut.calls], ['truncated', []]);
    });
  }
});
