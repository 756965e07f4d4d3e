import { CapError } from 'capdag/sdk';

import { Decimal, isNumber } from './decimal.js';
import { membersOf } from './json-text.js';
import { DECIMAL_HINT, isLocalNumber } from './local-number.js';
import type { RecordColumn, JsonRecord, Records } from './record.js';
import { quote } from './strings.js';

const LISTED_NAMES = 20;

const folded = (name: string): string => name.normalize().toLowerCase();

/** A field that an argument names. Some records may lack it; if all do, the name is a mistake. */
export class Field {
  private found = false;
  private lacking: JsonRecord | undefined;
  /** Its name has dots, and no record so far has that name. See `withPaths`. */
  mayBePath: boolean;

  constructor(readonly name: string) {
    this.mayBePath = name.includes('.');
  }

  /** Its values in these records, where it may be in another letter case. A path takes a lone record. */
  columnIn(records: Records): RecordColumn | undefined {
    const isPath = this.mayBePath && !this.isNamedIn(records.first);
    const name = isPath ? records.first.reach(this.name) : this.keyIn(records);
    if (name === undefined) this.lacking ??= records.first;
    else this.found = true;
    return name === undefined ? undefined : records.column(name);
  }

  /** Whether the record has the name with dots as a key, which makes it a path in no record. */
  isNamedIn(record: JsonRecord): boolean {
    if (!record.hasDottedKey || this.keyIn(record) === undefined) return false;
    this.mayBePath = false;
    if (!this.found) return true;
    const message = `a record has a field named ${quote(this.name)}, but earlier ones had that as a path`;
    const hint = 'a feed must keep to one of the two; from a file, only the name would count';
    throw new CapError(message, { code: 'AMBIGUOUS_FIELD', hint });
  }

  /** A cell of its column. Throws unless that is clearly a number. */
  numberIn(column: RecordColumn, row: number, cell = column.cell(row)): string {
    const isAmbiguous = column.isAmbiguous(row);
    if (!isAmbiguous && isNumber(cell)) return cell;
    const problem = isAmbiguous ? 'has a point that may not mark decimals' : 'is not a number';
    const isLocal = isAmbiguous || isLocalNumber(cell);
    throw new CapError(`${quote(cell)} in the field ${quote(this.name)} ${problem}`, {
      code: 'NOT_A_NUMBER',
      hint: isLocal ? DECIMAL_HINT : 'correct it, or leave it out with `where`',
    });
  }

  /** The same, as its value. */
  decimalIn(column: RecordColumn, row: number): Decimal {
    const cell = column.cell(row);
    const short = column.isAmbiguous(row) ? undefined : Decimal.short(cell);
    return short ?? Decimal.of(this.numberIn(column, row, cell));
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
    const [, first = '', mark] = /^(?:\.|\[")?([^.,["]+)"?([.,[])?/.exec(this.name) ?? [];
    if (mark === ',' && members.has(first))
      return '; this argument takes just one, and `sql` can group, add up or sort by several';
    const isWrapper = members.size === 1 && /^[[{]/.test([...members.values()].join());
    if (!isWrapper && !(mark && members.has(first))) return '';
    const parent = isWrapper ? [...members.keys()][0]! : first;
    const json = members.get(parent)!;
    const [inner] = /^[[{]/.test(json) ? membersOf(json).keys() : [];
    return inner ? `; what is nested has a path, such as ${quote(`${parent}.${inner}`)}` : '';
  }

  private keyIn(records: Records): string | undefined {
    if (records.has(this.name)) return this.name;
    const wanted = folded(this.name);
    const [name, rival] = records.names.filter((each) => folded(each) === wanted);
    return rival === undefined ? name : undefined;
  }
}
