import type { EachFlags } from '../command-line/flags.js';
import { Failure } from '../events/failure.js';
import type { OneCommand } from '../project/commands/one-command.js';

/** What the user typed for each key of the command that `each` defines. */
const TYPED_AS: Readonly<Record<string, string>> = {
  run: 'the command',
  out: 'the extension in --name',
  stdin: '--pipe',
  ok_exit: '--ok-exit',
  concurrency: '-j',
};

/** Words a refusal of the machine or the capdag.toml that `each` has made as one of its command line. */
export function inTermsOfEach(
  thrown: unknown,
  { names = [] }: OneCommand,
  { name: typed = [] }: EachFlags,
): unknown {
  if (!(thrown instanceof Failure)) return thrown;
  const reword = (failure: Failure): Failure => {
    const { kind, message, hint, at, others } = failure;
    const changed = names.findIndex(
      (name, index) => name !== typed[index] && message.includes(name),
    );
    if (changed >= 0) {
      const shown = message.replace(names[changed]!, () => typed[changed]!);
      return failure.with({ message: shown.replace(' has {item.', ' has {value.') });
    }
    if (at?.source.name !== '<inline>' && at?.source.name !== 'capdag.toml') return failure;
    return failure.with({
      kind: kind === 'InvalidConfig' || kind === 'InvalidPolicy' ? 'Usage' : kind,
      message: message
        .replace(/^`commands\.[\w-]+\.(\w+)`/, (whole, key: string) => TYPED_AS[key] ?? whole)
        .replace(/^`(retry|rate|timeout)`/, '--$1')
        .replace(/^the command \S+ needs (the program .*), which/s, '$1'),
      hint: hint?.replace(/`(retry|rate|timeout)=/g, '`--$1 '),
      at: undefined,
      others: others.map(reword),
    });
  };
  return reword(thrown);
}
