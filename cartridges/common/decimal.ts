const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
/** A double holds it exactly. */
const SHORT_INTEGER = /^\d{1,15}$/;
const MAX_CHARACTERS = 1000;
const QUOTIENT_DIGITS = 40;

/** Whether a text is a number in plain or exponent notation, perhaps with blanks around it. */
export function isNumber(text: string): boolean {
  return text.length <= MAX_CHARACTERS && NUMBER.test(text.trim());
}

/** Orders two numbers exactly, given the doubles that they round to. */
export function compareNumbers(a: string, nearA: number, b: string, nearB: number): number {
  if (nearA !== nearB) return nearA < nearB ? -1 : 1;
  return a === b ? 0 : Decimal.of(a).compare(Decimal.of(b));
}

/** An exact number, `units` times ten to the power of minus `scale`. Money must add up. */
export class Decimal {
  private constructor(
    private readonly units: bigint,
    private readonly scale: number,
  ) {}

  /** The text must pass `isNumber`. */
  static of(text: string): Decimal {
    if (SHORT_INTEGER.test(text)) return new Decimal(BigInt(Number(text)), 0);
    const [, sign = '', whole = '', fraction = '', exponent = 0] = NUMBER.exec(text.trim()) ?? [];
    const written = new Decimal(BigInt(sign + whole + fraction), fraction.length - +exponent);
    return written.scale >= 0 ? written : new Decimal(written.at(0), 0);
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(this.at(scale) + other.at(scale), scale);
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
    return Math.sign(Number(this.at(scale) - other.at(scale)));
  }

  /** The number as JSON. Equal numbers give the same text. */
  toString(): string {
    const digits = String(this.units < 0n ? -this.units : this.units).padStart(this.scale + 1, '0');
    const point = digits.length - this.scale;
    const fraction = digits.slice(point).replace(/0+$/, '');
    return `${this.units < 0n ? '-' : ''}${digits.slice(0, point)}${fraction && '.'}${fraction}`;
  }

  private at(scale: number): bigint {
    return scale === this.scale ? this.units : this.units * 10n ** BigInt(scale - this.scale);
  }
}
