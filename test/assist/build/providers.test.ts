import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test, type TestContext } from 'node:test';

import * as v from 'valibot';

import { Bounds, type Limits } from '../../../src/assist/build/bounds.js';
import { work } from '../../../src/assist/build/loop.js';
import { AnthropicModel } from '../../../src/assist/models/anthropic.js';
import { endpointOf } from '../../../src/assist/models/endpoint.js';
import { OpenAiModel } from '../../../src/assist/models/openai.js';
import { listen } from '../../support/http.js';
import { modelServer, type Provider, PROVIDERS, type Scripted, THINKING } from './model-server.js';

const NOTE = { calls: [['note', { text: 'héllo "wörld"' }]] } as const;
const KEYS = { ANTHROPIC_API_KEY: 'key-of-anthropic', OPENAI_API_KEY: 'key-of-openai' };

/** The loop over a real SDK, with one tool. The work counts as proven once that has been called. */
async function talk(
  t: TestContext,
  provider: Provider,
  script: readonly Scripted[],
  { limits = {} as Limits, env = KEYS as NodeJS.ProcessEnv, url = '', onText = () => {} } = {},
) {
  const server = await modelServer(t, provider, script);
  const [notes, texts] = [[], []];
  const note = {
    name: 'note',
    description: 'Notes a text.',
    input: v.object({ text: v.string() }),
    isReadOnly: true,
    call: async (input) => (notes.push(input), { text: 'noted', isError: false }),
  };
  const endpoint = endpointOf({ provider, baseUrl: url || server.baseUrl, model: 'toy' }, env);
  const Model = provider === 'openai' ? OpenAiModel : AnthropicModel;
  const model = new Model(endpoint, { system: 'Be brief.', tools: [note] });
  const review = {
    proof: async () => ({ isProven: notes.length > 0, problem: 'no note', reason: 'No note.' }),
  };
  const bounds = new Bounds(limits);
  const emit = (event) => event.type === 'text' && (texts.push(event.text), onText());
  const failure = await work({ model, tools: [note], review, bounds, emit }, 'Go.').then(
    () => undefined,
    (thrown) => thrown,
  );
  bounds.close();
  return { ...server, notes, texts, failure, tokens: bounds.tokens };
}

