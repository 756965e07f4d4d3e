import { Scope } from '../async/scope.js';
import { toFailure, usage } from '../events/failure.js';
import { EXIT, failedWith } from '../events/verdict.js';
import { listFolder } from '../io/inputs/folder.js';
import { decodeMachine, machineBytes } from '../io/machine-file.js';
import { statIfExists } from '../io/paths.js';
import { encodedLike, rewrite } from '../io/rewrite.js';
import { formatMachine } from '../notation/format.js';
import { painter } from '../report/colors.js';
import { diffLines, paintedDiff } from '../report/diff.js';
import type { CommandContext } from './commands/actions.js';

type Context = CommandContext<{ check?: true }>;

/** `capdag fmt`. A file that has an error is left as it is, and the others are still done. */
export async function fmt(context: Context): Promise<number> {
  const { words, flags, printer } = context;
  const scope = new Scope();
  const paths: string[] = [];
  for (const word of words) paths.push(...(await machinesAt(word, scope)));
  let [status, untidy] = [0, 0];
  for (const path of paths) {
    try {
      if (await formatFile(path, scope, context)) untidy++;
    } catch (thrown) {
      const failure = toFailure(thrown, `cannot read ${path}`);
      printer.error(failure);
      status = Math.max(status, failedWith(failure).exit);
    }
  }
  if (!flags.check || untidy === 0) return status;
  const count = untidy === 1 ? '1 machine is' : `${untidy} machines are`;
  printer.printAlways([`error: ${count} not laid out`, 'hint: run `capdag fmt` without --check']);
  return status || EXIT.failed;
}

/** Returns whether the layout differs from the file's. */
async function formatFile(path: string, scope: Scope, context: Context): Promise<boolean> {
  const { flags, stdout, printer } = context;
  const name = path === '-' ? 'stdin' : path;
  const bytes = await machineBytes(path, scope, 'inherit');
  const source = decodeMachine(name, bytes);
  const text = formatMachine(source);
  const differs = text !== source.text;
  if (flags.check) {
    if (!differs) return false;
    const old = { name, bytes: Buffer.from(source.text) };
    const lines = diffLines(old, { name: `${name}, laid out`, bytes: Buffer.from(text) });
    stdout.write(paintedDiff(lines, painter(flags.color ?? 'auto', stdout.isTerminal)));
  } else if (path === '-' || path === '/dev/stdin' || !statIfExists(path)?.isFile()) {
    stdout.write(encodedLike(bytes, text));
  } else if (differs) {
    rewrite(path, encodedLike(bytes, text));
    printer.print(`Laid out ${path}.`);
  }
  return differs;
}

async function machinesAt(word: string, scope: Scope): Promise<string[]> {
  if (word === '-' || !statIfExists(word)?.isDirectory()) return [word];
  const selection = {
    enters: (name: string) => !/(^|\/)(\.[^/]*|node_modules)$/.test(name),
    takes: (name: string) => /(^|\/)[^/.][^/]*\.machine$/i.test(name),
  };
  const root = word.replace(/\/*$/, '/');
  const { files } = await listFolder(root, selection, { own: new Set(), scope });
  if (files.length === 0) throw usage(`there is no .machine file in ${word}`);
  return files.map(({ path }) => path);
}
