import { CapError } from 'capdag/sdk';

import { copyOf } from './strings.js';

/** Well below what the heap can hold, so that the end is a message and not a crash. */
const MAX_KEYS = 5_000_000;
/** It is random, so that no input can be made to collide. */
const MULTIPLIER = (Math.random() * 2 ** 32) | 0x40000001;

/**
 * One state for each distinct key, in order of first sight. Unlike a `Map`, it finds a key that is
 * part of a longer text without making a string of it, which would take most of the time.
 */
export class GroupTable<State> {
  readonly keys: string[] = [];
  readonly states: State[] = [];
  /** Pairs of a hash and its key's position plus one. A key is in the first free pair from its hash on. */
  private slots = new Int32Array(64);

  constructor(private readonly fresh: () => State) {}

  of(text: string, start = 0, end = text.length): State {
    const { slots, keys } = this;
    const hash = hashOf(text, start, end);
    const mask = slots.length - 2;
    let slot = hash & mask;
    for (let found; (found = slots[slot + 1]!) > 0; slot = (slot + 2) & mask)
      if (slots[slot] === hash && isPart(keys[found - 1]!, text, start, end))
        return this.states[found - 1]!;
    return this.add(copyOf(text.slice(start, end)), hash, slot);
  }

  private add(key: string, hash: number, slot: number): State {
    if (this.keys.length === MAX_KEYS) {
      const message = `there are more than ${MAX_KEYS.toLocaleString('en')} distinct values`;
      throw new CapError(message, { code: 'TOO_LARGE', hint: 'filter or split the input first' });
    }
    const state = this.fresh();
    this.states.push(state);
    this.slots[slot] = hash;
    this.slots[slot + 1] = this.keys.push(key);
    if (4 * this.keys.length > this.slots.length) this.grow();
    return state;
  }

  private grow(): void {
    const old = this.slots;
    const slots = (this.slots = new Int32Array(2 * old.length));
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = old[from]! & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from]!;
      slots[slot + 1] = old[from + 1]!;
    }
  }
}

function hashOf(text: string, start: number, end: number): number {
  let hash = MULTIPLIER;
  for (let at = start; at < end; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), MULTIPLIER);
    hash ^= hash >>> 15;
  }
  hash = Math.imul(hash, 0x2c1b3c6d);
  return hash ^ (hash >>> 16);
}

function isPart(key: string, text: string, start: number, end: number): boolean {
  if (key.length !== end - start) return false;
  if (key.length === text.length) return key === text;
  for (let at = 0; at < key.length; at++)
    if (key.charCodeAt(at) !== text.charCodeAt(start + at)) return false;
  return true;
}
