import { CapError } from 'capdag/sdk';

import { copyOf } from './strings.js';

/** Well below what a Map and the heap can hold, so that the end is a message and not a crash. */
const MAX_KEYS = 5_000_000;

/** One state for each distinct key, in order of first sight. */
export class GroupTable<State> {
  readonly states = new Map<string, State>();

  constructor(private readonly fresh: () => State) {}

  of(key: string): State {
    let state = this.states.get(key);
    if (state !== undefined) return state;
    if (this.states.size === MAX_KEYS) {
      const message = `there are more than ${MAX_KEYS.toLocaleString('en')} distinct values`;
      throw new CapError(message, { code: 'TOO_LARGE', hint: 'filter or split the input first' });
    }
    this.states.set(copyOf(key), (state = this.fresh()));
    return state;
  }
}
