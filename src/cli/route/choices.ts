import { createInterface } from 'node:readline';

import type { Route } from '../../plan/route/search.js';
import type { StderrPrinter } from '../../report/stderr-printer.js';

export interface RouteChoice {
  readonly route: Route;
  readonly outputs: readonly string[];
  readonly notation: string;
}

export const CHOICES_SHOWN = 9;

/** The command line without `--to`, and with the machine in its place. */
export function withMachine(argv: readonly string[], notation: string): string[] {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const isOurs = (word: string, at: number): boolean =>
    at < end && (/^--to(=|$)/.test(word) || argv[at - 1] === '--to');
  const words = argv.filter((word, at) => !isOurs(word, at));
  return words.toSpliced(words.indexOf('run') + 1, 0, notation);
}

/** The command line with other inputs in place of `given` and of a list of files. */
export function withInputs(
  argv: readonly string[],
  given: readonly string[],
  inputs: readonly string[],
): string[] {
  const rest = argv.filter(
    (word, at) => !/^--files-from(=|$)/.test(word) && argv[at - 1] !== '--files-from',
  );
  const after = rest.indexOf('run') + 1;
  for (const word of given) rest.splice(rest.indexOf(word, after), 1);
  return rest.toSpliced(after, 0, ...inputs);
}

/** The caps that a run of this route would download, in words. */
export function downloadsOf({ route }: RouteChoice): string {
  const names = route.flat().flatMap(({ by }) => (by.isInstalled ? [] : [by.name]));
  return names.length > 0 ? `  # downloads ${[...new Set(names)].join(', ')}` : '';
}

/** Asks at the terminal. Undefined if the answer is empty. */
export async function ask(
  question: string,
  choices: readonly RouteChoice[],
  printer: StderrPrinter,
): Promise<RouteChoice | undefined> {
  const shown = choices.slice(0, CHOICES_SHOWN);
  const list = shown.flatMap((choice, at) => [
    `  ${at + 1}. ${choice.notation}${downloadsOf(choice)}`,
    ...[...new Set(choice.route.flat().map(({ by }) => by))].map(
      ({ name, cap }) => `       ${name}: ${cap.description ?? cap.title}`,
    ),
  ]);
  const more = choices.length > shown.length ? ['  and more'] : [];
  const prompt = 'Type the number of the one to use, or just Enter for none:';
  printer.printAlways([`${question}:`, ...list, ...more, prompt]);
  const lines = createInterface({ input: process.stdin, terminal: false });
  try {
    for await (const line of lines) {
      const choice = shown.find((_, at) => line.trim() === String(at + 1));
      if (choice || line.trim() === '') return choice;
      printer.printAlways([prompt]);
    }
  } finally {
    lines.close();
  }
}