for (const provider of PROVIDERS) {
  describe(provider, () => {
    test('text streams, a call runs, and its result goes back', async (t) => {
      const heard = new EventTarget();
      const firstText = once(heard, 'text');
      const script = [{ ...NOTE, text: 'A plan in pieces.', midway: () => firstText }, {}];
      const onText = () => void heard.dispatchEvent(new Event('text'));
      const { failure, notes, texts, requests, tokens } = await talk(t, provider, script, {
        onText,
      });
      assert.equal(failure, undefined);
      assert.deepEqual(texts, ['A plan ', 'in piec', 'es.']);
      assert.deepEqual(notes, [{ text: 'héllo "wörld"' }]);
      assert.deepEqual(tokens, { input: 200, output: 20 });
      const { path, headers, body } = requests[1];
      const [said, answered] = body.messages.slice(-2);
      if (provider === 'openai') {
        assert.equal(path, '/v1/chat/completions');
        assert.equal(headers.authorization, 'Bearer key-of-openai');
        assert.deepEqual(body.tools[0].function.parameters.required, ['text']);
        assert.equal(said.tool_calls[0].id, 'call_1_0');
        assert.deepEqual(answered, { role: 'tool', tool_call_id: 'call_1_0', content: 'noted' });
      } else {
        assert.equal(path, '/v1/messages');
        assert.equal(headers.authorization, 'Bearer key-of-anthropic');
        assert.deepEqual(body.tools[0].input_schema.required, ['text']);
        assert.deepEqual(said.content, [
          THINKING,
          { type: 'text', text: 'A plan in pieces.' },
          { type: 'tool_use', id: 'call_1_0', name: 'note', input: notes[0] },
        ]);
        assert.deepEqual(answered.content, [
          { type: 'tool_result', tool_use_id: 'call_1_0', content: 'noted', is_error: false },
        ]);
      }
    });

    test('no call of a truncated reply runs, and the third such reply ends it', async (t) => {
      const cut = { calls: [...NOTE.calls, ['note', '{"text": "ha']], end: 'truncated' } as const;
      const mended = await talk(t, provider, [cut, NOTE, {}]);
      assert.deepEqual([mended.failure, mended.notes.length], [undefined, 1]);
      assert.match(mended.told(1), /cut off/);
      assert.doesNotMatch(JSON.stringify(mended.requests[1].body), /call_1/);
      const { failure, notes } = await talk(t, provider, [cut, cut, cut]);
      assert.match(failure.message, /reply was cut off/);
      assert.deepEqual(notes, []);
    });

    test('a refusal ends it, with the reason', async (t) => {
      const told = await talk(t, provider, [{ ...NOTE, text: 'Not that.', end: 'refused' }]);
      assert.deepEqual([told.failure.message, told.notes], ['the model refused: Not that.', []]);
      const silent = await talk(t, provider, [{ end: 'refused' }]);
      assert.equal(silent.failure.message, 'the model refused');
    });

    test('bad arguments and unknown tools are errors that the model can mend', async (t) => {
      const bad = ['{"text": "ha', '[1]', '{"text": "a",, 3}'].map((text) => [['note', text]]);
      const script = [...bad, [['erase', {}]]].map((calls) => ({ calls }));
      const { failure, notes, told } = await talk(t, provider, [...script, NOTE, {}]);
      assert.deepEqual([failure, notes.length], [undefined, 1]);
      for (const at of [1, 2, 3]) assert.match(told(at), /arguments of note are not a JSON object/);
      assert.match(told(4), /there is no tool erase; there are note/);
    });

    test('a model that only says that it is done is reminded twice, and then fails', async (t) => {
      const { failure, told, requests } = await talk(t, provider, [{ text: 'Done!' }, {}, {}]);
      assert.equal(failure.message, 'the model stopped without a passing test: no note');
      assert.match(told(2), /You have not finished\. No note\./);
      assert.equal(requests.length, 3);
    });

    test('a busy server is asked again, and other errors are named', async (t) => {
      const busy = [{ status: 429 }, { status: 529 }];
      assert.equal((await talk(t, provider, [...busy, NOTE, {}])).failure, undefined);
      const cases: [Scripted[], RegExp][] = [
        [[...busy, { status: 500, text: 'Oops' }], /answered 500: Oops try again later$/],
        [[{ status: 401, text: 'Bad key' }], /answered 401: Bad key check the key in \w+_API_KEY$/],
        [[{ status: 404, text: 'No such' }], /answered 404: No such .*the model toy/],
        [[{ text: 'So', end: 'error' }], /the reply from http:\S+ broke off: Overloaded/],
        [[{ text: 'So', end: 'dropped' }], /the reply from http:\S+ broke off: \w/],
      ];
      for (const [script, words] of cases) {
        const { failure } = await talk(t, provider, script);
        assert.match(`${failure.message} ${failure.hint}`, words);
      }
      const keyless = await talk(t, provider, [{ status: 401 }], { env: {} });
      assert.match(keyless.failure.hint, /^it wants a key: set \w+_API_KEY$/);
    });

    test('a server that hangs up at once cannot be reached', async (t) => {
      const { host } = await listen(t, ({ socket }) => socket.destroy());
      const { failure } = await talk(t, provider, [], { url: `http://${host}` });
      assert.match(failure.message, /^cannot reach http:\/\/127\.0\.0\.1:\d+: \w/);
    });

    test('rounds, tokens and time are bounded', async (t) => {
      const endless = Array(5).fill(NOTE);
      const rounds = await talk(t, provider, endless, { limits: { maxRounds: 2 } });
      assert.match(rounds.failure.message, /within 2 rounds/);
      assert.match(rounds.told(1), /Replies left.*1/);
      assert.equal(rounds.requests.length, 2);

      const tokens = await talk(t, provider, endless, { limits: { maxTokens: 200 } });
      assert.match(tokens.failure.message, /within 200 tokens/);
      const asked = tokens.requests.map(
        ({ body }) => body.max_tokens ?? body.max_completion_tokens,
      );
      assert.deepEqual(asked, [200, 90]);
      const uncounted = Array(5).fill({ ...NOTE, hasNoUsage: true });
      const guessed = await talk(t, provider, uncounted, { limits: { maxTokens: 200 } });
      assert.match(guessed.failure.message, /within 200 tokens/);

      const time = await talk(t, provider, [{ end: 'hangs' }], { limits: { timeout: 0.1 } });
      assert.match(time.failure.message, /within 0.1 seconds/);
    });
  });
}

test('a paused reply is sent back as it is, and a full context ends it', async (t) => {
  const paused = await talk(t, 'anthropic', [{ text: 'Wait.', end: 'paused' }, NOTE, {}]);
  assert.equal(paused.failure, undefined);
  assert.deepEqual(JSON.parse(paused.told(1)), {
    role: 'assistant',
    content: [THINKING, { type: 'text', text: 'Wait.' }],
  });
  const full = await talk(t, 'anthropic', [{ end: 'overflowed' }]);
  assert.equal(full.failure.message, "the model's context is full");
});

test('the provider follows from the variables, and a missing key is named', () => {
  const baseUrl = 'http://127.0.0.1:1/v1';
  assert.equal(endpointOf({}, KEYS).provider, 'anthropic');
  assert.equal(endpointOf({}, { ...KEYS, ANTHROPIC_API_KEY: '' }).provider, 'openai');
  assert.equal(endpointOf({}, { OPENAI_BASE_URL: baseUrl }).url, baseUrl);
  assert.equal(endpointOf({ baseUrl }, { ANTHROPIC_API_KEY: 'key' }).key, undefined);
  assert.throws(() => endpointOf({}, {}), /no key .*: set ANTHROPIC_API_KEY or OPENAI_API_KEY/);
  assert.throws(() => endpointOf({ provider: 'openai' }, {}), /set OPENAI_API_KEY/);
  assert.throws(() => endpointOf({ baseUrl: 'localhost:80' }, {}), /not an http/);
  assert.throws(() => endpointOf({ baseUrl: 'http://me:pw@127.0.0.1' }, {}), /not hold a login/);
  assert.throws(() => endpointOf({}, { OPENAI_API_KEY: 'a\nb' }), /such as a line break/);
});
