import { type Command, InvalidArgumentError, Option } from 'commander';

import { once, repeatable } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addRegistry(program: Command, { setSimpleAction }: Actions): void {
  const registry = program.command('registry').description('publish cartridges from a folder');

  const keygen = registry
    .command('keygen')
    .description('make the keys that sign a registry')
    .argument('[keys]', 'a folder for them (default: keys, under CAPDAG_HOME)')
    .option('--days <n>', 'for how long the release key is certified', days, 365)
    .option('--renew', 'keep the keys, and certify the release key anew');
  setSimpleAction(keygen, async () => (await import('../registry.js')).keygen);

  const publish = registry
    .command('publish')
    .description('add cartridges to a registry, and sign it')
    .argument('<registry>', 'its folder, which is made if need be')
    .argument('[cartridges...]', 'folders or programs');
  addSigningFlags(publish)
    .option(
      '--platform <name>',
      'such as linux-x86_64 (default: any, or this one for machine code)',
    )
    .option('--media <file>', 'add the media definitions in a JSON file to the fabric', repeatable)
    .option('--url <url>', 'tie the registry to the URL at which its folder is served');
  setSimpleAction(publish, async () => (await import('../registry.js')).publish);

  const yank = registry
    .command('yank')
    .description('keep a version from new installs')
    .argument('<registry>', 'its folder')
    .argument('<name@version>', 'a version of a cartridge in it');
  addSigningFlags(yank)
    .option('--reason <text>', 'what to tell those whose lock pins it', once)
    .addOption(new Option('--undo', 'offer the version again').conflicts('reason'));
  setSimpleAction(yank, async () => (await import('../registry.js')).yank);
}

function addSigningFlags(command: Command): Command {
  const channel = new Option('--channel <name>', 'where it is listed');
  return command
    .option('--keys <dir>', 'the folder that keygen filled (default: keys, under CAPDAG_HOME)')
    .addOption(channel.choices(['release', 'nightly']).default('release'));
}

function days(value: string): number {
  if (/^[1-9]\d{0,4}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It takes a whole number from 1 to 99999.');
}
