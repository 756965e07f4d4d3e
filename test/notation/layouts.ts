import { parseMachine } from '../../src/notation/parse.js';
import type { Random } from '../simulation/random.js';

export const parse = (text: string) => parseMachine({ name: 'main', text });
export const textOf = ({ source, start, end }) => source.text.slice(start, end);

/** The same tokens, with any blanks, comments and brackets between them. */
export function scrambled(text: string, random: Random): string {
  let count = 0;
  const gap = () =>
    random.pick(
      '',
      '',
      '',
      ' ',
      ' ',
      '\t',
      '\n',
      '\r\n',
      '\r',
      '\n\n\n',
      ` # c${count++} ]\n`,
      `\n#"${count++} \n\n`,
    );
  const { statements, tokens } = parse(text);
  const laidOut = statements.map(({ kind, at }) => {
    const own = tokens.filter(({ start }) => start >= at.start && start < at.end).map(textOf);
    const words = own[0] === '[' ? own.slice(1, -1) : own;
    const space = kind === 'wiring' ? '' : ' ';
    const inner = words
      .map((word) => gap() + space + (word === '->' ? random.pick('->', '--->') : word))
      .join('');
    return random.chance(0.3) ? `[${inner}${gap()}]${gap()}` : `${inner}${gap()}\n`;
  });
  return laidOut.join('');
}

/** Where a part stands is all that may change. */
export const withoutPlaces = (value: unknown) =>
  JSON.stringify(value, (key, each) => (/^(at|\w+At|\w*span)$/.test(key) ? undefined : each));
