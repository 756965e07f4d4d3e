import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useMemo, useState } from 'react';

import { type CapFacts, listCaps } from '../../api/analysis.js';
import { call } from '../common/client.js';
import { useSession } from '../common/session.js';
import type { EditedMachine } from '../editor/edited-machine.js';
import { drawMachine, type MachineDrawing } from './machine-drawing.js';

/** The drawing changes with each analysis, and not with each key. */
export function useMachineDrawing(
  path: string,
  analysis: NonNullable<EditedMachine['analysis']>,
): { machine: MachineDrawing; caps: ReadonlyMap<string, CapFacts> } {
  const { data } = useQuery({
    // More caps are known once the project is trusted, and its modules have loaded.
    queryKey: [listCaps.path, path, useSession().isTrusted, !analysis.isLoading],
    queryFn: ({ signal }) => call(listCaps, { path }, signal),
    placeholderData: keepPreviousData,
  });
  const caps = useMemo(() => new Map(data?.map((cap) => [cap.name, cap])), [data]);
  const draw = (previous?: MachineDrawing): typeof drawn => ({
    analysis,
    caps,
    machine: drawMachine(path, analysis, caps, previous),
  });
  const [drawn, setDrawn] = useState<{
    analysis: object;
    caps: typeof caps;
    machine: MachineDrawing;
  }>(draw);
  if (drawn.analysis === analysis && drawn.caps === caps) return drawn;
  const next = draw(drawn.machine);
  setDrawn(next);
  return next;
}
