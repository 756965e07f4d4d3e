export type Body = AsyncIterable<Uint8Array, void>;

/** The first `size` bytes of a body, or fewer if it ends; and the whole body, to be read as before. */
export async function peek(body: Body, size: number): Promise<[Buffer, Body]> {
  const rest = body[Symbol.asyncIterator]();
  const pieces: Uint8Array[] = [];
  for (let held = 0, next; held < size && (next = await rest.next()).done !== true;) {
    pieces.push(next.value);
    held += next.value.length;
  }
  const start = Buffer.concat(pieces);
  async function* whole(): Body {
    try {
      if (start.length > 0) yield start;
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  return [start.subarray(0, size), whole()];
}
