import type { Format, ScannedRow } from './format.js';
import type { TextFileReader } from './text-file.js';

const PIECE = /([^\r\n]{0,4000})(\r\n|\n|\r)?/y;
const MAX_CONTINUATION_BYTES = 3;

/** Lines, and a long one in pieces. It can show any text. */
export function linesFormat(file: TextFileReader): Format {
  return {
    start: 0,
    *rows(text, isEnd): Generator<ScannedRow> {
      for (let at = 0; at < text.length;) {
        PIECE.lastIndex = at;
        const [{ length }, line = '', lineEnd] = PIECE.exec(text)!;
        // A CR at the very end may be half of a CRLF.
        if (at + length === text.length && !isEnd) return;
        const goesOn = lineEnd === undefined && at + length < text.length;
        let back = 0;
        while (
          goesOn &&
          back < MAX_CONTINUATION_BYTES &&
          file.continuesCharacter(text.charCodeAt(at + length - back))
        )
          back++;
        at += length - back;
        yield { end: at, goesOn, cells: () => [line.slice(0, line.length - back)] };
      }
    },
  };
}
