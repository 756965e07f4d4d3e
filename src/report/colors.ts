import { styleText } from 'node:util';

export const COLOR_CHOICES = ['auto', 'always', 'never'] as const;

export type ColorChoice = (typeof COLOR_CHOICES)[number];
export type Style = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';
export type Paint = (style: Style | undefined, text: string) => string;

export function painter(choice: ColorChoice, isTerminal: boolean): Paint {
  const { NO_COLOR, TERM } = process.env;
  const isOn = choice === 'auto' ? isTerminal && !NO_COLOR && TERM !== 'dumb' : choice === 'always';
  return (style, text) =>
    isOn && style && text ? styleText(style, text, { validateStream: false }) : text;
}

const LEADS = new Map<string, Style>([
  ['error:', 'red'],
  ['refused:', 'red'],
  ['warn:', 'yellow'],
  ['dropped:', 'yellow'],
  ['retried:', 'yellow'],
  ['failed, and tolerated:', 'yellow'],
  ['note:', 'cyan'],
  ['hint:', 'cyan'],
  ['bottleneck:', 'bold'],
  ['✓', 'green'],
  ['△', 'yellow'],
  ['■', 'yellow'],
  ['✗', 'red'],
]);

/** Colours the words that say what kind of line it is. */
export function highlighted(line: string, paint: Paint): string {
  return line.replace(/^(?:[a-z, ]{4,21}:|[✓△■✗])/, (lead) => paint(LEADS.get(lead), lead));
}
