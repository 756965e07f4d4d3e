import { createContext } from 'react';

import type { Session } from '../../api/session.js';

export const SessionContext = createContext<Session | undefined>(undefined);
