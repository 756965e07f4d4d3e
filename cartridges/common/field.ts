import { CapError } from 'capdag/sdk';

import { isNumber } from './decimal.js';
import { DECIMAL_HINT, isLocalNumber } from './local-number.js';
import type { JsonRecord } from './record.js';
import { quote } from './strings.js';

const LISTED_NAMES = 20;

const folded = (name: string): string => name.normalize().toLowerCase();

/** A field that an argument names. Some records may lack it; if all do, the name is a mistake. */
export class Field {
  private found = false;
  private lacking: JsonRecord | undefined;

  constructor(readonly name: string) {}

  /** Its name in this record, which may be in another letter case. */
  nameIn(record: JsonRecord): string | undefined {
    const name = record.has(this.name) ? this.name : this.likeName(record);
    if (name === undefined) this.lacking ??= record;
    else this.found = true;
    return name;
  }

  /** The field's cell, which the record has under `name`. Throws unless it is clearly a number. */
  numberIn(record: JsonRecord, name: string): string {
    const cell = record.cell(name);
    const isAmbiguous = record.isAmbiguous(name);
    if (!isAmbiguous && isNumber(cell)) return cell;
    const problem = isAmbiguous ? 'has a point that may not mark decimals' : 'is not a number';
    const isLocal = isAmbiguous || isLocalNumber(cell);
    throw new CapError(`${quote(cell)} in the field ${quote(this.name)} ${problem}`, {
      code: 'NOT_A_NUMBER',
      hint: isLocal ? DECIMAL_HINT : 'correct it, or leave it out with `where`',
    });
  }

  /** To be called at the end of the input. */
  checkFound(): void {
    if (!this.found && this.lacking) throw this.missing('no record has the', this.lacking);
  }

  missing(subject: string, record: JsonRecord): CapError {
    const names = [...record.members.keys()];
    const listed = names.slice(0, LISTED_NAMES).map(quote).join(', ') || 'none';
    const fields = `the fields there are ${listed}${names.length > LISTED_NAMES ? ' and more' : ''}`;
    return new CapError(`${subject} field ${quote(this.name)}`, {
      code: 'NO_SUCH_FIELD',
      hint: fields + this.extraHint(record),
    });
  }

  private extraHint({ members }: JsonRecord): string {
    const [, first = '', mark] = /^\.?([^.,[]+)([.,[])?/.exec(this.name) ?? [];
    if (mark === ',' && members.has(first)) return '; this argument takes just one';
    const isWrapper = members.size === 1 && /^[[{]/.test([...members.values()].join());
    if (!isWrapper && !(mark && members.has(first))) return '';
    return '; what is nested is reached with a module, or a command such as jq';
  }

  private likeName(record: JsonRecord): string | undefined {
    const wanted = folded(this.name);
    const [name, rival] = [...record.members.keys()].filter((each) => folded(each) === wanted);
    return rival === undefined ? name : undefined;
  }
}
