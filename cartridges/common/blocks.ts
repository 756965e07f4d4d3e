import type { Consumer } from 'capdag/sdk';

const BLOCK = 1 << 14;

/**
 * Gives a consumer large pieces a block at a time. What it makes of one block is then garbage before
 * V8 would move it to its old generation.
 */
export function inBlocks<Piece extends string | Buffer>(
  consumer: Consumer<Piece>,
): Consumer<Piece> {
  async function feed(piece: Piece): Promise<void> {
    for (let at = 0, end; at < piece.length; at = end) {
      // A long row that is cut would be read again for each part.
      end = piece.indexOf('\n', at + BLOCK) + 1 || piece.length;
      const block = typeof piece === 'string' ? piece.slice(at, end) : piece.subarray(at, end);
      await consumer.item(block as Piece);
    }
  }
  return {
    item: (piece) => (piece.length > BLOCK ? feed(piece) : consumer.item(piece)),
    end: () => consumer.end?.(),
  };
}
