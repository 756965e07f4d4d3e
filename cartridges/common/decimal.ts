const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const MAX_CHARACTERS = 1000;
const QUOTIENT_DIGITS = 40;
/** A double holds this many digits exactly. */
const SHORT_DIGITS = 15;
const POWERS = Array.from({ length: SHORT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const [MINUS, POINT, ZERO] = [45, 46, 48];

/** Whether a text is a number in plain or exponent notation, perhaps with blanks around it. */
export function isNumber(text: string): boolean {
  if (Decimal.short(text) !== undefined) return true;
  return text.length <= MAX_CHARACTERS && NUMBER.test(text.trim());
}

/** The nearest double. The text must pass `isNumber`. */
export function nearestDouble(text: string): number {
  return Decimal.short(text)?.near ?? Number(text);
}

/** Orders two numbers exactly, given the doubles that they round to. */
export function compareNumbers(a: string, nearA: number, b: string, nearB: number): number {
  if (nearA !== nearB) return nearA < nearB ? -1 : 1;
  return a === b ? 0 : Decimal.of(a).compare(Decimal.of(b));
}

/**
 * An exact number, `units` times ten to the power of minus `scale`. Money must add up. Most numbers
 * are short, and their units are doubles, which are many times as fast as bigints.
 */
export class Decimal {
  private constructor(
    private readonly units: number | bigint,
    private readonly scale: number,
  ) {}

  /** Nothing unless the text is a few digits, perhaps with a minus and a point. */
  static short(text: string): Decimal | undefined {
    if (text === '') return undefined;
    const start = text.charCodeAt(0) === MINUS ? 1 : 0;
    if (text.length === start || text.length > start + SHORT_DIGITS) return undefined;
    let units = 0;
    let scale = 0;
    for (let at = start; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code >= ZERO && code <= ZERO + 9) units = units * 10 + (code - ZERO);
      else if (code !== POINT || scale > 0 || (scale = text.length - at - 1) === 0)
        return undefined;
    }
    return new Decimal(start ? -units : units, scale);
  }

  /** The text must pass `isNumber`. */
  static of(text: string): Decimal {
    return Decimal.short(text) ?? Decimal.long(text);
  }

  private static long(text: string): Decimal {
    const [, sign = '', whole = '', fraction = '', exponent = 0] = NUMBER.exec(text.trim()) ?? [];
    const written = new Decimal(BigInt(sign + whole + fraction), fraction.length - +exponent);
    return written.scale >= 0 ? written : new Decimal(written.at(0), 0);
  }

  /** The nearest double, of a short number. */
  get near(): number {
    return Number(this.units) / POWERS[this.scale]!;
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    const sum = this.doubleAt(scale) + other.doubleAt(scale);
    return new Decimal(Number.isSafeInteger(sum) ? sum : this.at(scale) + other.at(scale), scale);
  }

  /** Exact where the quotient ends, and otherwise as near as a double comes. */
  over(count: number): string {
    const [scale, divisor] = [this.scale + QUOTIENT_DIGITS, BigInt(count)];
    const quotient = new Decimal(this.at(scale) / divisor, scale).toString();
    const rounds = this.at(scale) % divisor !== 0n && Number.isFinite(Number(quotient));
    return rounds ? String(Number(quotient)) : quotient;
  }

  compare(other: Decimal): number {
    const scale = Math.max(this.scale, other.scale);
    const difference = this.doubleAt(scale) - other.doubleAt(scale);
    return Math.sign(
      Number.isNaN(difference) ? Number(this.at(scale) - other.at(scale)) : difference,
    );
  }

  /** The number as JSON. Equal numbers give the same text. */
  toString(): string {
    if (this.scale === 0) return String(this.units);
    const digits = String(this.units < 0n ? -this.units : this.units).padStart(this.scale + 1, '0');
    const point = digits.length - this.scale;
    const fraction = digits.slice(point).replace(/0+$/, '');
    return `${this.units < 0n ? '-' : ''}${digits.slice(0, point)}${fraction && '.'}${fraction}`;
  }

  private at(scale: number): bigint {
    const units = BigInt(this.units);
    return scale === this.scale ? units : units * 10n ** BigInt(scale - this.scale);
  }

  /** NaN unless a double holds it exactly. */
  private doubleAt(scale: number): number {
    if (typeof this.units !== 'number') return NaN;
    const units = this.units * (POWERS[scale - this.scale] ?? NaN);
    return Math.abs(units) <= Number.MAX_SAFE_INTEGER ? units : NaN;
  }
}
