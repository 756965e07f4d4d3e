import { createContext, type ReactNode, useState } from 'react';

import type { StepStatus } from './edited-machine.js';

type Statuses = ReadonlyMap<string, StepStatus>;

/** What a graph shows on its steps, by their names. A label has room for about 30 characters. */
export const StatusesContext = createContext<Statuses>(new Map());
export const SetStatusesContext = createContext<(statuses: Statuses) => void>(() => {});

/** A run changes them twice a second, which must not render the whole screen again. */
export function StatusesProvider({ children }: { children: ReactNode }): ReactNode {
  const [statuses, setStatuses] = useState<Statuses>(new Map());
  return (
    <SetStatusesContext value={setStatuses}>
      <StatusesContext value={statuses}>{children}</StatusesContext>
    </SetStatusesContext>
  );
}
