/** The digits of a DECIMAL, and of a HUGEINT. */
const MAX_DIGITS = 38;
/** More decimal places than this are taken for the result of floating-point arithmetic. */
const MAX_EXACT_SCALE = 9;
const [DOUBLE_WHOLE_DIGITS, DOUBLE_DIGITS] = [15, 17];
/** An object with more keys is a map, for which a STRUCT would be mostly nulls. */
const MAX_STRUCT_FIELDS = 200;

/** With a leading zero or a plus sign, a cell is a code or a phone number. */
const NUMBER_CELL = /^-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,2})?$/;

type JsonKind = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object' | 'mixed';

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/**
 * The SQL type that holds every value seen so far in a column. DuckDB's own detection would make
 * dates of strings, and round numbers.
 */
export class ColumnType {
  kind: JsonKind = 'null';
  element: ColumnType | undefined;
  readonly fields = new Map<string, ColumnType>();
  /** The most digits before the point, and after it. */
  private whole = 1;
  private scale = 0;
  /** The fewest digits after the point, and the most in a fraction that ends with a zero. */
  minScale = Infinity;
  private paddedScale = 0;
  private hasExponent = false;
  /** As in `12e3`, with no point and no sign. Programs do not write numbers so, but codes may be. */
  private hasBareExponent = false;
  private hasManyDigits = false;

  add(kind: JsonKind): void {
    if (kind !== this.kind) this.kind = this.kind === 'null' ? kind : 'mixed';
  }

  /** Returns whether it is a fraction that a double may round. */
  addNumber(text: string): boolean {
    this.add('number');
    const start = text[0] === '-' ? 1 : 0;
    let [point, end] = [-1, start];
    for (let code; end < text.length && (code = text.charCodeAt(end)) <= 57; end++) {
      if (code === 46) point = end;
    }
    this.whole = Math.max(this.whole, (point < 0 ? end : point) - start);
    const scale = point < 0 ? 0 : end - point - 1;
    this.scale = Math.max(this.scale, scale);
    this.minScale = Math.min(this.minScale, scale);
    if (text[end - 1] === '0') this.paddedScale = Math.max(this.paddedScale, scale);
    if (end < text.length) {
      this.hasExponent = true;
      this.hasBareExponent ||= point < 0 && text[end + 1]! >= '0';
    }
    if (point < 0 || end < text.length || end - start <= DOUBLE_WHOLE_DIGITS + 1) return false;
    this.hasManyDigits ||= text.replace(/^[-0.]+|\./g, '').length > DOUBLE_DIGITS;
    return String(Number(text)) !== text;
  }

  /** A cell of a CSV file, where a column with any text in it is text. */
  addCell(cell: string): void {
    if (this.kind === 'string') return;
    const trimmed = cell.includes(' ') ? cell.replace(/^ +|(?<! ) +$/g, '') : cell;
    if (NUMBER_CELL.test(trimmed)) this.addNumber(trimmed);
    else if (trimmed !== '') this.kind = 'string';
  }

  /** Whether its type would write some number otherwise than its cell does. */
  get respellsCells(): boolean {
    if (this.kind !== 'number') return false;
    const type = this.numberType();
    return type === 'DOUBLE' || (type !== 'JSON' && this.minScale < this.scale);
  }

  /** Whether a cell's spelling does not follow from its value, as with both `2.50` and `3`. */
  get isIrregular(): boolean {
    return this.paddedScale > this.minScale || this.hasBareExponent;
  }

  field(name: string): ColumnType {
    let field = this.fields.get(name);
    if (field) return field;
    if (this.fields.size >= MAX_STRUCT_FIELDS) this.kind = 'mixed';
    field = new ColumnType();
    if (this.kind !== 'mixed') this.fields.set(structuredClone(name), field);
    return field;
  }

  /** A pattern for numbers that would change nothing here. */
  get numberPattern(): string {
    const { whole, scale, minScale, paddedScale } = this;
    const isFewDigits = !this.hasManyDigits && whole + scale > DOUBLE_DIGITS && scale > 0;
    return [
      isFewDigits ? `(?![-0.]*[1-9](?:\\.?\\d){${DOUBLE_DIGITS}})` : '',
      this.hasExponent && !this.hasBareExponent ? '(?!-?\\d+[eE]\\d)' : '',
      `-?(?:0|[1-9]\\d{0,${whole - 1}})`,
      scale > 0 ? `(?:\\.\\d{${minScale || 1},${scale}})${minScale > 0 ? '' : '?'}` : '',
      scale > paddedScale ? `(?<!\\.\\d{${paddedScale},}0)` : '',
      this.hasExponent ? '(?:[eE][+-]?\\d{1,2})?' : '',
    ].join('');
  }

  /** `asRead` gives VARCHAR for DECIMAL, which the JSON reader would fill from a double. */
  sql(asRead = false): string {
    switch (this.kind) {
      case 'null':
      case 'mixed':
        return 'JSON';
      case 'boolean':
        return 'BOOLEAN';
      case 'string':
        return 'VARCHAR';
      case 'number': {
        const type = this.numberType();
        return asRead && type.startsWith('DECIMAL') ? 'VARCHAR' : type;
      }
      case 'array':
        return `${this.element?.sql(asRead) ?? 'JSON'}[]`;
      case 'object': {
        const names = new Set([...this.fields.keys()].map((name) => name.toLowerCase()));
        if (names.size === 0 || names.size < this.fields.size || names.has('')) return 'JSON';
        const fields = [...this.fields].map(([key, of]) => `${identifier(key)} ${of.sql(asRead)}`);
        return `STRUCT(${fields.join()})`;
      }
    }
  }

  private numberType(): string {
    const { whole, scale } = this;
    const hasLongInteger = whole > DOUBLE_WHOLE_DIGITS;
    if (this.hasExponent || whole + scale > MAX_DIGITS) return hasLongInteger ? 'JSON' : 'DOUBLE';
    if (scale === 0) return whole <= 18 ? 'BIGINT' : 'HUGEINT';
    if (scale > MAX_EXACT_SCALE && !hasLongInteger && !this.hasManyDigits) return 'DOUBLE';
    // Up to 18 digits are far faster, but the product of two such numbers must fit in 18 too.
    return `DECIMAL(${whole + scale <= 9 ? 18 : MAX_DIGITS},${scale})`;
  }
}
