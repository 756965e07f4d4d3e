/** A small seeded generator (SplitMix32). */
export class Random {
  constructor(private state: number) {}

  next() {
    return mix((this.state = (this.state + 0x9e3779b9) | 0)) / 2 ** 32;
  }

  below(limit) {
    return Math.floor(this.next() * limit);
  }

  chance(probability) {
    return this.next() < probability;
  }

  pick(...choices) {
    return choices[this.below(choices.length)];
  }
}

/** FNV-1a, stirred so that its low bits can be used. */
export function hash(...parts) {
  const text = parts.join('|');
  let value = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 16777619);
  return mix(value);
}

function mix(value) {
  value = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  value = Math.imul(value ^ (value >>> 15), 0x735a2d97);
  return (value ^ (value >>> 15)) >>> 0;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
