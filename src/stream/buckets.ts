/** Rendezvous hashing: with one worker more, only the keys that it wins move. */
export function bucketOf(key: string, buckets: number): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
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
