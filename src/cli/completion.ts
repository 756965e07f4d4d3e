import type { Command, Option } from 'commander';

import { BUILT_INS } from '../plan/builtins.js';
import { bundledCartridges } from '../project/bundled/provider.js';
import type { CommandContext } from './commands/actions.js';

/* Each script hands the words typed so far to `capdag complete`, so it never goes out of date. */
const SCRIPTS = {
  bash: `_capdag() {
  local kind word cur=\${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  { read -r kind; while IFS=$'\\t' read -r word _; do COMPREPLY+=("$word"); done; } < <(
    "\${COMP_WORDS[0]}" complete -- "\${COMP_WORDS[@]:1:COMP_CWORD-1}" "$cur" 2>/dev/null
  )
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
    programs) COMPREPLY=($(compgen -c -- "$cur")) ;;
  esac
  return 0
}
complete -F _capdag capdag
`,
  zsh: `#compdef capdag
_capdag() {
  local -a reply found
  reply=("\${(@f)$("\${words[1]}" complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  [[ $PREFIX == --*=* ]] && compset -P 1 '*='
  case $reply[1] in
    files) _files ;;
    folders) _files -/ ;;
    programs) _command_names -e ;;
    *) found=("\${(@)reply[2,-1]/$'\\t'/:}"); _describe capdag found ;;
  esac
}
if [[ $funcstack[1] == _capdag ]]; then _capdag "$@"; else compdef _capdag capdag; fi
`,
};

/** `capdag completion`. */
export function script({ words, stdout }: CommandContext): void {
  stdout.write(SCRIPTS[words[0] as keyof typeof SCRIPTS]);
}

type Completion = readonly [word: string, description?: string];

/** `capdag complete`: `files`, `folders`, `programs` or `words`, and then each word with its description. */
export function complete(program: Command, { words, stdout }: CommandContext): void {
  // Bash makes three words of `--flag=value`, and zsh leaves it one.
  const split = words.flatMap((word) => /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [word]);
  const typed = split.slice(0, -1).filter((word) => word !== '=');
  const start = split.at(-1) === '=' ? '' : (split.at(-1) ?? '');
  const completions = completionsAfter(program, typed, start);
  if (typeof completions === 'string') return stdout.write(`${completions}\n`);
  const lines = completions
    .filter(([word]) => word.startsWith(start))
    .map((each) => each.join('\t'));
  stdout.write(['words', ...lines, ''].join('\n'));
}

function completionsAfter(
  program: Command,
  typed: string[],
  start: string,
): Completion[] | 'files' | 'folders' | 'programs' {
  let [command, operands, takesFlags] = [program, 0, true];
  let awaited: Option | undefined;
  const help = program.createHelp();
  const options = (): Option[] => [
    ...help.visibleOptions(command),
    ...(command.parent ? program.options : []),
  ];
  for (const word of typed) {
    const below = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
    if (awaited) awaited = undefined;
    else if (word === '--') takesFlags = false;
    else if (takesFlags && /^-./.test(word)) {
      awaited = options().find(
        ({ long, short, required }) => required && [long, short].includes(word),
      );
    } else if (below) command = below;
    else if (word !== 'help' || command.commands.length === 0) operands++;
  }
  // The word after the `--` of `each` is a program.
  if (command.name() === 'each' && typed.indexOf('--') === typed.length - 1) return 'programs';
  if (awaited) return valuesFor(awaited.flags, awaited.argChoices);
  if (takesFlags && start.startsWith('-')) {
    return options().flatMap(({ long, description }): Completion[] =>
      long ? [[long, description]] : [],
    );
  }
  if (command.commands.length > 0) {
    return help.visibleCommands(command).map((each) => [each.name(), each.description()]);
  }
  const { registeredArguments: expected } = command;
  const argument = expected[operands] ?? expected.find(({ variadic }) => variadic);
  return argument ? valuesFor(argument.name(), argument.argChoices) : [];
}

/** Completions for a value, chosen by its placeholder in the help. */
function valuesFor(
  name: string,
  choices: readonly string[] | undefined,
): Completion[] | 'files' | 'folders' {
  if (choices) return choices.map((choice) => [choice]);
  if (/^dir$|<dir>/.test(name)) return 'folders';
  if (/<type>/.test(name)) return ['text', 'json', 'csv', 'bytes'].map((type) => [type]);
  if (/<(n|url|json|name)>/.test(name)) return [];
  if (name !== 'cap' && name !== 'words') return 'files';
  // A project's caps are known only by running its code, which a key press must not do.
  const bundled = bundledCartridges().flatMap(({ aliases }) => aliases);
  return [...new Set([...BUILT_INS.keys(), ...bundled])].map((alias) => [alias]);
}
