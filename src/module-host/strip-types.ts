import { transform } from 'sucrase';

/* Built as a file of its own, which only a module that has TypeScript loads. */

interface ParseError extends Error {
  readonly pos: number;
}

interface ParserState {
  error: ParseError | null;
  restoreFromSnapshot: (this: ParserState, snapshot: unknown) => void;
}

/** JavaScript with the same lines, so that errors need no source map. */
export function stripTypes(source: string, url: string): string {
  try {
    return strip(source);
  } catch (thrown) {
    const { message, pos = 0 } = furthestError(source, thrown as ParseError);
    const lines = source.slice(0, pos).split('\n');
    const error = new SyntaxError(message.replace(/ \(\d+:\d+\)$/, ''));
    error.stack = `${String(error)}\n    at ${url}:${lines.length}:${lines.at(-1)!.length + 1}`;
    throw error;
  }
}

function strip(source: string): string {
  return transform(source, { transforms: ['typescript'], disableESTransforms: true }).code;
}

/**
 * After a mistake inside an arrow function, Sucrase goes back, tries to read something else, and
 * blames the arrow. The real mistake is where an attempt got furthest, which only its state shows.
 */
function furthestError(source: string, reported: ParseError): ParseError {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it has no types
  const State = require('sucrase/dist/parser/tokenizer/state.js') as {
    default: { prototype: ParserState };
  };
  const { prototype } = State.default;
  const { restoreFromSnapshot } = prototype;
  let furthest = reported;
  prototype.restoreFromSnapshot = function (snapshot) {
    if (this.error && this.error.pos > furthest.pos) furthest = this.error;
    restoreFromSnapshot.call(this, snapshot);
  };
  try {
    strip(source);
  } catch {
    // It fails as before.
  }
  prototype.restoreFromSnapshot = restoreFromSnapshot;
  return furthest;
}
