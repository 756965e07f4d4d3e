import { cap } from 'capdag/sdk';

import { Lowerer } from './lowerer.js';

export const upper = cap({
  description: 'Puts a text in upper case.',
  in: { streaming: true },
  out: { streaming: true },
  start: (_, call) => ({ item: (piece) => call.emit(piece.toUpperCase()) }),
});

export const lower = cap({
  description: 'Puts a text in lower case.',
  in: { streaming: true },
  out: { streaming: true },
  start(_, call) {
    const lowerer = new Lowerer();
    const emit = (text: string): Promise<void> | undefined =>
      text === '' ? undefined : call.emit(text);
    return { item: (piece) => emit(lowerer.push(piece)), end: () => emit(lowerer.end()) };
  },
});
