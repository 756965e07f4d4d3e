import { CapError } from 'capdag/sdk';

import { quote } from '../../common/strings.js';
import { MAX_ROW_CHARACTERS } from '../records.js';

export function notJson(line: number, problem: string, hint?: string): CapError {
  return new CapError(`line ${line} is not JSON: ${problem}`, { code: 'NOT_JSON', hint });
}

export const isBlank = (character: string): boolean =>
  character === ' ' || character === '\n' || character === '\r' || character === '\t';

const isWordy = (character: string): boolean => !'{}[],:"'.includes(character);

/**
 * Finds where one JSON value ends, across pieces, and keeps its text less the blanks between
 * tokens. `JSON.parse` then validates it; its result is not used, as it loses digits and order.
 */
export class ValueScanner {
  /** The line that the scan has reached. */
  line: number;
  /** What has been read of the value. */
  text = '';
  private depth = 0;
  private inString = false;
  private escaped = false;
  /** The last character outside a string that was no blank, and whether a blank followed it. */
  private last = ',';
  private gap = false;

  constructor(private readonly firstLine: number) {
    this.line = firstLine;
  }

  /** Reads on from `start`. Gives the offset after the value, or nothing if it goes on. */
  scan(piece: string, start: number): number | undefined {
    let [from, at] = [start, start];
    let ended = false;
    for (; at < piece.length && !ended; at++) {
      const character = piece[at]!;
      if (this.inString) {
        ended = this.withinString(character);
      } else if (this.endsWord(character)) {
        ended = true;
        break;
      } else if (isBlank(character)) {
        this.text += piece.slice(from, at);
        [from, this.gap] = [at + 1, true];
        if (character === '\n') this.line++;
      } else {
        ended = this.token(character);
      }
    }
    this.text += piece.slice(from, at);
    if (this.text.length > MAX_ROW_CHARACTERS)
      throw notJson(this.firstLine, 'its value is too long');
    return ended ? at : undefined;
  }

  value(): string {
    if (this.depth > 0 || this.inString) throw notJson(this.firstLine, 'its value is cut short');
    try {
      JSON.parse(this.text);
      return this.text;
    } catch (thrown) {
      const reason = (thrown as Error).message.replace(/, (\.{3})?".*| (in JSON )?at pos.*/s, '');
      throw notJson(this.firstLine, `${reason}, in ${quote(this.text)}`);
    }
  }

  /** A number or a keyword that stands alone has no closing mark of its own. */
  private endsWord(character: string): boolean {
    return this.depth === 0 && isWordy(this.last) && (isBlank(character) || !isWordy(character));
  }

  private withinString(character: string): boolean {
    if (character === '\n') throw notJson(this.line, 'it ends inside a string');
    this.inString = this.escaped || character !== '"';
    this.escaped = !this.escaped && character === '\\';
    return !this.inString && this.depth === 0;
  }

  private token(character: string): boolean {
    const opens = character === '{' || character === '[';
    // Caught here, a line that was cut short does not swallow the rest of a feed.
    if (opens ? !'[,:'.includes(this.last) : this.gap && isWordy(character) && isWordy(this.last)) {
      throw notJson(
        this.firstLine,
        `its value is cut short, or lacks a comma on line ${this.line}`,
      );
    }
    this.last = character;
    this.gap = false;
    if (character === '"') this.inString = true;
    else if (opens) this.depth++;
    else if (character === '}' || character === ']') return --this.depth <= 0;
    return this.depth === 0 && (character === ',' || character === ':');
  }
}
