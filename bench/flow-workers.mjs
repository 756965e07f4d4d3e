// The workers of flows.mjs, whose arguments they see too.
const rounds = process.argv[5];

export const double = (n) => n * 2;

export function spin(n) {
  for (let left = Number(rounds); left > 0; left--) n = (Math.imul(n, 1103515245) + 12345) | 0;
  return n >>> 0;
}
