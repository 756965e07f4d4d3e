import { isatty } from 'node:tty';

import { extensionOf, nameOfType, parseType } from '../../caps/shorthand.js';
import { commandLine, escapeLines } from '../../events/escape.js';
import { Failure, parsingUrn, toFailure, usage } from '../../events/failure.js';
import { COMPLETED } from '../../events/verdict.js';
import { statIfExists } from '../../io/paths.js';
import type { KnownCap } from '../../plan/route/conversions.js';
import { formatOf } from '../../plan/route/forms.js';
import { collected, notationOf } from '../../plan/route/notation.js';
import { findRoutes } from '../../plan/route/search.js';
import { Host } from '../../project/host.js';
import { printNote } from '../../report/notes.js';
import { StderrPrinter } from '../../report/stderr-printer.js';
import { settingsOf } from '../../run/arguments.js';
import { prepare } from '../../run/prepare.js';
import { startRun } from '../../run/start-run.js';
import { checkMachine } from '../check.js';
import { hostOptionsOf, type RunFlags } from '../../command-line/flags.js';
import { type Stdio, verbosityOf } from '../../command-line/global-flags.js';
import { specOf } from '../../command-line/run-spec.js';
import { hooksOf } from '../run.js';
import { CommandSession } from '../session.js';
import {
  ask,
  type RouteChoice,
  CHOICES_SHOWN,
  downloadsOf,
  withInputs,
  withMachine,
} from './choices.js';
import { knownCaps } from './known-caps.js';
import { noRoute } from './no-route.js';
import { type InputGroup, inputGroupsOf } from './input-groups.js';

/** `capdag run --to`. The route is chosen before the run begins, and is then an ordinary machine. */
export async function main(
  first: string,
  rest: string[],
  flags: RunFlags,
  stdio: Stdio,
): Promise<number> {
  const words = first === '' && rest.length === 0 ? [] : [first, ...rest];
  const chosen = await choose(words, flags, stdio).catch((thrown) => toFailure(thrown));
  const isRun = !flags.dryRun && !flags.explain;
  const session = new CommandSession(flags, stdio, isRun ? 'run' : 'look');
  const { supervisor, printer, records } = session;
  return session.run(words, async () => {
    if (chosen instanceof Failure) throw chosen;
    const { notation } = chosen;
    const spec = { ...specOf('', words, flags), machine: { text: notation } };
    records.write({ type: 'route', notation });
    if (isRun) {
      printer.print(`route: ${notation}${downloadsOf(chosen)}`, ...notesOn(chosen, flags.to!));
      return startRun(spec, hooksOf(session), supervisor).done;
    }
    if (flags.explain) await checkMachine(notation, words, session);
    else {
      const { host, plan } = await prepare(spec, supervisor, session.options);
      host.verify(plan);
      if (!flags.json) stdio.stdout.write(escapeLines([withArguments(chosen, flags)]));
    }
    return COMPLETED;
  });
}

/** A machine that does the same with no `--arg`, unless one names a file. */
function withArguments({ route, outputs }: RouteChoice, flags: RunFlags): string {
  const constants = settingsOf(specOf('', [], flags)).map(({ option, value }) =>
    'text' in value ? { option, text: value.text } : undefined,
  );
  return notationOf(route, outputs, constants);
}

function notesOn({ route }: RouteChoice, goals: readonly string[]): string[] {
  return route.flatMap((path, at) => {
    const last = path.at(-1);
    if (!last) return [`note: the input is ${goals[at]} already, and is passed on as it is`];
    const isLines = goals[at] === 'json' && formatOf(last.gives) === 'records';
    return isLines ? ['note: the result is JSON Lines, with one record on each line'] : [];
  });
}

