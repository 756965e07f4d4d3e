import type { ArgJson } from './cap-shape.js';
import type { CapUrn } from './cap-urn.js';
import type { CapOutput } from './cap.js';
import { DefinitionError } from './errors.js';
import { MediaUrn } from './media-urn.js';
import { repeated, within } from './shape.js';

const SOURCE_KINDS = ['stdin', 'position', 'cli_flag'] as const;
const RESERVED_FLAGS = ['manifest', '--help', '--version', '-v', '-h'];

export function failRule(rule: number, message: string): never {
  throw new DefinitionError(`RULE${rule}: ${message}`);
}

/** The values of an argument's sources of one kind. */
export function sourcesOf<K extends (typeof SOURCE_KINDS)[number]>(
  arg: ArgJson,
  kind: K,
): NonNullable<ArgJson['sources'][number][K]>[] {
  return arg.sources.flatMap((source) => source[kind] ?? []);
}

/** The order of the checks is part of the format: peers report the same first failure. */
export function checkArguments(urn: CapUrn, args: readonly ArgJson[]): void {
  const identity = repeated(args.map((arg) => arg.media_urn));
  if (identity !== undefined) failRule(1, `two arguments have the \`media_urn\` \`${identity}\``);
  for (const { name, sources } of args) {
    if (sources.length === 0) failRule(2, `argument \`${name}\` has no \`sources\``);
  }
  args.forEach(checkSources);
  const [main, second] = args.filter((arg) => sourcesOf(arg, 'stdin').length > 0);
  if (main && second) failRule(3, `both \`${main.name}\` and \`${second.name}\` read \`stdin\``);
  checkNames(17, 'argument', args);
  if (typeof main?.accepts === 'string') {
    failRule(18, `argument \`${main.name}\` reads \`stdin\`, so it cannot have \`accepts\``);
  }
  checkMainInput(urn, main);
  const streaming = args.find((arg) => arg.streaming && arg !== main);
  if (streaming) failRule(14, `\`${streaming.name}\` is \`streaming\`, but is not the main input`);
  checkCommandLine(args);
}

function checkSources(arg: ArgJson): void {
  const subject = `argument \`${arg.name}\``;
  for (const keys of arg.sources.map((source) => Object.keys(source))) {
    if (keys.length === 1 && SOURCE_KINDS.some((kind) => kind === keys[0])) continue;
    failRule(
      8,
      `a source of ${subject} must have one key: \`stdin\`, \`position\` or \`cli_flag\``,
    );
  }
  const twice = SOURCE_KINDS.find((kind) => sourcesOf(arg, kind).length > 1);
  if (twice) failRule(4, `${subject} has two \`${twice}\` sources`);
  const [flag] = sourcesOf(arg, 'cli_flag');
  if (flag === undefined) return;
  if (RESERVED_FLAGS.includes(flag)) failRule(10, `the \`cli_flag\` \`${flag}\` is reserved`);
  if (sourcesOf(arg, 'position').length > 0) {
    failRule(7, `${subject} has both a \`position\` and a \`cli_flag\``);
  }
}

function checkMainInput(urn: CapUrn, main: ArgJson | undefined): void {
  if (main === undefined) {
    if (!urn.in.isVoid) failRule(15, 'no argument has a `stdin` source, but `in` is not void');
    return;
  }
  if (urn.in.isVoid) failRule(15, `\`${main.name}\` has a \`stdin\` source, but \`in\` is void`);
  const [stdin = ''] = sourcesOf(main, 'stdin');
  if (!within('RULE15: `stdin`', () => MediaUrn.parse(stdin)).equivalentTo(urn.in)) {
    failRule(
      15,
      `the \`stdin\` of \`${main.name}\` is \`${stdin}\`, which is not the cap's \`in\``,
    );
  }
}

function checkCommandLine(args: readonly ArgJson[]): void {
  const positions = args.flatMap((arg) => sourcesOf(arg, 'position')).sort((a, b) => a - b);
  const position = repeated(positions);
  if (position !== undefined) failRule(5, `\`position\` ${position} is used twice`);
  const gap = positions.findIndex((each, index) => each !== index);
  if (gap >= 0) failRule(6, `no argument has \`position\` ${gap}`);
  const flag = repeated(args.flatMap((arg) => sourcesOf(arg, 'cli_flag')));
  if (flag !== undefined) failRule(9, `the \`cli_flag\` \`${flag}\` is used twice`);
}

export function checkNames(rule: number, what: string, named: readonly { name: string }[]): void {
  for (const { name } of named) {
    if (/^[A-Za-z_][\w-]*$/.test(name) && !['true', 'false', 'null'].includes(name)) continue;
    const form = 'a letter or _, then letters, digits, _ or -, and not true, false or null';
    failRule(rule, `the ${what} \`name\` \`${name}\` must be ${form}`);
  }
  const name = repeated(named.map((each) => each.name));
  if (name !== undefined) failRule(rule, `two ${what}s have the \`name\` \`${name}\``);
}

/** Returns the main output. */
export function checkOutputs(urn: CapUrn, outputs: readonly CapOutput[]): CapOutput | undefined {
  // Joining a URN with itself drops its `?k` tags, so equivalent URNs give the same text.
  const same = repeated(outputs.map((output) => output.urn.join(output.urn).toString()));
  if (same !== undefined) failRule(20, `two outputs have the \`media_urn\` \`${same}\``);
  const main = outputs.find((output) => output.urn.equivalentTo(urn.out));
  if (urn.out.isVoid && outputs.length > 0) failRule(21, '`out` is void, but there are `outputs`');
  if (!urn.out.isVoid && !main)
    failRule(21, "none of the `outputs` has the cap's `out` as its type");
  if (main?.carriesInput) failRule(22, `the main output \`${main.name}\` cannot have \`carries\``);
  const carrier = outputs.find((output) => output.carriesInput);
  if (carrier && urn.in.isVoid)
    failRule(22, `\`${carrier.name}\` has \`carries\`, but \`in\` is void`);
  return main;
}
