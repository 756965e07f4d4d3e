import { type Rect, useReactFlow, useViewportStore } from '@xyflow/react';
import { useEffectEvent, useLayoutEffect, useRef } from 'react';

import type { PlacedDrawing } from './geometry.js';

const MARGIN = 20;
/** Leaves room for the buttons above the graph. */
const TOP_MARGIN = 46;
/** On opening, a large graph is shown in part rather than too small to read. */
const [LEGIBLE_ZOOM, PARTIAL_ZOOM] = [0.56, 0.8];

/**
 * Fits the graph on opening, and again on a resize until the user has moved it. From then on
 * the view moves only to show the selected vertex, or what an edit has pushed out of it. Returns
 * what to call when the user moves it.
 */
export function useView(placed: PlacedDrawing, selected: string | undefined): () => void {
  const { getViewport, setViewport } = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const [previous, isMoved, isFitted] = [useRef(placed), useRef(false), useRef(false)];
  const move = (x: number, y: number, zoom = getViewport().zoom): void => {
    setViewport({ x, y, zoom }).catch(reportError);
  };
  const onScreen = (rect: Rect): Rect => {
    const { x, y, zoom } = getViewport();
    const size = { width: rect.width * zoom, height: rect.height * zoom };
    return { x: x + rect.x * zoom, y: y + rect.y * zoom, ...size };
  };
  /** How far the view must move for all of a rectangle to be seen. */
  const distanceTo = (rect: Rect): [number, number] => {
    const seen = onScreen(rect);
    const along = (start: number, size: number, room: number, first = MARGIN): number =>
      Math.max(first - start, Math.min(0, room - MARGIN - start - size));
    return [along(seen.x, seen.width, width), along(seen.y, seen.height, height, TOP_MARGIN)];
  };

  const fit = useEffectEvent(() => {
    const { vertices, boxes, wires } = placed.layout;
    const bends = wires.flat().map(({ x, y }) => ({ x: x - 40, y, width: 80, height: 0 }));
    const rects = [...vertices, ...boxes.flatMap((box) => box ?? []), ...bends];
    const left = Math.min(...rects.map(({ x }) => x));
    const across = Math.max(...rects.map(({ x, width }) => x + width)) - left;
    const down = Math.max(...rects.map(({ y, height }) => y + height));
    const zoomForWidth = Math.min(1, (width - MARGIN) / across);
    const zoomForAll = Math.min(zoomForWidth, (height - TOP_MARGIN - MARGIN) / down);
    const zoom = [zoomForAll, Math.min(zoomForWidth, PARTIAL_ZOOM), PARTIAL_ZOOM].find(
      (each) => each >= LEGIBLE_ZOOM,
    )!;
    const top = vertices.reduce((a, b) => (b.y < a.y ? b : a));
    const middle = across * zoom <= width ? left + across / 2 : top.x + top.width / 2;
    move(width / 2 - middle * zoom, TOP_MARGIN, zoom);
  });
  const hasSelection = useEffectEvent(() => selected !== undefined);
  useLayoutEffect(() => {
    if (!width || !height || (isFitted.current && (isMoved.current || hasSelection()))) return;
    fit();
    isFitted.current = true;
  }, [width, height, isFitted, isMoved]);

  /** Along each axis on which all vertices have room. */
  const keepInView = (): void => {
    const all = placed.layout.vertices;
    const [left, top] = [Math.min(...all.map(({ x }) => x)), Math.min(...all.map(({ y }) => y))];
    const across = Math.max(...all.map(({ x, width }) => x + width)) - left;
    const down = Math.max(...all.map(({ y, height }) => y + height)) - top;
    const [dx, dy] = distanceTo({ x: left, y: top, width: across, height: down });
    const { x, y, zoom } = getViewport();
    move(
      across * zoom <= width - 2 * MARGIN ? x + dx : x,
      down * zoom <= height - TOP_MARGIN - MARGIN ? y + dy : y,
    );
  };

  // A new layout may shift everything, so the vertex that is most in view keeps its place.
  const stayPut = useEffectEvent(() => {
    const before = previous.current;
    previous.current = placed;
    if (before.layout === placed.layout) return;
    const now = new Map(
      placed.drawing.vertices.map(({ id }, at) => [id, placed.layout.vertices[at]]),
    );
    const kept = before.drawing.vertices.flatMap(({ id }, at) => {
      const [from, to] = [before.layout.vertices[at]!, now.get(id)];
      return to ? { from, to, distance: Math.hypot(...distanceTo(from)) } : [];
    });
    const [anchor] = kept.sort((a, b) => a.distance - b.distance || a.from.y - b.from.y);
    if (!anchor) return fit();
    const [from, to, { x, y }] = [onScreen(anchor.from), onScreen(anchor.to), getViewport()];
    move(x + from.x - to.x, y + from.y - to.y);
    if (!isMoved.current) keepInView();
  });
  useLayoutEffect(() => stayPut(), [placed]);

  const rect =
    placed.layout.vertices[placed.drawing.vertices.findIndex(({ id }) => id === selected)];
  const shown = rect && selected;
  const showSelected = useEffectEvent(() => {
    if (!rect || !width || !height) return;
    const [[dx, dy], { x, y }] = [distanceTo(rect), getViewport()];
    move(x + dx, y + dy);
  });
  useLayoutEffect(() => showSelected(), [shown, width, height]);

  return () => void (isMoved.current = true);
}
