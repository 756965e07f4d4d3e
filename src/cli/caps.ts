import type { Cap } from '../caps/cap.js';
import { UrnError } from '../caps/errors.js';
import { MediaUrn } from '../caps/media-urn.js';
import { parseType } from '../caps/shorthand.js';
import { escapeControls, printable } from '../events/escape.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { didYouMean, nearest } from '../events/suggest.js';
import { BUILT_INS } from '../plan/builtins.js';
import type { Host } from '../project/host.js';
import { requestOf } from '../project/registry/look-up.js';
import { capRecord, describeCap, listCaps, type Listed } from '../report/cap-text.js';
import type { Voice } from '../report/voice.js';
import { clip } from '../report/width.js';
import type { Errand } from './commands/assign.js';
import type { CapFlags } from './flags.js';
import { withHost } from './with-host.js';

/** `capdag caps`: those that have every word, and first those that have one in their name. */
export function caps(errand: Errand<CapFlags & { in?: string; out?: string }>): Promise<void> {
  const { flags, stdout, voice } = errand;
  const words = errand.words.flatMap((word) => word.toLowerCase().split(/\s+/));
  const [given, wanted] = [flags.in, flags.out].map(typeOf);
  const fits = ({ name, cap, from }: Listed): boolean => {
    const text = [name, ...cap.aliases, cap.title, cap.description, from].join(' ').toLowerCase();
    return (
      words.every((word) => text.includes(word)) &&
      (!given || (cap.mainArg !== undefined && given.conformsTo(cap.mainArg.accepts))) &&
      (!wanted || cap.outputs.some(({ urn }) => urn.conformsTo(wanted)))
    );
  };
  const isNamed = ({ name }: Listed): number => Number(words.some((word) => name.includes(word)));
  return withHost(errand, async (host) => {
    const all = await everyCap(host, voice);
    const found = all.filter(fits).sort((a, b) => isNamed(b) - isNamed(a));
    if (flags.json) return stdout.write(printable(found.map(capRecord)));
    const width = stdout.isTerminal ? stdout.windowSize.columns : Infinity;
    for (const line of listCaps(found)) stdout.write(`${clip(line, width)}\n`);
    if (found.length > 0) return;
    const near = nearest(
      words.join('-'),
      all.map(({ name }) => name),
    );
    voice.say('No cap matches.', ...(near ? [`hint: did you mean \`${near}\`?`] : []));
  });
}

/** `capdag info`. */
export function info(errand: Errand<CapFlags>): Promise<void> {
  const { flags, stdout, voice } = errand;
  const [word = ''] = errand.words;
  const request = requestOf(word);
  const isAsked = ({ name, cap }: Listed): boolean =>
    typeof request === 'string' ? name === request : cap.urn.toString() === request.toString();
  if (request instanceof MediaUrn)
    throw usage(`${word} is a type`, '`capdag caps --in TYPE` lists the caps that take one');
  return withHost(errand, async (host) => {
    const local = localCaps(host);
    const known = local.some(isAsked) ? local : await everyCap(host, voice);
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
    stdout.write(
      describeCap(found)
        .map((line) => `${escapeControls(line)}\n`)
        .join(''),
    );
  });
}

function localCaps({ catalog }: Host): Listed[] {
  const served = [...catalog.aliases()].filter((name) => !BUILT_INS.has(name));
  return [
    ...[...BUILT_INS].map(([name, cap]) => ({ name, cap, from: 'built in' })),
    ...served.map((name) => {
      const cap = catalog.byAlias(name) as Cap;
      const { manifest, origin } = catalog.providerOf(cap);
      return { name, cap, from: `${manifest.name} (${origin})` };
    }),
  ];
}

/** Each name once, as a run would find it. A registry out of reach leaves the others of use. */
async function everyCap(host: Host, voice: Voice): Promise<Listed[]> {
  const named = new Map(localCaps(host).map((each) => [each.name, each]));
  const registry = (await host.registry())?.registry;
  const listing = await registry?.listing().catch((thrown) => {
    voice.say(`note: the registry's caps are left out: ${toFailure(thrown).message}`);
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
