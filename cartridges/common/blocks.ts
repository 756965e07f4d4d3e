/** Its text, at two bytes a character, is still below the size that V8 allocates apart. */
const BLOCK = 48 * 1024;

type Take<Piece> = (piece: Piece) => Promise<void> | undefined;

/**
 * Gives `take` a large piece a block at a time. What it makes of one block is then garbage before V8
 * would move it to its old generation.
 */
export function inBlocks<Piece extends string | Buffer>(
  piece: Piece,
  take: Take<Piece>,
): Promise<void> | undefined {
  return piece.length > BLOCK ? takeBlocks(piece, take) : take(piece);
}

async function takeBlocks<Piece extends string | Buffer>(
  piece: Piece,
  take: Take<Piece>,
): Promise<void> {
  for (let at = 0, end; at < piece.length; at = end) {
    // A long row that is cut would be read again for each part.
    end = piece.indexOf('\n', at + BLOCK) + 1 || piece.length;
    await take(
      (typeof piece === 'string' ? piece.slice(at, end) : piece.subarray(at, end)) as Piece,
    );
  }
}
