import { escapeControls } from '../events/escape.js';
import { Reaper } from '../process/reaper.js';
import { installDev } from '../project/dev-install.js';
import { scaffold } from '../project/dev-new.js';
import type { Voice } from '../report/voice.js';
import { quoted } from '../report/words.js';
import { runErrand } from './errand.js';
import type { GlobalFlags, Stdio } from './global-flags.js';

/** `capdag dev new` and `capdag dev install`. Stdout gets the folder that was made. */
export function perform(
  verb: 'new' | 'install',
  word: string,
  flags: GlobalFlags,
  stdio: Stdio,
): Promise<number> {
  return runErrand(flags, stdio, async (voice) => {
    const folder = verb === 'new' ? create(word, voice) : await install(word, voice);
    stdio.stdout.write(`${escapeControls(folder)}\n`);
  });
}

function create(folder: string, voice: Voice): string {
  const { name, entry } = scaffold(folder);
  voice.say(
    `Made ${entry}. Try it, and then install it:`,
    `  capdag run '[who -> ${name} -> greeting]' --input who=world --dev-bin ${quoted(entry)}`,
    `  capdag dev install ${quoted(folder)}`,
  );
  return folder;
}

async function install(source: string, voice: Voice): Promise<string> {
  const reaper = new Reaper();
  const { manifest, folder } = await installDev(source, reaper).finally(() => reaper.close());
  const names = manifest.caps
    .flatMap(({ aliases }) => aliases)
    .filter((name) => name !== 'identity');
  voice.say(`Installed ${manifest.name} ${manifest.version}, with the caps ${names.join(', ')}.`);
  return folder;
}
