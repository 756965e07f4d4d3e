import assert from 'node:assert/strict';
import { test } from 'node:test';

import { parseCap } from '../../src/caps/definition.js';
import { parseType } from '../../src/caps/shorthand.js';
import { notationOf } from '../../src/plan/route/notation.js';
import { findRoutes } from '../../src/plan/route/search.js';
import { resolve } from './toy-caps.js';

function known(name: string, from: string, to: string, more = {}) {
  const { isInstalled = true, needs = [], effect = 'declared', further = [] } = more;
  const [input, output] = [from, to].map((type) => parseType(type).toString());
  const cap = parseCap({
    urn: `cap:${name};effect=${effect};in="${input}";out="${output}"`,
    title: name,
    aliases: [name],
    args: [
      { name: 'input', media_urn: input, required: true, sources: [{ stdin: input }] },
      ...needs.map((option) => ({
        name: option,
        media_urn: `media:arg=${option}`,
        required: true,
        sources: [{ cli_flag: `--${option}` }],
      })),
    ],
    outputs: [to, ...further].map((type, at) => ({
      name: at === 0 ? 'output' : type,
      media_urn: parseType(type).toString(),
      output_description: type,
    })),
  });
  return { name, cap, isInstalled };
}

function search(caps, from: string, goals: string[], options: string[] = []) {
  const args = options.map((option) => ({ step: undefined, option }));
  const source = { type: parseType(from), isSplit: false };
  return findRoutes({ source, goals: goals.map(parseType), caps, args });
}

/** The caps of each best route. Every route must pass the resolver. */
function routes(caps, from: string, goals: string[], options: string[] = []) {
  const result = search(caps, from, goals, options);
  return (result.kind === 'found' ? result.routes : []).map((route) => {
    const machine = resolve(notationOf(route, goals), { caps: caps.map(({ cap }) => cap) });
    assert.equal(machine.outputs.length, goals.length);
    return route.map((path) => path.map(({ by }) => by.name).join(' ')).join(', ');
  });
}

test('few steps come first, and then installed caps', () => {
  const far = [known('ab', 'a', 'b'), known('bc', 'b', 'c')];
  const remote = known('remote', 'a', 'c', { isInstalled: false });
  assert.deepEqual(routes([...far, remote], 'a', ['c']), ['remote']);
  assert.deepEqual(routes([remote, known('local', 'a', 'c')], 'a', ['c']), ['local']);
  assert.deepEqual(routes([...far, known('ab2', 'a', 'b')], 'a', ['c']), ['ab bc', 'ab2 bc']);
});

test('a tie goes to the route that shares the most', () => {
  const caps = ['ab', 'ac', 'bd', 'cd', 'ce'].map((name) => known(name, name[0]!, name[1]!));
  assert.deepEqual(routes(caps, 'a', ['d', 'e']), ['ac cd, ac ce']);
});

test('an argument asks for the cap that it unlocks, but not on the way to every goal', () => {
  const caps = [
    known('ac', 'a', 'c'),
    known('ab', 'a', 'b', { needs: ['n'] }),
    known('bc', 'b', 'c'),
  ];
  assert.deepEqual(routes(caps, 'a', ['b']), []);
  assert.deepEqual(routes(caps, 'a', ['c'], ['n']), ['ab bc']);
  assert.deepEqual(routes(caps, 'a', ['b', 'c'], ['n']), ['ab, ac']);
  assert.deepEqual(routes(caps, 'a', ['c', 'b'], ['n']), ['ac, ab']);
});

test('text is plain where one step makes it so, and a wrapper is not unwrapped', () => {
  const caps = [
    known('strip', 'html', 'text'),
    known('zip', 'bytes', 'gz'),
    known('zcat', 'gz', 'txt'),
  ];
  assert.deepEqual(routes(caps, 'html', ['text']), ['strip']);
  assert.deepEqual(routes(caps, 'md', ['text']), ['']);
  assert.equal(search(caps, 'png', ['text']).kind, 'guessed');
});

test('a further output is a way too', () => {
  assert.deepEqual(routes([known('split', 'a', 'b', { further: ['c'] })], 'a', ['c']), ['split']);
});

test('a chain of 5,000 caps is followed, and endless patches are cut short', () => {
  const chain = Array.from({ length: 5000 }, (_, n) => known(`c${n}`, `t${n}`, `t${n + 1}`));
  assert.equal(search(chain, 't0', ['t5000']).routes[0][0].length, 5000);
  const patches = Array.from({ length: 30 }, (_, n) =>
    known(`p${n}`, 'media:ext=a', `media:ext=a;k${n}`, { effect: 'patch' }),
  );
  const { kind, isCut } = search(patches, 'a', ['b']);
  assert.deepEqual({ kind, isCut }, { kind: 'none', isCut: true });
});
