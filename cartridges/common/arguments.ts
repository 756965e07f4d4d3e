import { CapError } from 'capdag/sdk';

export function badArgument(name: string, problem: string, hint?: string): CapError {
  return new CapError(`the argument \`${name}\` ${problem}`, { code: 'INVALID_ARGUMENT', hint });
}

export function checkCount(name: string, value: number | undefined, least: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least)) return;
  throw badArgument(name, `must be a whole number from ${least} up, not ${value}`);
}
