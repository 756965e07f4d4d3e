import { cap } from 'capdag/sdk';

const inUpperCase = (text: string): string => text.toUpperCase();

export const upper = cap({
  description: 'Puts a text in upper case.',
  in: { streaming: true },
  out: { streaming: true },
  start: (_, call) => ({ item: (piece) => call.emit(inUpperCase(piece)) }),
  whole: inUpperCase,
});

export const lower = cap({
  description: 'Puts a text in lower case.',
  in: { streaming: true },
  out: { streaming: true },
  start(_, call) {
    const lowerer = new Lowerer();
    const emit = (text: string): Promise<void> | undefined =>
      text === '' ? undefined : call.emit(text);
    return { item: (piece) => emit(lowerer.push(piece)), end: () => emit(lowerer.end()) };
  },
  whole: (text) => text.toLowerCase(),
});

const SIGMA = 'Σ';
const SIGNIFICANT = /\P{Case_Ignorable}/u;
const ENDS_IN_LETTER = /(?<=(?!\p{Case_Ignorable})\p{Cased}\p{Case_Ignorable}*)$/uy;

/**
 * Lowers a text piece by piece. Only Σ depends on its neighbours: it becomes ς after a letter and
 * before none, looking past any number of accents, apostrophes and dots on both sides.
 */
export class Lowerer {
  /** The latest text given out that has a character which counts as a neighbour. */
  private before = '';
  /** A Σ whose right neighbour has not come, and all that follows it. */
  private held = '';

  push(piece: string): string {
    if (this.held !== '' && !SIGNIFICANT.test(piece)) {
      this.held += piece;
      return '';
    }
    const text = this.held + piece;
    const last = text.lastIndexOf(SIGMA);
    const undecided = last >= 0 && !SIGNIFICANT.test(text.slice(last + 1));
    this.held = undecided ? text.slice(last) : '';
    return undecided ? this.lower(text.slice(0, last), 'a') : this.lower(text, '');
  }

  end(): string {
    return this.lower(this.held, '');
  }

  private lower(text: string, after: string): string {
    const lowered = text.includes(SIGMA) ? this.amongNeighbours(text, after) : text.toLowerCase();
    if (this.before === '' || SIGNIFICANT.test(text)) this.before = text;
    return lowered;
  }

  private amongNeighbours(text: string, after: string): string {
    ENDS_IN_LETTER.lastIndex = this.before.length;
    const lowered = `${ENDS_IN_LETTER.test(this.before) ? 'a' : ' '}${text}${after}`.toLowerCase();
    return lowered.slice(1, lowered.length - after.length);
  }
}
