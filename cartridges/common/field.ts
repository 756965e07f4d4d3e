import { CapError } from 'capdag/sdk';

import { COMMA_HINT, hasCommaInNumber, isNumber } from './decimal.js';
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

  cellIn(record: JsonRecord): string | undefined {
    const name = this.nameIn(record);
    return name === undefined ? undefined : record.cell(name);
  }

  /** Refuses a cell of this field that is no number. */
  checkNumber(cell: string): void {
    if (isNumber(cell)) return;
    const hint = hasCommaInNumber(cell) ? COMMA_HINT : 'correct it, or leave it out with `where`';
    const message = `${quote(cell)} in the field ${quote(this.name)} is not a number`;
    throw new CapError(message, { code: 'NOT_A_NUMBER', hint });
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
      hint: fields + this.misconception(record),
    });
  }

  private misconception({ members }: JsonRecord): string {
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
