import { escapeControls, quoted } from '../events/escape.js';
import { Reaper } from '../process/reaper.js';
import { installDev } from '../project/dev-install.js';
import { scaffold } from '../project/dev-new.js';
import type { CommandContext } from './commands/actions.js';

/** `capdag dev new`. Stdout gets the folder that was made. */
export function create({ words: [folder = ''], stdout, printer }: CommandContext): void {
  const { name, entry } = scaffold(folder);
  printer.print(
    `Made ${entry}. Try it, and then install it:`,
    `  capdag run '[who -> ${name} -> greeting]' --input who=world --dev-bin ${quoted(entry)}`,
    `  capdag dev install ${quoted(folder)}`,
  );
  stdout.write(`${escapeControls(folder)}\n`);
}

/** `capdag dev install`. */
export async function install({
  words: [source = ''],
  stdout,
  printer,
}: CommandContext): Promise<void> {
  const reaper = new Reaper();
  const { manifest, folder } = await installDev(source, reaper).finally(() => reaper.close());
  const names = manifest.caps
    .flatMap(({ aliases }) => aliases)
    .filter((name) => name !== 'identity');
  printer.print(
    `Installed ${manifest.name} ${manifest.version}, with the caps ${names.join(', ')}.`,
  );
  stdout.write(`${escapeControls(folder)}\n`);
}
