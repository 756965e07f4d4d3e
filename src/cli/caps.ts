import { unlessYielding } from '../caps/cap.js';
import { UrnError } from '../caps/errors.js';
import { MediaUrn } from '../caps/media-urn.js';
import { parseType } from '../caps/shorthand.js';
import { escapeLines, printable } from '../events/escape.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { didYouMean, nearest } from '../events/suggest.js';
import type { Host } from '../project/host.js';
import { requestOf } from '../project/registry/look-up.js';
import { capRecord, describeCap, listCaps, type ListedCap, localCaps } from '../report/cap-text.js';
import type { StderrPrinter } from '../report/stderr-printer.js';
import { clip } from '../report/width.js';
import type { CommandContext } from './commands/actions.js';
import type { CapFlags } from './flags.js';
import { withHost } from './with-host.js';

/** `capdag caps`: lists the caps that match every word, with matches in the name first. */
export function caps(
  context: CommandContext<CapFlags & { in?: string; out?: string }>,
): Promise<void> {
  const { flags, stdout, printer } = context;
  const words = context.words.flatMap((word) => word.toLowerCase().split(/\s+/));
  const [given, wanted] = [flags.in, flags.out].map(typeOf);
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
    const all = await everyCap(host, printer);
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
    const known = unlessYielding(local.find(isAsked)?.cap) ? local : await everyCap(host, printer);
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

/** Each name once, resolved as a run would. If the registry is unreachable, the rest are listed. */
async function everyCap(host: Host, printer: StderrPrinter): Promise<ListedCap[]> {
  const named = new Map(localCaps(host).map((each) => [each.name, each]));
  const source = await host.registry();
  for (const { name: cartridge, manifest } of source?.finder.installedReleases().toReversed() ??
    []) {
    for (const cap of manifest.caps) {
      for (const name of cap.aliases) {
        const local = host.catalog.serving(name);
        if (local && !unlessYielding(local))
          named.set(name, { name, cap, from: `${cartridge} (registry)` });
      }
    }
  }
  const listing = await source?.registry.listing().catch((thrown) => {
    printer.print(`note: the registry's caps are left out: ${toFailure(thrown).message}`);
  });
  for (const { name: cartridge, manifest } of listing?.latest ?? []) {
    for (const cap of manifest.caps) {
      for (const name of cap.aliases.filter((alias) => !named.has(alias))) {
        named.set(name, { name, cap, from: `${cartridge} (registry)` });
      }
    }
  }
  return [...named.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function typeOf(written: string | undefined): MediaUrn | undefined {
  try {
    return written === undefined ? undefined : parseType(written);
  } catch (thrown) {
    throw thrown instanceof UrnError ? usage(thrown.message) : thrown;
  }
}