async function choose(words: string[], flags: RunFlags, stdio: Stdio): Promise<RouteChoice> {
  const machine = words.find((word) => /\.machine$|^\s*\[.*->/s.test(word));
  if (machine !== undefined)
    throw usage(`--to finds a machine, and ${machine} is one`, 'leave out one of the two');
  const other = (['input', 'live', 'group'] as const).find((flag) => flags[flag] !== undefined);
  if (other)
    throw usage(`--to cannot be used with --${other}`, 'give it files, or stdin with --from TYPE');
  for (const goal of flags.to!) parsingUrn(() => parseType(goal), '--to');

  const printer = new StderrPrinter(stdio.stderr, verbosityOf(flags), flags.color);
  const recordFiles = [flags.events, flags.junit, flags.trace, flags.traceFrames];
  const host = await Host.open({
    ...hostOptionsOf(flags),
    onEvent: (event) => printNote(event, printer),
  });
  let sources: InputGroup[], caps: KnownCap[];
  try {
    sources = await inputGroupsOf(specOf('', words, flags), host, recordFiles);
    caps = await knownCaps(host, flags, (message) => printer.print(`note: ${message}`));
  } finally {
    await host.close();
  }

  const { choices, doubt } = await choicesFor(sources, caps, flags, words, stdio.argv);
  if (doubt === undefined) return choices[0]!;
  const context = choices
    .slice(0, CHOICES_SHOWN)
    .map((choice) => commandLine(withMachine(stdio.argv, choice.notation)) + downloadsOf(choice));
  if (choices.length > CHOICES_SHOWN) context.push('# and more');
  // With no file named, stdin is the input, and cannot also hold an answer.
  const isStdinFree = words.length > 0 ? !words.includes('-') : flags.filesFrom !== undefined;
  const canAsk = isStdinFree && isatty(0) && printer.isTerminal && !flags.json;
  const choice = canAsk ? await ask(doubt, choices, printer) : undefined;
  if (choice === undefined) {
    const hint =
      choices.length > 1 ? 'run one of these' : 'if that is what you want, run this line';
    throw new Failure({
      kind: 'Usage',
      finerKind: 'AmbiguousRoute',
      message: doubt,
      context,
      hint,
    });
  }
  // The history gets the answer, so that `rerun` does not ask again.
  stdio.argv = withMachine(stdio.argv, choice.notation);
  return choice;
}

/** Whether several files give one result, where a table for each would repeat the header among the rows. */
function joinsFiles(words: readonly string[], flags: RunFlags): boolean {
  const { to, output, name, json, skipExisting, append, tag, watch, lines, filesFrom } = flags;
  const isOnePlace = name ? !name.some((each) => /\{(?!ext\}|output\})/.test(each)) : !output;
  if (!isOnePlace || (to!.length > 1 && !name)) return false;
  if (json ?? skipExisting ?? append ?? tag ?? watch ?? lines) return false;
  const namesMany = (word: string): boolean => statIfExists(word)?.isDirectory() ?? word !== '-';
  return words.length > 1 || filesFrom !== undefined || words.some(namesMany);
}

/** The best routes that serve every source. `doubt` says why none may run unasked. */
async function choicesFor(
  sources: readonly InputGroup[],
  caps: readonly KnownCap[],
  flags: RunFlags,
  words: readonly string[],
  argv: readonly string[],
): Promise<{ choices: RouteChoice[]; doubt: string | undefined }> {
  const joins = joinsFiles(words, flags);
  const written = [...new Map(flags.to!.map((to) => [parseType(to).toString(), to])).values()];
  const goals = written.map(parseType);
  const outputs = goals.length === 1 ? ['result'] : goals.map(extensionOf);
  const args = settingsOf(specOf('', [], flags));
  const rewrites = joins || args.length > 0 || sources.length > 1;
  const results = sources.map((source) => findRoutes({ source, goals, caps, args, rewrites }));
  const [first] = results;
  if (results.length === 1 && first?.kind === 'none')
    throw await noRoute(sources[0]!, written[first.goal]!, first, caps);
  const [own = [], ...others] = results.map((result) =>
    result.kind === 'none'
      ? []
      : result.routes
          .map((route) => (joins ? route.map(collected) : route))
          .map((route) => ({ route, outputs, notation: notationOf(route, outputs) })),
  );
  const choices = own.filter(({ notation }) =>
    others.every((theirs) => theirs.some((choice) => choice.notation === notation)),
  );
  const from = sources.map(({ type }) => nameOfType(type)).join(', ');
  const between = `from ${from} to ${goals.map(nameOfType).join(' and ')}`;
  if (choices.length === 0) {
    if (first?.kind === 'none' && results.every(({ kind }) => kind === 'none'))
      throw await noRoute(sources[0]!, written[first.goal]!, first, caps);
    const context = sources.map(({ type, words: own }, at) => {
      if (results[at]!.kind === 'none') return `# there is no route from ${nameOfType(type)}`;
      const inputs = own.size > CHOICES_SHOWN ? [`**/*.${extensionOf(type)}`] : [...own];
      return commandLine(withInputs(argv, words, inputs));
    });
    const message = `the inputs have different types, and no one route leads ${between}`;
    throw new Failure({
      kind: 'Usage',
      finerKind: 'MixedInputs',
      message,
      context,
      hint: 'run each type by itself',
    });
  }
  if (results.some(({ kind }) => kind === 'guessed'))
    return {
      choices,
      doubt: `no cap says that it converts ${between}, though the types of these fit`,
    };
  if (choices.length === 1) return { choices, doubt: undefined };
  return { choices, doubt: `several routes ${between} are equally good` };
}
