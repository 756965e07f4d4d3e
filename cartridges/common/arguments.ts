import { CapError } from 'capdag/sdk';

import { quote } from './strings.js';

export function badArgument(name: string, problem: string, hint?: string): CapError {
  return new CapError(`the argument \`${name}\` ${problem}`, { code: 'INVALID_ARGUMENT', hint });
}

export function checkCount(name: string, value: number | undefined, least: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least)) return;
  throw badArgument(name, `must be a whole number from ${least} up, not ${value}`);
}

export function checkedChoice<Choice extends string>(
  name: string,
  value: string | undefined,
  choices: readonly Choice[],
): Choice | undefined {
  const choice = choices.find((each) => each === value);
  if (value === undefined || choice !== undefined) return choice;
  throw badArgument(name, `must be ${choices.map(quote).join(' or ')}, not ${quote(value)}`);
}

/** Names with commas between them, or a JSON array of names. */
export function namesIn(argument: string, written: string): string[] {
  const listed = written.split(',').map((name) => name.trim());
  const names = written.trimStart().startsWith('[') ? parsedJson(argument, written) : listed;
  const isName = (name: unknown): name is string => typeof name === 'string' && name !== '';
  if (Array.isArray(names) && names.length > 0 && names.every(isName)) return names;
  const hint = `write ${argument}="city,n" or ${argument}=["city", "n"]`;
  throw badArgument(argument, `must be a list of names, not ${quote(written)}`, hint);
}

export function parsedJson(argument: string, json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw badArgument(argument, `is not JSON: ${quote(json)}`);
  }
}
