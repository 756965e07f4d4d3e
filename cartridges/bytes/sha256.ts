import { createHash } from 'node:crypto';

import { cap, type Item } from 'capdag/sdk';

import { contentOf } from '../common/strings.js';

export const sha256 = cap<Item>({
  description: 'Gives the SHA-256 digest of a value, in hex.',
  in: { type: 'bytes', as: 'item', streaming: true },
  start(_, call) {
    const hash = createHash('sha256');
    return {
      item(piece) {
        hash.update(contentOf(piece));
      },
      end: () => call.emit(hash.digest('hex')),
    };
  },
});
