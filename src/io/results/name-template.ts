import { basename, dirname, extname } from 'node:path';

import { Failure, usage } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import { code, listed } from '../../notation/refuse.js';
import type { Machine } from '../../plan/machine.js';
import type { NameParts, PlannedOutput } from '../../plan/plan.js';
import { CapError } from '../../sdk/errors.js';
import { fieldsOf } from '../../sdk/fields.js';
import { type Placeholder, Template, unknownPlaceholder } from '../../sdk/template.js';
import { Item, type Source } from '../../values/item.js';
import { extensionOf } from '../../caps/shorthand.js';
import { layoutOf } from './file-layout.js';
import { bareStem } from './stems.js';

const OF_SOURCE = ['dir', 'name', 'stem'];
const BUILT_IN = [...OF_SOURCE, 'output', 'ext', 'index', 'file'];
/** Far more than a path can hold, so that a large value is refused unread. */
const MAX_DATA_BYTES = 1 << 20;

/** What one result is named by. */
export interface NameFacts {
  readonly output: PlannedOutput;
  readonly source: Source | undefined;
  readonly index?: number;
  readonly nodes?: ReadonlyMap<string, Item>;
}

/** One `--name`. */
export class NameTemplate {
  readonly parts: NameParts;
  private readonly template: Template;

  constructor(
    readonly text: string,
    private readonly machine: Machine,
  ) {
    this.template = new Template(text);
    const { placeholders, parts } = this.template;
    const stray = parts
      .map((part) => typeof part === 'string' && /\{[^{}]*\}/.exec(part)?.[0])
      .find(Boolean);
    const unknown = stray
      ? { name: '', field: undefined, text: stray.slice(1, -1) }
      : placeholders.find((each) => !this.isBuiltIn(each) && !machine.nodes.has(each.name));
    if (unknown) {
      const { message, hint } = unknownPlaceholder(unknown, `the name ${text}`, [
        ...BUILT_IN,
        ...machine.nodes.keys(),
      ]);
      throw usage(message, hint);
    }
    const problem = problemWith(this.template.fill(() => 'x'));
    if (problem)
      throw usage(`the name ${text} ${problem}`, 'it names a file below the folder given with -o');
    const has = (...names: string[]): boolean =>
      placeholders.some((each) => this.isBuiltIn(each) && names.includes(each.name));
    const nodes = placeholders.filter((each) => !this.isBuiltIn(each)).map(({ name }) => name);
    this.parts = {
      nodes: [...new Set(nodes)],
      hasSource: has(...OF_SOURCE),
      hasIndex: has('index'),
      hasFile: has('file'),
    };
  }

  /** The result's path below the folder. Throws a `BadResultName` if its data make none. */
  pathOf(facts: NameFacts): string {
    // An empty {dir} must not make the path absolute.
    const filled = this.template.fill((each) =>
      this.isBuiltIn(each) ? this.builtIn(each, facts) : this.data(each, facts),
    );
    const path = filled.replace(/^\/+/, '');
    const problem = problemWith(path);
    if (problem)
      throw this.refusal(`gives ${JSON.stringify(path.slice(0, 200))}, which ${problem}`);
    return path;
  }

  /** A node that a step makes keeps its name, unless that is one which every result has. */
  private isBuiltIn({ name, field }: Placeholder): boolean {
    if (field !== undefined || !BUILT_IN.includes(name)) return false;
    const { nodes, inputs, outputs } = this.machine;
    return (
      name === 'file' ||
      name === 'output' ||
      !nodes.has(name) ||
      inputs.includes(name) ||
      (outputs.includes(name) && outputs.length === 1)
    );
  }

  private builtIn({ name }: Placeholder, { output, source, index = 0, nodes }: NameFacts): string {
    if (name === 'output') return output.name;
    if (name === 'index') return String(index);
    if (name === 'file') {
      const path = nodes?.get(output.naming!.fileNode!)?.meta?.outdir_path;
      if (typeof path === 'string') return path;
      throw this.refusal(
        'has {file}, but the result has none',
        'if an earlier release stored it, run once without --resume',
      );
    }
    const known = source && source.path !== '-' ? (source.name ?? source.path) : undefined;
    if (name === 'ext') {
      if (layoutOf(output) === 'jsonl') return 'jsonl';
      return (
        (output.keepsFormat && known && !output.type.has('ext') && extname(known).slice(1)) ||
        extensionOf(output.type)
      );
    }
    if (known === undefined)
      throw this.refusal(
        `has {${name}}, but the result comes from no one file`,
        'name it by {index}, or by a node',
      );
    if (name === 'dir') return dirname(known) === '.' ? '' : dirname(known);
    return name === 'name' ? basename(known) : bareStem(basename(known));
  }

  private data({ name, field, text }: Placeholder, { nodes }: NameFacts): string {
    const item = nodes?.get(name);
    if (item === undefined) throw this.refusal(`has {${text}}, but ${name} has no value`);
    if (item.roughSize > MAX_DATA_BYTES)
      throw this.refusal(`has {${text}}, but ${name} is larger than 1 MiB`);
    let value = item
      .bytes()
      .toString()
      .replace(/\r?\n$/, '');
    try {
      if (field !== undefined) value = fieldsOf(value)(field);
    } catch (thrown) {
      throw this.refusal(
        `has {${text}}, but ${(thrown as CapError).message}`,
        (thrown as CapError).hint,
      );
    }
    const problem =
      value.trim() === ''
        ? 'is empty'
        : /\p{Cc}/u.test(value)
          ? 'has a control character'
          : value.startsWith('/')
            ? LEAVES
            : undefined;
    if (problem)
      throw this.refusal(`has {${text}}, and ${JSON.stringify(value.slice(0, 200))} ${problem}`);
    return value;
  }

  private refusal(problem: string, hint?: string): Failure {
    return new Failure({
      kind: 'BadResultName',
      message: `the name ${this.text} ${problem}`,
      hint,
    });
  }
}

const LEAVES = 'would leave the folder of results';

function problemWith(path: string): string | undefined {
  const levels = path.split('/');
  if (path.startsWith('/') || levels.includes('..')) return LEAVES;
  if (path.includes('\0')) return 'has a NUL';
  return ['', '.'].includes(levels.at(-1)!) ? 'names a folder, not a file' : undefined;
}

/** Reads `[OUTPUT=]TEMPLATE`s. One with no output is for all that have none of their own. */
export function nameTemplates(
  written: readonly string[],
  machine: Machine,
): Map<string, NameTemplate> {
  const given = new Map<string | undefined, NameTemplate>();
  for (const each of written) {
    const [, output, rest] = /^([\w-]+)=(.*)$/s.exec(each) ?? [];
    const { outputs } = machine;
    if (output !== undefined && !outputs.includes(output)) {
      const all = `its outputs are ${listed(outputs) || 'none'}; for a name with = in it, write ./${each}`;
      throw usage(
        `the machine has no output ${code(output)} to name`,
        didYouMean(output, outputs, all),
      );
    }
    if (given.has(output))
      throw usage(
        `${output ? code(output) : 'every output'} is given two names`,
        'write OUTPUT=TEMPLATE for each',
      );
    given.set(output, new NameTemplate(rest ?? each, machine));
  }
  return new Map(
    machine.outputs.flatMap((output) => {
      const template = given.get(output) ?? given.get(undefined);
      return template ? [[output, template]] : [];
    }),
  );
}
