import { useQuery } from '@tanstack/react-query';
import { useMemo, useState } from 'react';

import type { Drawing } from './drawing.js';
import { type PlacedDrawing, sizeOf } from './geometry.js';
import type { GraphLayout, Structure } from './layout-worker.js';

/** The latest drawing that has positions. A change of its words alone is not laid out again. */
export function useLayout(drawing: Drawing): {
  placed: PlacedDrawing | undefined;
  error: Error | null;
} {
  const [structure, key] = useMemo(() => {
    const structure: Structure = {
      vertices: drawing.vertices.map((each) => ({ ...sizeOf(each), box: each.box })),
      wires: drawing.wires.map(({ from, to }) => [from, to]),
      boxes: drawing.boxes.map(({ parent }) => parent),
    };
    return [structure, JSON.stringify(structure)];
  }, [drawing]);
  const { data: layout, error } = useQuery({
    queryKey: ['layout', key],
    queryFn: ({ signal }) => layOutInWorker(structure, signal),
    staleTime: Infinity,
    gcTime: 30_000,
  });
  const [placed, setPlaced] = useState<PlacedDrawing>();
  if (layout && (placed?.drawing !== drawing || placed.layout !== layout))
    setPlaced({ drawing, layout });
  return { placed, error };
}

/** A large graph takes long enough to stall typing. Its worker is ended if the graph changes. */
async function layOutInWorker(structure: Structure, signal: AbortSignal): Promise<GraphLayout> {
  const { address } = await import('./layout-worker.js');
  signal.throwIfAborted();
  const worker = new Worker(address, { type: 'module' });
  return new Promise<GraphLayout>((resolve, reject) => {
    signal.onabort = () => reject(signal.reason as Error);
    worker.onmessage = ({ data }: MessageEvent<GraphLayout>) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error(`the graph cannot be drawn: ${event.message ?? 'the server is gone'}`));
    };
    worker.postMessage(structure);
  }).finally(() => worker.terminate());
}
