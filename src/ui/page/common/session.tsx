import { ShieldQuestion } from 'lucide-react';
import { type ReactNode, use } from 'react';

import { getSession, type Session, setTrust } from '../../api/session.js';
import { Empty, ErrorNotice } from './messages.js';
import { useAction } from './queries.js';
import { SessionContext } from './session-context.js';

export function useSession(): Session {
  return use(SessionContext)!;
}

export function TrustButton(): ReactNode {
  const trust = useAction(setTrust, getSession);
  return (
    <>
      <button className="primary" onClick={() => trust.mutate({ isTrusted: true })}>
        Trust this project
      </button>
      <ErrorNotice error={trust.error} />
    </>
  );
}

/** Asks for trust in place of something that would run the project's code. */
export function IfTrusted({ children }: { children: ReactNode }): ReactNode {
  if (useSession().isTrusted) return children;
  return (
    <Empty icon={ShieldQuestion} title="Do you trust this project?">
      <p>Its commands and modules will run with your rights. None has run so far.</p>
      <TrustButton />
    </Empty>
  );
}
