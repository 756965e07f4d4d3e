import { once } from 'node:events';

import { CapError } from '../../src/sdk/errors.js';
import { times } from './random.js';
import { Rig } from './rig.js';

const SEQUENCE = { sequence: true };
export const STREAM = { sequence: true, streaming: true };

export const numbers = (count) => times(count, String);

export function fail(blame = 'input', code = 'BROKEN'): never {
  throw new CapError('it broke', { class: blame, code });
}

/** A rig that serves these caps and the usual ones. Given a function, it passes that the rig. */
export function toyRig(caps = {}, { pools = {}, ...options } = {}) {
  const rig = new Rig(options);
  return rig.serve(
    { ...usualCaps(rig), ...(typeof caps === 'function' ? caps(rig) : caps) },
    { pools },
  );
}

function usualCaps({ clock }) {
  return {
    upper: (text) => text.toUpperCase(),
    words: { out: SEQUENCE, run: (text) => text.split(' ') },
    join: { in: SEQUENCE, run: (texts) => texts.join('+') },
    pair: { args: { with: { required: true } }, run: (text, args) => `${text}/${args.with}` },
    mark: { args: { with: '!' }, run: (text, args) => text + args.with },
    among: { args: { all: SEQUENCE }, run: (text, { all }) => `${text} in ${all}` },
    /** Absent for a text that starts with `not`. */
    keep: {
      out: { optional: true },
      args: { not: '-' },
      run: (text, { not }) => (text.startsWith(not) ? undefined : text),
    },
    /** Fails on a text that starts with `on`. */
    check: { args: { on: 'bad' }, run: (text, { on }) => (text.startsWith(on) ? fail() : text) },
    wait: {
      args: { ms: 1000 },
      run: (text, { ms }, { signal }) => clock.sleep(ms, signal).then(() => text),
    },
    /** Ends only when it is cancelled. */
    hang: { run: (_text, _args, { signal }) => once(signal, 'abort').then(() => '') },
    pass: { in: STREAM, out: STREAM, start: (_, { emit }) => ({ item: (text) => emit(text) }) },
    count: {
      in: STREAM,
      start(_, { emit }) {
        let count = 0;
        return { item: () => void count++, end: () => emit(count) };
      },
    },
    take: {
      in: STREAM,
      out: STREAM,
      args: { n: 2 },
      endsEarly: true,
      start: ({ n }, { emit, enough }) => ({
        item(text) {
          if (--n === 0) enough();
          return emit(text);
        },
      }),
    },
    /** Counts from 0, a number a second, without end. */
    ticks: {
      in: 'void',
      async *run() {
        for (let tick = 0; ; tick++) yield await clock.sleep(1000).then(() => `${tick}`);
      },
    },
    print: { out: 'void', run: () => undefined },
  };
}

/** The aliases of the requests that the host has made, in order. */
export function requested({ sent }) {
  const requests = sent.filter(({ type, cap }) => type === 'REQ' && cap !== 'cap:effect=none');
  return requests.map(({ cap }) => aliasIn(cap));
}

/** The host's cancellations, as `alias code class`, sorted. */
export function cancelled({ sent }) {
  const capOf = (id) => sent.find((frame) => frame.type === 'REQ' && frame.id === id).cap;
  return sent
    .filter(({ type }) => type === 'CANCEL')
    .map(({ id, meta }) => `${aliasIn(capOf(id))} ${meta.code} ${meta.attribution_class}`)
    .sort();
}

function aliasIn(urn) {
  const tags = urn
    .slice('cap:'.length)
    .replaceAll(/"[^"]*"/g, '')
    .split(';');
  return tags.find((tag) => !tag.includes('='));
}
