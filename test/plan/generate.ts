import { type Random, times } from '../simulation/random.js';

/* Random machines of the caps in toy-caps.ts. */

export const FILES = {
  one: 'x -> words -> w  w -> upper -> u',
  two: '(x, other=y) -> pair -> p  x -> sift -> (n, kept=k)',
  none: 'x -> print -> ()',
};
export const HEADERS = [
  ...Object.keys(FILES).map((name) => `${name} machine "${name}"`),
  '[f cap:upper;effect=declared;in="media:text";out="media:text"]',
];
/** `N` is a node that exists, `M` one that a step makes, and `$` a new one. */
const WIRINGS = [
  ...['upper', 'words', 'words', 'join', 'count', 'take', 'title', 'collect', 'identity', 'unzip']
    .concat('f', 'one', 'upper{retry=1}', 'words{on_error=absent}')
    .map((step) => `N -> ${step} -> $`),
  ...['(N, other=N) -> pair -> $', '(N, all=N) -> among -> $', '(N, n=2) -> take -> $'],
  ...['(N, N) -> join -> $', '(N, N, N) -> collect -> $', '(N, N) -> count -> $'],
  ...['N -> sift -> ($, kept=$, log=$)', 'N -> sift -> (kept=$)', '() -> png -> $'],
  ...['(x=N, y=N) -> two -> (p=$, k=$)', '(x="text") -> one -> $', 'N -> none -> ()'],
  ...['N -> print -> ()', 'N -> upper -> ()', '(N, by=1.5) -> scale -> $'],
  ...['N -> upper{after=M} -> $', 'N -> count{after=M, after=M} -> $', 'N -> one{after=M} -> $'],
  ...['() -> png{after=M} -> $', 'N -> words{after=M} -> $'],
];
export const TOKENS = [
  ...'[ ] ( ) { } , = : ; " \\ # - > -> * ! ? 0 -1 1e999 null n1 n2 machine cap: media:'.split(' '),
  ...['\n', '\r', '\0', '\ufeff', '\ud800', 'é', '__proto__', 'constructor', '{"k":[1]}', 'in='],
];

export function machine(random: Random): string {
  let made = 0;
  const node = () => `n${random.below(made + 2) - 2}`.replace('n-', 'in');
  const wirings = times(1 + random.below(9), () =>
    random
      .pick(...WIRINGS.filter((wiring) => made > 0 || !wiring.includes('M')))
      .replaceAll('M', () => `n${random.below(made)}`)
      .replaceAll('N', node)
      .replaceAll('$', () => `n${made++}`),
  );
  return [...HEADERS, ...wirings].join('\n');
}

export function damaged(text: string, random: Random): string {
  const at = random.below(text.length + 1);
  const from = random.below(text.length);
  const patch = random.pick(
    '',
    random.pick(...TOKENS),
    random.pick(...TOKENS).repeat(random.below(300)),
    text.slice(from, from + random.below(30)),
    String.fromCharCode(random.below(0x100)),
  );
  return text.slice(0, at) + patch + text.slice(at + random.pick(0, 0, 1, 2, random.below(40)));
}
