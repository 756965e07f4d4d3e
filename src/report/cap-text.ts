import { type Cap, type CapArg, type CapOutput, unlessYielding } from '../caps/cap.js';
import type { MediaUrn } from '../caps/media-urn.js';
import { nameOfType, parseType } from '../caps/shorthand.js';
import { quoted } from '../events/escape.js';
import { parsingUrn, toFailure } from '../events/failure.js';
import { BUILT_INS } from '../plan/builtins.js';
import type { Catalog } from '../project/catalog.js';
import type { Host } from '../project/host.js';
import { table } from './table.js';
import { indented } from './format.js';

/** A cap under one of its names, and who serves it. */
export interface ListedCap {
  readonly name: string;
  readonly cap: Cap;
  readonly from: string;
}

/** The caps that are known without asking a registry. */
export function localCaps({ catalog }: { readonly catalog: Catalog }): ListedCap[] {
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

/** Each name once, resolved as a run would. If the registry is unreachable, the rest are listed. */
export async function everyCap(host: Host, note: (line: string) => void): Promise<ListedCap[]> {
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
    note(`note: the registry's caps are left out: ${toFailure(thrown).message}`);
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

/** The type by which a list of caps is to be filtered, if one was given. */
export function typeFilterOf(written: string | undefined): MediaUrn | undefined {
  return written === undefined ? undefined : parsingUrn(() => parseType(written));
}

/** A line for each cap. Descriptions come last, so that they are what a narrow window cuts. */
export function listCaps(caps: readonly ListedCap[]): string[] {
  return table(
    caps.map(({ name, cap }) => [
      name,
      `${cap.mainArg ? typeOf(cap.mainArg) : '()'} -> ${cap.outputs.map(typeOf).join(', ') || '()'}`,
      summaryOf(cap),
    ]),
  );
}

/** The text of `capdag info`, as unescaped lines. */
export function describeCap(listed: ListedCap): string[] {
  return [...capFactsOf(listed), '', 'Try it:', `  ${lineToPaste(listed.name, listed.cap)}`];
}

/** What a cap takes and gives, and its arguments. */
export function capFactsOf({ name, cap, from }: ListedCap): string[] {
  const { mainArg, outputs, aliases, description = cap.title } = cap;
  const streams = ({ streaming }: CapArg | CapOutput): string => (streaming ? ', as it comes' : '');
  const args = otherArgs(cap).map((arg) => {
    const { defaultText, required, description = '' } = arg;
    const need = required ? 'required' : 'optional';
    const fallback = defaultText === undefined ? need : `default ${JSON.stringify(defaultText)}`;
    return [arg.name, typeOf(arg), fallback, description];
  });
  const given = outputs.map((output) => [
    outputs.length > 1 ? `gives ${output.name}` : 'gives',
    typeOf(output) + streams(output) + (output.optional ? ', or nothing' : ''),
  ]);
  const others = aliases.filter((alias) => alias !== name);
  const facts = [
    ['takes', mainArg ? typeOf(mainArg) + streams(mainArg) : 'nothing'],
    ...(given.length > 0 ? given : [['gives', 'nothing']]),
    ...(others.length > 0 ? [['also named', others.join(', ')]] : []),
    ['served by', from],
    ['URN', cap.urn.toString()],
  ];
  return [
    ...`${name}: ${description}`.split(/\r?\n/),
    '',
    ...indented(table(facts)),
    ...(args.length > 0 ? ['', 'Arguments:', ...indented(table(args))] : []),
  ];
}

export function capRecord({ name, cap, from }: ListedCap): object {
  const { urn, mainArg, mainOutput, aliases } = cap;
  return {
    name,
    aliases,
    description: summaryOf(cap),
    in: mainArg?.accepts ?? null,
    out: mainOutput?.urn ?? null,
    from,
    urn: urn.toString(),
    example: lineToPaste(name, cap),
  };
}

/** A command that runs the cap, with capitals for what the user must fill in. */
function lineToPaste(name: string, cap: Cap): string {
  const { mainArg, outputs } = cap;
  const needed = otherArgs(cap).filter(
    (arg) => arg.suggested || (arg.required && arg.defaultText === undefined),
  );
  const takesRecords = mainArg?.isSequence && mainArg.accepts.value('fmt') === 'json';
  const takesLines =
    mainArg?.isSequence &&
    !takesRecords &&
    cap.metadata.splits_input !== 'true' &&
    ['text', 'bytes'].includes(nameOfType(mainArg.accepts));
  const results =
    outputs.length === 1
      ? 'result'
      : `(${outputs.map(({ name }, at) => `${name}=result${at + 1}`).join(', ')})`;
  const machine = `${takesRecords ? '[input -> json-rows -> row]' : ''}[${takesRecords ? 'row' : mainArg ? 'input' : '()'} -> ${name} -> ${results}]`;
  const settings = needed.flatMap((arg) => {
    const isText = arg.accepts.has('enc') || nameOfType(arg.accepts) === 'bytes';
    return ['--arg', `${arg.name}=${isText ? '' : '@'}${arg.name.toUpperCase()}`];
  });
  const words = [
    machine,
    ...(mainArg ? ['FILE'] : []),
    ...(takesLines ? ['--lines'] : []),
    ...settings,
  ];
  return `capdag run ${words.map(quoted).join(' ')}`;
}

function otherArgs({ args, mainArg }: Cap): CapArg[] {
  return args.filter((arg) => arg !== mainArg);
}

function summaryOf({ description, title }: Cap): string {
  return (description ?? title).split(/\r?\n/)[0]!;
}

function typeOf(value: CapArg | CapOutput): string {
  // The tag `output` only tells a cap's outputs apart.
  const type = nameOfType('accepts' in value ? value.accepts : value.urn.without('output'));
  return value.isSequence ? `sequence of ${type}` : type;
}
