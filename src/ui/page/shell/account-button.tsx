import { CircleUser } from 'lucide-react';
import { lazy, type ReactNode, Suspense, useState } from 'react';

import { useSession } from '../common/session.js';

const AccountDialog = lazy(() => import('../users/account-dialog.js'));

export function AccountButton(): ReactNode {
  const { name } = useSession();
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button className="quiet" aria-label={`Account: ${name}`} onClick={() => setOpen(true)}>
        <CircleUser /> {name}
      </button>
      <Suspense>{isOpen && <AccountDialog onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}
