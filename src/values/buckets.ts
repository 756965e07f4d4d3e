/** Equal keys have equal hashes. */
export function hashOf(key: unknown): number {
  const text = keyText(key);
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

/** Rendezvous hashing: with one worker more, only the keys that it wins move. */
export function bucketOf(key: unknown, buckets: number): number {
  const hash = hashOf(key);
  let [best, highest] = [0, -Infinity];
  for (let bucket = 0; bucket < buckets; bucket++) {
    const score = scramble(hash + scramble(bucket + 1));
    if (score > highest) [best, highest] = [bucket, score];
  }
  return best;
}

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** Text that stands for a key of any type, and has the same hash. */
export function keyText(key: unknown): string {
  if (typeof key === 'string' || typeof key === 'number') return String(key);
  return JSON.stringify(key, canonical) ?? '';
}

/** Equal keys must read alike, in whatever order their fields were set. */
function canonical(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
