import { argumentsOf, type ToolCall } from '../models/model.js';

/* What passes between a model and its tools, put for the user who watches. */

const MAX_CALL_LENGTH = 100;
const MAX_CAUSE_LINES = 12;

/** The tool's name and its short arguments. A file's text is left to the diff. */
export function describeCall(call: ToolCall): string {
  const words = Object.entries(argumentsOf(call) ?? {})
    .flatMap(([name, value]): unknown => (name === 'text' ? [] : value))
    .filter((value): value is string => typeof value === 'string' && !value.includes('\n'));
  const line = [call.name, ...words].join(' ');
  return line.length > MAX_CALL_LENGTH ? `${line.slice(0, MAX_CALL_LENGTH)}…` : line;
}

/** The start of a failed call's result, without the hints, which are meant for the model. */
export function causeIn(text: string): string {
  const lines = text.split('\n').filter((line) => !line.startsWith('hint: '));
  return lines.slice(0, MAX_CAUSE_LINES).join('\n');
}

/** Results with each file's name in place of the marks round its text. */
export function withoutMarks(result: string): string {
  return result.replace(/^<data file="(.*?)".*>$/gm, '$1:').replace(/\n<\/data>$/gm, '');
}
