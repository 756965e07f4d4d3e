import type { DiagramEdge, DiagramVertex } from './elements.js';

const [UP, DOWN, LEFT, RIGHT] = [1, 2, 4, 8];
/** Box characters, indexed by the sum of the directions in which lines leave the cell. */
const JOINTS = ' │││─╯╮┤─╰╭├─┴┬┼';
const MARKS = { input: '○', step: '●', output: '◎' };

/** The lines left of a drawing's rows: one lane for each node that a later row still reads. */
export class EdgeLanes {
  private readonly lanes: (string | undefined)[] = [];
  private readonly readers = new Map<string, number>();
  /** For each vertex, the nodes that it produces and that something reads. */
  private readonly given = new Map<string, string[]>();

  constructor(vertices: readonly DiagramVertex[]) {
    for (const { from, node } of vertices.flatMap(forwardInto)) {
      if (!this.readers.has(node)) this.given.set(from, [...(this.given.get(from) ?? []), node]);
      this.readers.set(node, (this.readers.get(node) ?? 0) + 1);
    }
  }

  get width(): number {
    return this.lanes.length;
  }

  /** The lanes beside a row that has no vertex. */
  passing(): string {
    return this.lanes.map((node) => (node === undefined ? '  ' : '│ ')).join('');
  }

  through(vertex: DiagramVertex): string {
    const { id, kind } = vertex;
    const edges = forwardInto(vertex);
    const { lanes, readers } = this;
    const before = [...lanes];
    const read = edges.map(({ node }) => before.indexOf(node));
    for (const { node } of edges) {
      if (readers.set(node, readers.get(node)! - 1).get(node) === 0)
        lanes[before.indexOf(node)] = undefined;
    }
    const unused = (): number => {
      const at = lanes.findIndex((node, lane) => node === undefined && before[lane] === undefined);
      return at < 0 ? lanes.push(undefined) - 1 : at;
    };
    const own = read.find((lane) => lanes[lane] === undefined) ?? unused();
    const written = (this.given.get(id) ?? []).map((node, at) => {
      const lane = at === 0 ? own : unused();
      lanes[lane] = node;
      return lane;
    });
    const joined = new Set([own, ...read, ...written]);
    const [first, last] = [Math.min(...joined), Math.max(...joined)];
    const cells = lanes.map((node, lane) => {
      const upright = (before[lane] === undefined ? 0 : UP) + (node === undefined ? 0 : DOWN);
      const [left, right] = [lane > first && lane <= last, lane >= first && lane < last];
      // A lane that is only crossed stays whole, and the line passes behind it.
      const level = upright && !joined.has(lane) ? 0 : (left ? LEFT : 0) + (right ? RIGHT : 0);
      return (lane === own ? MARKS[kind] : JOINTS[upright + level]) + (right ? '─' : ' ');
    });
    return cells.join('');
  }
}

/** Lanes only lead down, so back edges are not drawn. */
function forwardInto({ edges }: DiagramVertex): DiagramEdge[] {
  return edges.filter(({ isBack }) => !isBack);
}
