import { encode } from 'cborg';

import type { Meta } from '../stream/item.js';

/* Nearly every request sends these, and a general codec would be a tenth of its cost. */

export const SUCCESS: Meta = Object.freeze({ exit_code: 0, progress: 1 });
export const CREDIT_FOR = {
  request: Object.freeze({ credit_dir: 'request' }),
  response: Object.freeze({ credit_dir: 'response' }),
};

export const COMMON_METAS: readonly { readonly meta: Meta; readonly bytes: Uint8Array }[] = [
  SUCCESS,
  ...Object.values(CREDIT_FOR),
].map((meta) => ({ meta, bytes: encode(meta) }));
