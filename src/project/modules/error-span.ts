import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import type { Span } from '../../events/failure.js';
import { below } from '../../io/paths.js';

/** How Node begins its report of a syntax error: the file and line, that line, and a mark. */
const REPORT = /^((?:file:\/\/)?\/.+):(\d+)\r?\n.*\r?\n([ \t]*)(\^*)\r?\n+SyntaxError/m;

/** Where Node's report puts a syntax error. */
export function spanInReport(stderr: string): Span | undefined {
  const [, file, line, blanks = '', marks = ''] = REPORT.exec(stderr) ?? [];
  return file === undefined ? undefined : spanAt(file, Number(line), blanks.length, marks.length);
}

/** From `path:line:column`, or `path:line`. */
export function spanOfFrame(frame = ''): Span | undefined {
  const [, file, line, column = '1'] = /^(.+?):(\d+)(?::(\d+))?$/s.exec(frame) ?? [];
  return file === undefined ? undefined : spanAt(file, Number(line), Number(column) - 1, 1);
}

function spanAt(file: string, line: number, offset: number, length: number): Span | undefined {
  try {
    const path = file.startsWith('file:') ? fileURLToPath(file) : resolve(file);
    const text = new TextDecoder().decode(readFileSync(path));
    const earlier = text.split('\n').slice(0, line - 1);
    const start = earlier.reduce((sum, each) => sum + each.length + 1, offset);
    return {
      source: { name: below(process.cwd(), path) ?? path, text },
      start,
      end: start + length,
    };
  } catch {
    // The frame is in code that was made at run time.
    return undefined;
  }
}
