import { unlessYielding } from '../caps/cap.js';
import { MediaUrn } from '../caps/media-urn.js';
import { escapeLines, printable } from '../events/escape.js';
import { Failure, usage } from '../events/failure.js';
import { didYouMean, nearest } from '../events/suggest.js';
import { requestOf } from '../project/registry/look-up.js';
import {
  capRecord,
  describeCap,
  everyCap,
  listCaps,
  type ListedCap,
  localCaps,
  typeFilterOf,
} from '../report/cap-text.js';
import { clip } from '../report/width.js';
import type { CommandContext } from './commands/actions.js';
import type { CapFlags } from '../command-line/flags.js';
import { withHost } from './with-host.js';

/** `capdag caps`: lists the caps that match every word, with matches in the name first. */
export function caps(
  context: CommandContext<CapFlags & { in?: string; out?: string }>,
): Promise<void> {
  const { flags, stdout, printer } = context;
  const words = context.words.flatMap((word) => word.toLowerCase().split(/\s+/));
  const [given, wanted] = [flags.in, flags.out].map(typeFilterOf);
  const fits = ({ name, cap, from }: ListedCap): boolean => {
    const text = [name, ...cap.aliases, cap.title, cap.description, from].join(' ').toLowerCase();
    return (
      words.every((word) => text.includes(word)) &&
      (!given || (cap.mainArg !== undefined && given.conformsTo(cap.mainArg.accepts))) &&
      (!wanted || cap.outputs.some(({ urn }) => urn.conformsTo(wanted)))
    );
  };
  const isNamed = ({ name }: ListedCap): number =>
    Number(words.some((word) => name.includes(word)));
  return withHost(context, async (host) => {
    const all = await everyCap(host, (line) => printer.print(line));
    const found = all.filter(fits).sort((a, b) => isNamed(b) - isNamed(a));
    if (flags.json) return stdout.write(printable(found.map(capRecord)));
    const width = stdout.isTerminal ? stdout.windowSize.columns : Infinity;
    for (const line of listCaps(found)) stdout.write(`${clip(line, width)}\n`);
    if (found.length > 0) return;
    const near = nearest(
      words.join('-'),
      all.map(({ name }) => name),
    );
    printer.print('No cap matches.', ...(near ? [`hint: did you mean \`${near}\`?`] : []));
  });
}

/** `capdag info`. */
export function info(context: CommandContext<CapFlags>): Promise<void> {
  const { flags, stdout, printer } = context;
  const [word = ''] = context.words;
  const request = requestOf(word);
  const isAsked = ({ name, cap }: ListedCap): boolean =>
    typeof request === 'string' ? name === request : cap.urn.toString() === request.toString();
  if (request instanceof MediaUrn)
    throw usage(`${word} is a type`, '`capdag caps --in TYPE` lists the caps that take one');
  return withHost(context, async (host) => {
    const local = localCaps(host);
    const known = unlessYielding(local.find(isAsked)?.cap)
      ? local
      : await everyCap(host, (line) => printer.print(line));
    const found = known.find(isAsked);
    if (found === undefined) {
      const hint = didYouMean(
        word,
        known.map(({ name }) => name),
        '`capdag caps` lists the caps',
      );
      throw new Failure({ kind: 'UnknownCap', message: `there is no cap \`${word}\``, hint });
    }
    if (flags.json)
      return stdout.write(printable({ ...capRecord(found), definition: found.cap.definition }));
    stdout.write(escapeLines(describeCap(found)));
  });
}
