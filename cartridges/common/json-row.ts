import { closingQuote } from './json-text.js';
import type { TextRow } from './record-block.js';

const [QUOTE, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [
  34, 44, 91, 93, 123, 125,
];
const STRING_OR_BLANK = /("[^"\\]*(?:\\[^][^"\\]*)*")| /g;

/**
 * A record that is known to be valid and to have a certain shape. Place 0 is its own JSON, and the
 * others are that of its values, which are looked for only if they are wanted.
 */
export class JsonRow implements TextRow {
  /** The value that was found last. The next one that is wanted is usually the same, or a later one. */
  private place = 0;
  private value = '';
  private valueEnd = 0;
  /** Where each value ends, once an earlier one has been wanted. */
  private ends: number[] | undefined;

  constructor(
    private readonly text: string,
    private readonly start: number,
    readonly end: number,
    private readonly distances: readonly number[],
    private readonly dropsBlanks: boolean,
  ) {}

  get length(): number {
    return this.end - this.start;
  }

  valueAt(place: number): string {
    const { text } = this;
    if (place === 0) return text.slice(this.start, this.end);
    if (place === this.place) return this.value;
    if (place < this.place) this.ends ??= this.allEnds();
    const { ends, distances } = this;
    let from = 0;
    let to = this.place > 0 ? this.valueEnd : this.start;
    if (ends) {
      from = ends[place - 1]! + distances[place - 1]!;
      to = ends[place]!;
    } else {
      for (let at = this.place; at < place; at++) {
        from = to + distances[at]!;
        to = endOfValue(text, from);
      }
    }
    const json = text.slice(from, to);
    const hasBlanks = this.dropsBlanks && isOpening(text.charCodeAt(from));
    this.place = place;
    this.valueEnd = to;
    return (this.value = hasBlanks ? json.replace(STRING_OR_BLANK, '$1') : json);
  }

  /** By place, after the record's own start. */
  private allEnds(): number[] {
    let end = this.start;
    const ends = [end];
    for (const distance of this.distances) ends.push((end = endOfValue(this.text, end + distance)));
    return ends;
  }
}

const isOpening = (code: number): boolean => code === OPEN_ARRAY || code === OPEN_OBJECT;

function endOfValue(text: string, start: number): number {
  if (text.charCodeAt(start) === QUOTE) return closingQuote(text, start) + 1;
  for (let at = start, depth = 0; ; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === COMMA && depth === 0) return at;
    else if (isOpening(code)) depth++;
    else if ((code === CLOSE_ARRAY || code === CLOSE_OBJECT) && depth-- === 0) return at;
  }
}
