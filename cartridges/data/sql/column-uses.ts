/** The members of DuckDB's syntax tree that matter here, as `json_serialize_sql` writes them. */
export interface SyntaxNode {
  readonly class?: string;
  readonly type?: string;
  readonly alias?: string;
  readonly column_names?: readonly string[];
  readonly type_expr?: { readonly type_name?: string };
  readonly literal?: { readonly kind: string; readonly text: string };
  readonly select_list?: readonly SyntaxNode[];
  readonly group_expressions?: readonly SyntaxNode[];
  readonly modifiers?: readonly SyntaxNode[];
  readonly orders?: readonly { readonly expression: SyntaxNode }[];
  readonly distinct_on_targets?: readonly SyntaxNode[];
  readonly statements?: readonly { readonly node: SyntaxNode }[];
  readonly child?: SyntaxNode;
  readonly children?: readonly SyntaxNode[];
  readonly [member: string]: unknown;
}

const TEXT_TYPE = /^(varchar|text|string)$/i;
const TEXT_CAST = /("[^"]*"|[\p{L}\w]+)(?:::|\s+as\s+)(?:varchar|text|string)\b/gu;
/** These reach columns without naming them. */
const UNNAMED = /^(STAR|POSITIONAL_REFERENCE|NATURAL|PIVOT|SHOW_REF|TABLE_FUNCTION)$/;

/**
 * What a query does with each column. Only two uses are known not to depend on a column's type: a
 * cast to text, and being shown or grouped as it is by the outermost `select`. Any other word of
 * the query that could mean the column counts as a use of its value.
 */
export class ColumnUses {
  private readonly shown = new Set<string | undefined>();
  private readonly cast = new Set<string | undefined>();
  private readonly words = new Set<string | undefined>();
  private readonly tables = new Set(['input', 'other']);
  private readonly aliases: [column: string, alias: string][] = [];
  private readonly computed = new Set<string | undefined>();
  private mayUseAll: boolean;

  constructor(query: string, tree: SyntaxNode) {
    // DuckDB gives no tree for a `pivot`.
    const select = tree.statements?.[0]?.node;
    this.mayUseAll = select === undefined;
    if (select) this.visit(select, this.harmlessIn(select));
    else
      for (const [, name] of query.toLowerCase().matchAll(TEXT_CAST))
        this.cast.add(name!.replaceAll('"', ''));
    // The name of a table stands for its whole row.
    this.mayUseAll ||= [...this.tables].some((name) =>
      [this.words, this.shown, this.cast].some((names) => names.has(name)),
    );
  }

  /** `names` are its own name and its aliases, in lower case. */
  of(column: string): { names: string[]; isShown: boolean; isCast: boolean; isUsed: boolean } {
    const names = [column.toLowerCase()];
    for (const name of names)
      for (const [from, alias] of this.aliases)
        if (from === name && !names.includes(alias)) names.push(alias);
    return {
      names,
      isShown: this.shown.has(names[0]) || this.shown.has('*'),
      isCast: names.some((name) => this.cast.has(name)),
      isUsed: this.mayUseAll || names.some((name) => this.words.has(name)),
    };
  }

  /** Whether a field of this name may hold an expression, or through a `union` another column. */
  isComputed(name: string): boolean {
    return this.computed.has(name);
  }

  /** The nodes of the outermost `select` that only pass a column on, or point to a field of it. */
  private harmlessIn(select: SyntaxNode): Set<SyntaxNode> {
    const { select_list: fields = [], group_expressions: groups = [], modifiers = [] } = select;
    const bare = [...fields.filter(nameOf), ...groups.filter((group) => group.column_names)];
    const harmless = new Set(bare);
    for (const { orders, distinct_on_targets: targets } of modifiers) {
      for (const key of orders?.map(({ expression }) => expression) ?? targets ?? []) {
        const meant = fieldsMeantBy(key, fields);
        for (const field of meant) harmless.delete(field);
        if (meant.length > 0 && !key.child) harmless.add(key);
      }
    }
    return harmless;
  }

  private visit(node: SyntaxNode, harmless: ReadonlySet<SyntaxNode>): void {
    const [name, alias] = [nameOf(node), node.alias?.toLowerCase()];
    if (name && alias) this.aliases.push([name, alias]);
    else if (alias && node.class) this.computed.add(alias);
    if (node.setop_type) {
      const [first = [], ...rest] = node.children?.map((each) => each.select_list ?? []) ?? [];
      for (const [at, field] of first.entries())
        if (rest.some((fields) => nameOf(fields[at] ?? {}) !== nameOf(field)))
          this.computed.add(field.alias?.toLowerCase() ?? nameOf(field));
    }
    if (harmless.has(node)) this.shown.add(name);
    else if (name && name !== '*') this.words.add(name);
    else if (TEXT_TYPE.test(node.type_expr?.type_name ?? '') && node.child?.column_names)
      this.cast.add(nameOf(node.child));
    else {
      if (alias && !node.class) this.tables.add(alias);
      this.mayUseAll ||= 'column_name_alias' in node;
      this.mayUseAll ||= UNNAMED.test(node.type ?? '') || node.ref_type === 'NATURAL';
      for (const [member, value] of Object.entries(node)) {
        if (['alias', 'table_name', 'qualified_name'].includes(member)) continue;
        if (typeof value === 'string') this.words.add(value.toLowerCase());
        else if (typeof value === 'object' && value) this.visit(value as SyntaxNode, harmless);
      }
    }
  }
}

/** The column that a node is, in lower case, or `*` for a star that changes no column. */
export function nameOf(node: SyntaxNode): string | undefined {
  if (node.class !== 'STAR') return node.column_names?.at(-1)?.toLowerCase();
  return node.expr || node.alias || node.replace_list || node.rename_list ? undefined : '*';
}

/** The fields that a key of `order by` may mean by an alias, a position or `all`. */
function fieldsMeantBy(key: SyntaxNode, fields: readonly SyntaxNode[]): readonly SyntaxNode[] {
  if (key.class === 'COLLATE' || (nameOf(key) === '*' && !key.exclude_list)) return fields;
  if (key.class === 'CONSTANT') {
    const upTo = fields.slice(0, Number(key.literal?.text));
    // These stand for several fields, and so shift the positions.
    return /"(STAR|unnest|unlist)"/.test(JSON.stringify(upTo)) ? upTo : upTo.slice(-1);
  }
  const name = key.column_names?.join('.').toLowerCase();
  return fields.filter(({ alias }) => alias && alias.toLowerCase() === name);
}
