import type { Command, CommanderError } from 'commander';

/** A command's help shows the examples that use it. The top-level help shows the first few. */
export const EXAMPLES: readonly (readonly [line: string, what: string])[] = [
  [
    "capdag each photos -o thumbs --name '{dir}/{stem}.jpg' -- convert {} -resize 200x200 {output}",
    'Make a file of each file',
  ],
  ["capdag run '[doc -> words -> w][w -> count -> n]' notes.txt", 'Count the words of a file'],
  [
    'capdag run thumbs.machine photos/ -o thumbs --keep-going',
    'Work through a folder, past bad files',
  ],
  ['capdag run people.jsonl --to csv', 'Have the machine found for you'],
  ['tail -F app.log | capdag run errors.machine', 'Follow a live feed'],
  ['capdag check thumbs.machine photos/', 'See what would run'],
  ['capdag caps csv', 'Find a cap'],
  ['capdag ui', 'Edit and run the machines of this folder in a browser'],
  ['capdag each --tag src -- wc -l', 'The file is the last word, unless {} says where it goes'],
  [
    'cat urls | capdag each -j 16 --retry 3 --rate 10 -- curl -sI {}',
    'Run a program for each line',
  ],
  ["capdag each logs --resume -- sh -c 'zcat {} | wc -l'", 'Use a shell, and keep finished work'],
  [
    'capdag run titles.machine urls.txt --lines --resume --stats',
    'Keep finished work, and see what is slow',
  ],
  ['capdag runs --since 1d', 'See what ran last night'],
  ['capdag log --failed', 'Read all that the failed items of the last run printed'],
  ['capdag rerun --failed', 'Try those items again'],
  ['capdag schedule list', 'See when each runs next, and how it last ended'],
  ['capdag schedule run nightly', 'Try one without waiting for its turn'],
  ['capdag schedule serve', 'Run them on time, as a service'],
  ['capdag check --no-load theirs.machine', "Check it, and start none of the project's code"],
  ['capdag check first.machine second.machine', 'Check several machines'],
  ['capdag graph pdfs.machine papers/', 'Draw a machine as it would run on a folder'],
  ['capdag graph pdfs.machine --format dot | dot -Tsvg > pdfs.svg', 'Make a picture with Graphviz'],
  ['capdag fmt thumbs.machine', 'Lay a machine out'],
  ['capdag fmt --check .', 'Fail if a machine below this folder is not laid out'],
  ['capdag test', 'Run the tests of capdag.toml'],
  ['capdag test report --update', 'Take what one test gives as what is expected'],
  ["capdag build 'count the errors of each hour' app.log", 'Have a model write a machine'],
  [
    "capdag build 'sum the sales of each city' sales.csv --base-url http://127.0.0.1:8080/v1",
    'Use a local model',
  ],
  ['capdag caps --in csv', 'List the caps that take a type'],
  ['capdag info grep', 'See the arguments of a cap, and a line to paste'],
  ['capdag ui --proxy https://capdag.example.org', 'Serve a team, behind a reverse proxy'],
  ['capdag user add analyst --role member', 'Let someone edit and run machines in the page'],
  ['capdag user list', 'See who has an account'],
  ['capdag user remove analyst', 'Shut someone out at once'],
  ['cat password.txt | capdag user password analyst', 'Set a password from a script'],
  ['capdag user role analyst viewer', 'Let someone only look'],
  ['capdag user token analyst --label reports', "Get a token for the page's API"],
  ['capdag user token analyst --revoke all', 'End every session and API token of an account'],
  ['capdag mcp ~/jobs', "As the command of a server in your assistant's settings"],
  ['capdag resolve grep', 'Print a definition'],
  ['capdag dev new shout', 'Start a cartridge'],
  ['capdag dev install shout', 'Make its caps known to every machine'],
  ['capdag cartridge list --available', 'See what the registry has'],
  ['capdag cartridge install --frozen', 'Install what capdag.lock pins'],
  ['capdag cartridge remove ocr --unpin', 'Be rid of a cartridge'],
  ['capdag cache clear --results', 'Remove what --resume has stored'],
  ['capdag cache refresh', 'Learn of new versions'],
  ['capdag registry keygen', 'Make keys'],
  ['capdag registry publish site/ shout/', 'Add a cartridge to the registry in a folder'],
  ['capdag registry yank site/ shout@1.2.0', 'Keep a version from new installs'],
  ['capdag serve --deploy deploy.toml --group G1', 'Serve run after run'],
  ['capdag launch pdfs.machine papers/ --deploy deploy.toml', 'Start the groups, and run on them'],
  ['capdag status --deploy deploy.toml', 'See which groups and workers are up'],
  ['capdag schema config', 'For an editor, or a validator'],
  ['source <(capdag completion bash)', 'In ~/.bashrc'],
  ['source <(capdag completion zsh)', 'In ~/.zshrc, after compinit'],
];

const ON_FIRST_PAGE = 7;

export function examplesFor(command: Command): string {
  const own = EXAMPLES.filter(([line]) => `${line} `.includes(`${pathOf(command)} `));
  const shown = command.parent ? own : own.slice(0, ON_FIRST_PAGE);
  const blocks = shown.map(([line, what]) => `  # ${what}\n  ${line}`);
  return blocks.length > 0 ? `\nExamples:\n${blocks.join('\n\n')}` : '';
}

/** Hints for mistakes other than typos, which commander handles itself. */
export function hintFor(program: Command, { code, message }: CommanderError): string | undefined {
  const [first = ''] = program.args;
  if (code === 'commander.unknownCommand') return hintForCommand(program, first);
  if (first === 'each' && code === 'commander.unknownOption')
    return 'the program and its words come after --';
  if (first === 'user' && (code === 'commander.excessArguments' || message.includes('--password')))
    return 'a password is asked for, or read from stdin, since other users can see arguments';
  const option = /unknown option '--([\w-]+)/.exec(message)?.[1];
  if (option === undefined || !['run', 'check', 'graph', 'launch'].includes(first))
    return undefined;
  if (/^retr(y|ies)$/.test(option)) return 'a step asks for that itself: `x -> cap{retry=3} -> y`';
  if (option === 'timeout') return 'a command has its own `timeout` in capdag.toml';
  return `a cap's argument is set with --arg ${option}=VALUE, and --help lists the flags`;
}

function hintForCommand(program: Command, word: string): string | undefined {
  if (/^\[|\.(machine|m?js)$/.test(word)) return 'a machine is run with `capdag run MACHINE`';
  const nested = program.commands.flatMap(({ commands }) => commands);
  const paths = nested.filter((each) => each.name() === word).map((each) => `\`${pathOf(each)}\``);
  return paths.length > 0 ? `did you mean ${paths.join(' or ')}?` : undefined;
}

function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}
