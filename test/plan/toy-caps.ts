import assert from 'node:assert/strict';
import { parseCap } from '../../src/caps/definition.js';
import { MediaUrn } from '../../src/caps/media-urn.js';
import { parseMediaDefinition } from '../../src/caps/media.js';
import { Failure } from '../../src/events/failure.js';
import { checking } from '../../src/notation/problems.js';
import { loadMachine } from '../../src/plan/load.js';
import { resolveMachine } from '../../src/plan/resolve.js';

/** `text...` is a sequence of `media:text`, and `size!` is a required argument. */
export function toyCap(
  alias,
  input,
  output,
  { effect = 'declared', args = {}, outputs = [] } = {},
) {
  const urn = (type) => `media:${type.replace('...', '')}`;
  const typed = (type) => ({ media_urn: urn(type), is_sequence: type.endsWith('...') });
  const main = { ...typed(input), name: 'input', required: true, sources: [{ stdin: urn(input) }] };
  const further = Object.entries<string>(args).map(([key, type]) => {
    const name = key.replace('!', '');
    const identity = { name, media_urn: `media:arg=${name}`, sources: [{ cli_flag: `--${name}` }] };
    return { ...typed(type), ...identity, accepts: urn(type), required: key.endsWith('!') };
  });
  return parseCap({
    urn: `cap:${alias};effect=${effect};in="${urn(input)}";out="${urn(output)}"`,
    title: alias,
    aliases: [alias],
    args: input === 'void' ? further : [main, ...further],
    outputs: output === 'void' ? [] : [{ ...typed(output), name: 'output' }, ...outputs],
  });
}

const CAPS = [
  toyCap('upper', 'text', 'text'),
  toyCap('words', 'text', 'text...'),
  toyCap('join', 'text...', 'text'),
  toyCap('count', '...', 'number'),
  toyCap('take', '...', '...', { effect: 'none', args: { n: 'number' } }),
  toyCap('scale', 'text', 'text', { args: { by: 'number' } }),
  toyCap('pair', 'text', 'text', { args: { 'other!': 'text' } }),
  toyCap('among', 'text', 'text', { args: { all: 'text...' } }),
  toyCap('caption', 'image', 'image', { args: { 'label!': 'text', heading: 'text;title' } }),
  toyCap('title', 'text', 'text;title'),
  toyCap('toc', 'text;title', 'text'),
  toyCap('flat', 'text;!list', 'text'),
  toyCap('unzip', '', ''),
  toyCap('png', 'void', 'image;ext=png'),
  toyCap('gif', 'void', 'image;ext=gif'),
  toyCap('to-gif', 'image;ext=png', 'image;ext=gif', { effect: 'patch' }),
  toyCap('tile', 'image;square', 'image'),
  toyCap('print', 'text', 'void'),
  toyCap('sift', 'text', 'number', {
    outputs: [
      { name: 'kept', media_urn: 'media:kept', carries: 'input' },
      { name: 'log', media_urn: 'media:log;text' },
    ],
  }),
];

const COUNT = parseMediaDefinition({
  urn: 'media:arg=n',
  media_type: 'application/json',
  title: 'A count',
  schema: { type: 'integer' },
  validation: { min: 1 },
});

export function load(text, files = {}, problems?) {
  const loader = (id) => {
    if (!(id in files)) throw new Error('no such file');
    return { id, source: { name: id, text: files[id] } };
  };
  return loadMachine({ name: 'main', text }, loader, 'main', problems);
}

/** The caps named in `hidden` are taken to be in code that was not loaded. */
export function resolve(text, { files = {}, types = {}, caps = [], hidden = [] } = {}) {
  const all = [...caps, ...CAPS].filter((cap) => !hidden.includes(cap.aliases[0]));
  const given = Object.entries(types).map(([name, type]) => [
    name,
    MediaUrn.parse(`media:${type}`),
  ]);
  const definitions = {
    byAlias: (name) =>
      name === 'bytes' ? MediaUrn.TOP : all.find((cap) => cap.aliases[0] === name),
    byUrn: (urn) => all.find((cap) => cap.urn.equivalentTo(urn)),
    media: (urn) => (urn.equivalentTo(COUNT.urn) ? COUNT : undefined),
    aliases: () => all.flatMap((cap) => cap.aliases),
    isPartial: hidden.length > 0,
  };
  const inputTypes = new Map(given as [string, MediaUrn][]);
  return checking(undefined, (problems) =>
    resolveMachine(load(text, files, problems), definitions, inputTypes, problems),
  );
}

export const typeOf = (machine, node) => machine.nodes.get(node).type.toString().slice(6);

/** The bindings of the step of that name, as `arg=member,member arg=member`. */
export const bindingsOf = (machine, name) =>
  machine.steps
    .find((step) => step.name === name)
    .bindings.map(({ arg, members }) => `${arg.name}=${members.map((m) => m.node ?? m.canonical)}`)
    .join(' ');

/** Asserts a refusal of this kind that underlines this text and offers a fix. Returns it. */
export function refused(work, kind, underlined?) {
  try {
    work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    assert.equal(error.kind, kind, error.message);
    const { source, start, end } = error.at;
    if (underlined !== undefined) assert.equal(source.text.slice(start, end), underlined);
    assert.ok(error.hint);
    return error;
  }
  assert.fail(`not refused as ${kind}`);
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
