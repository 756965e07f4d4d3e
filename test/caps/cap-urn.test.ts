import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bestMatch, CapUrn } from '../../src/caps/cap-urn.js';
import { MediaUrn } from '../../src/caps/media-urn.js';

const cap = (tags) => CapUrn.parse(`cap:${tags}`);
const media = (tags) => MediaUrn.parse(`media:${tags}`);
const TRANSCODE = cap('effect=patch;in="media:audio;ext=wav;?raw";out="media:audio;ext=ogg"');

test('a media URN tells its exact values and its sure keys', () => {
  const type = media('a=1;b;c=1|2;d=1|!;!e');
  const keys = [...'abcdef'];
  assert.deepEqual(
    keys.filter((key) => type.has(key)),
    ['a', 'b', 'c'],
  );
  assert.deepEqual(
    keys.flatMap((key) => type.value(key) ?? []),
    ['1'],
  );
  assert.ok(media('').isTop && media('void').isVoid && !type.isTop && !type.isVoid);
  assert.throws(() => media('void;a'), { kind: 'VoidNotAlone' });
  assert.throws(() => MediaUrn.parse('cap:a'), { kind: 'PrefixMismatch' });
});

test('the canonical form drops defaults and sorts the sides too', () => {
  assert.equal(`${cap('z;out;in="media:b;a";effect=declared')}`, 'cap:in="media:a;b";z');
  assert.equal(`${cap('effect;z')}`, 'cap:?effect;z');
  assert.equal(cap('in="media:a=1";out=media:b;!z;effect=patch').specificity, 20405);
  assert.ok(cap('z;?y').equivalentTo(cap('z')) && !cap('z').equivalentTo(cap('z;effect=none')));
});

test('a cap URN that cannot mean anything is refused', () => {
  for (const [kind, ...texts] of [
    ['InvalidSide', 'z;in=text', 'z;!out', 'z;in=media:a|media:b', 'z;in="*"'],
    ['InvalidEffect', 'z;effect=pure', 'z;!effect'],
    ['IllegalDeclaration', '', 'effect=none;out=media:a'],
  ]) {
    for (const text of texts) assert.throws(() => cap(text), { kind }, text);
  }
});

test('the effect decides the output type', () => {
  const input = media('audio;ext=wav;mono;raw');
  assert.equal(`${cap('z;out=media:a').gives(input)}`, 'media:a');
  assert.equal(`${cap('effect=none').gives(input)}`, `${input}`);
  assert.equal(`${TRANSCODE.gives(input)}`, 'media:audio;ext=ogg;mono');
  assert.throws(() => TRANSCODE.gives(media('audio')), { kind: 'RuntimeMediaInference' });
  assert.throws(() => cap('?effect').gives(input), { kind: 'RuntimeMediaInference' });
});

test('a derived output must be exactly its type, and a declared one within it', () => {
  const keeps = (urn, emitted) => urn.keepsContract(media('audio;ext=wav;mono'), media(emitted));
  assert.ok(keeps(TRANSCODE, 'audio;ext=ogg;mono'));
  assert.ok(!keeps(TRANSCODE, 'audio;ext=ogg') && !keeps(TRANSCODE, 'audio;ext=ogg;loud;mono'));
  const declared = cap('z;out="media:ext;!list"');
  assert.ok(keeps(declared, 'ext=txt') && keeps(declared, 'ext=txt;note'));
  assert.ok(!keeps(declared, 'note') && !keeps(declared, 'ext=txt;list'));
});

test('a cap serves a request if it takes no less and gives no less', () => {
  const candidate = cap('mix;fast;in=media:a;out="media:b;c"');
  const serves = (request) => candidate.canServe(cap(request));
  assert.ok(serves('mix;!slow;in="media:a;x";out="media:b;!x"') && serves('?effect;in=media:a'));
  for (const request of [
    'mix',
    'in=media:a;out=media:x',
    'in=media:a;!fast',
    'in=media:a;effect=none',
  ]) {
    assert.ok(!serves(request), request);
  }
  assert.ok(cap('effect=none').canServe(cap('effect=none;in=media:a;out=media:a')));
});

test('the best match is exact, then just more specific, then just less, then the first', () => {
  const ranked = [
    'z;in="media:a;b"',
    'y;z;in="media:a;b"',
    'x;z;in="media:a;b"',
    'z;in=media:a',
    'z',
  ];
  const request = cap(ranked[0]);
  for (const [index, best] of ranked.entries()) {
    const rest = ranked.slice(index).sort((a, b) => a.length - b.length);
    const candidates = ['other', ...rest].map((name) => ({ name, urn: cap(name) }));
    assert.equal(bestMatch(candidates, request).name, best);
  }
  assert.equal(bestMatch([{ urn: cap('other') }], request), undefined);
});

test('a request that leaves its input open prefers a cap that takes anything', () => {
  const [narrow, wide] = [{ urn: cap('z;in=media:a') }, { urn: cap('z;out=media:b') }];
  assert.equal(bestMatch([narrow, wide], cap('z')), wide);
  assert.equal(bestMatch([narrow], cap('z')), narrow);
});
