#!/usr/bin/env node
// The cartridge in this registry. `build.js` puts it in a folder that `capdag dev new` has made.
import { serve } from './sdk/capdag.mjs';

serve({
  name: 'slugs',
  version: '1.0.0',
  description: 'Turns titles into names for URLs and files.',
  caps: {
    slug: {
      description:
        'Gives the words of a text in lower case, without accents, joined by a separator.',
      args: { separator: '-' },
      run(text, { separator }) {
        const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
        return (plain.match(/[\p{L}\p{N}]+/gu) ?? []).join(separator);
      },
    },
  },
});
