import { type Command, Option } from 'commander';

import { once, positive } from '../../command-line/flags.js';
import type { Actions } from './actions.js';
import { setSeparateAction } from './separate-action.js';

export function addBuild(program: Command, actions: Actions): void {
  const build = program
    .command('build')
    .description('have a language model write, check and try a machine')
    .argument('[description]', 'what the machine should do (a replay has its own)')
    .argument('[samples...]', 'files or folders to try it on, which the model can read')
    .option('-o, --output <dir>', 'the project to add it to (default: the current folder)', once)
    .option('-y, --yes', 'say yes to every question: send, run and write')
    .optionsGroup('Model:')
    .addOption(
      new Option('--provider <name>', 'the protocol (default: the one whose key is set)').choices([
        'anthropic',
        'openai',
      ]),
    )
    .option('--model <name>', 'the model to ask', once)
    .option('--base-url <url>', 'another server, such as a local one', once)
    .option('--max-rounds <n>', 'replies for the description, and for each change (30)', positive)
    .option('--max-tokens <n>', 'tokens in and out, in all (1000000)', positive)
    .option('--timeout <seconds>', 'time in all, less the waits for you (1800)', positive)
    .option('--record <file>', "keep the model's replies and the tools' results", once)
    .addOption(
      new Option('--replay <file>', 'run the tools of a recording, and fail if a result differs')
        .argParser(once)
        .conflicts('record'),
    );
  setSeparateAction(build, 'build', actions);
}
