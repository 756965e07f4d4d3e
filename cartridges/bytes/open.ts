import { cap, CapError, fieldsOf } from 'capdag/sdk';

import { YIELDS } from '../common/metadata.js';

/** This gives only the path. The engine opens the file, so that its bytes pass through no process. */
export const open = cap<string, { field?: string }>({
  description:
    "Gives the file that a text or a record's field names. A relative path starts at the table's own folder.",
  out: 'bytes',
  args: { field: { type: 'text', required: false, description: 'The field that has the path.' } },
  metadata: { opens_files: 'true', ...YIELDS },
  run(text, { field }) {
    const path = (field === undefined ? text : fieldsOf(text)(field)).trim();
    if (path !== '') return Buffer.from(path);
    throw new CapError(
      `${field === undefined ? 'the text' : `the field ${JSON.stringify(field)}`} is empty, and so names no file`,
      { code: 'NO_SUCH_FILE' },
    );
  },
});
