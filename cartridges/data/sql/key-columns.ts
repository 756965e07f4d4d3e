import { nameOf, type SyntaxNode } from './column-uses.js';

/**
 * The columns whose equal values a query merges, in lower case, with `*` for all. They only decide
 * what is refused, so one that is missed is still compared as a number.
 */
export function keyColumns(
  query: string,
  tree: SyntaxNode,
  sharedNames: readonly string[],
): Set<string | undefined> {
  if (tree.statements)
    return new Set(
      nodesIn(tree).flatMap((node) =>
        node.ref_type === 'NATURAL' ? [...sharedNames] : keysOf(node),
      ),
    );
  // A `pivot` has no tree. Its keys are the words that are not cast, and not in a function.
  const rest = query.toLowerCase().replace(/\([^()]*\)|("[^"]*"|\w+)::/g, ' ');
  return new Set(rest.match(/"[^"]*"|[\p{L}\w]+/gu)?.map((word) => word.replaceAll('"', '')));
}

function keysOf(node: SyntaxNode): (string | undefined)[] {
  const { select_list: fields = [], modifiers = [] } = node;
  const isDistinct = modifiers.some(
    (each) => each.type === 'DISTINCT_MODIFIER' && !each.distinct_on_targets,
  );
  const isGrouped = node.group_expressions ?? node.aggregate_handling === 'FORCE_AGGREGATES';
  const isText = (operand: SyntaxNode): boolean => operand.literal?.kind === 'STRING';
  const keys = [
    ...(isDistinct || isGrouped ? fields : []),
    ...listOf(node.group_expressions, node.distinct_on_targets),
    ...listOf(node.partitions, node.pivot_expressions),
    ...(node.distinct ? listOf(node.arguments).flatMap((each) => listOf(each.expression)) : []),
    ...(node.setop_all === false
      ? listOf(node.children).flatMap((each) => each.select_list ?? [])
      : []),
    ...(node.subquery_type === 'ANY' && node.comparison_type === 'COMPARE_EQUAL'
      ? listOf(node.child, nodesIn(node.subquery).find((each) => each.select_list)?.select_list)
      : []),
    ...nodesIn(node.condition).flatMap(equalOperands),
    ...(equalOperands(node).some(isText) ? equalOperands(node) : []),
  ];
  const joined = (node.using_columns ?? []) as string[];
  return [...keys.map(nameOf), ...joined.map((name) => name.toLowerCase())];
}

function equalOperands({ type, left, right, children }: SyntaxNode): SyntaxNode[] {
  return type === 'COMPARE_EQUAL' || type === 'COMPARE_IN' ? listOf(left, right, children) : [];
}

function listOf(...members: unknown[]): SyntaxNode[] {
  return members.flatMap((member) => member ?? []) as SyntaxNode[];
}

function nodesIn(member: unknown): SyntaxNode[] {
  if (typeof member !== 'object' || member === null) return [];
  return [member as SyntaxNode, ...Object.values(member).flatMap(nodesIn)];
}
