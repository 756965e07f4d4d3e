/**
 * What a query does with a column. A `value` is only shown, grouped or tested for equality, which
 * suits a text as well as a number. A cast to any type but text is no use, since it suits both too.
 */
export type Use = 'text' | 'number' | 'value';

/** The members of DuckDB's syntax tree that matter here, as `json_serialize_sql` writes them. */
export interface SyntaxNode {
  readonly class?: string;
  readonly type?: string;
  readonly alias?: string;
  readonly column_names?: readonly string[];
  readonly using_columns?: readonly string[];
  readonly ref_type?: string;
  readonly function_name?: string;
  readonly distinct?: boolean;
  readonly type_expr?: { readonly type_name?: string };
  readonly literal?: { readonly text?: string };
  readonly select_list?: readonly SyntaxNode[];
  readonly left?: SyntaxNode;
  readonly expression?: SyntaxNode;
  readonly null_order?: string;
  readonly error?: boolean;
}

const EVERY_COLUMN = '*';
const TEXT_TYPE = /^(varchar|text|string|char|bpchar)$/i;
const TEXT_FUNCTION = /^(\|\||!?~~\*?|concat.*|string_agg|group_concat|listagg)$/;
const NUMBER_FUNCTION = new RegExp(
  '^([-+*/%^]+|f?sum|f?avg|mean|median|(arg_?)?m(in|ax)(_by)?|greatest|least|(approx_)?quantile.*|' +
    'stddev.*|var.*|corr|round.*|abs|floor|ceil.*|sqrt|ln|log.*|exp|pow.*)$',
);

/** How a query uses each column. It goes by names alone, so it may find more uses than there are. */
export class ColumnUses {
  private readonly uses = new Map<string, Set<Use>>();
  private readonly aliases: [column: string, alias: string][] = [];

  constructor(tree: SyntaxNode) {
    // DuckDB gives no tree for a `pivot`.
    if (tree.error) this.uses.set(EVERY_COLUMN, new Set(['value', 'number']));
    else this.visit(tree, 'value', []);
  }

  of(column: string): Set<Use> {
    const names = [...this.namesOf(column), EVERY_COLUMN];
    return new Set(names.flatMap((name) => [...(this.uses.get(name) ?? [])]));
  }

  /** Its own name, and those that `as` gives it, in lower case. */
  namesOf(column: string): Set<string> {
    const names = new Set([column.toLowerCase()]);
    for (const name of names)
      for (const [from, alias] of this.aliases) if (from === name) names.add(alias);
    return names;
  }

  /** `selected` is the list of the enclosing `select`, to which an `order by` may refer. */
  private visit(node: SyntaxNode, outer: Use | undefined, selected: readonly SyntaxNode[]): void {
    if (node.null_order !== undefined) {
      for (const key of keysOf(node.expression!, selected)) this.visit(key, 'number', []);
      return;
    }
    const name = node.column_names?.at(-1)?.toLowerCase();
    if (name !== undefined && node.alias) this.aliases.push([name, node.alias.toLowerCase()]);
    if (outer && (name ?? node.class === 'STAR')) this.add(name ?? EVERY_COLUMN, outer);
    if (node.ref_type === 'NATURAL') this.add(EVERY_COLUMN, 'value');
    for (const column of node.using_columns ?? []) this.add(column.toLowerCase(), 'value');
    const use = useBelow(node, outer);
    for (const member of Object.values(node) as unknown[])
      if (typeof member === 'object' && member !== null)
        this.visit(member, use, selectListOf(node) ?? (node.class ? [] : selected));
  }

  private add(name: string, use: Use): void {
    this.uses.set(name, (this.uses.get(name) ?? new Set<Use>()).add(use));
  }
}

function useBelow(node: SyntaxNode, outer: Use | undefined): Use | undefined {
  const { type = '', function_name: called } = node;
  if (node.class === 'CAST')
    return TEXT_TYPE.test(node.type_expr?.type_name ?? '') ? 'text' : undefined;
  if (/^OPERATOR_IS_(NOT_)?NULL/.test(type) || (called === 'count' && !node.distinct))
    return undefined;
  if (/^COMPARE_.*(THAN|BETWEEN)/.test(type) || NUMBER_FUNCTION.test(called ?? '')) return 'number';
  if (TEXT_FUNCTION.test(called ?? '')) return 'text';
  // Any other function may pass its argument on, as in `max(nullif(price, 0))`.
  return node.distinct || /^COMPARE_|_NODE$/.test(type) ? 'value' : outer;
}

/** That of a `union` is the list of its first `select`. */
function selectListOf(node: SyntaxNode): readonly SyntaxNode[] | undefined {
  return node.select_list ?? (node.left && selectListOf(node.left));
}

/** What an `order by` means by an alias, a position or `all`. */
function keysOf(key: SyntaxNode, selected: readonly SyntaxNode[]): readonly SyntaxNode[] {
  if (key.class === 'STAR') return selected;
  if (key.class === 'CONSTANT') {
    const upTo = selected.slice(0, Number(key.literal?.text));
    return upTo.some((each) => each.class === 'STAR') ? upTo : upTo.slice(-1);
  }
  const name = key.column_names?.join('.').toLowerCase();
  return [selected.find(({ alias }) => alias && alias.toLowerCase() === name) ?? key];
}
