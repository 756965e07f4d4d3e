import { useMutation } from '@tanstack/react-query';
import { Fragment, type ReactNode } from 'react';
import { Link } from 'wouter';

import { ErrorNotice } from '../common/messages.js';
import { addressOfFile } from './address.js';
import { useEditedFiles } from './edited-files.js';

interface Props {
  readonly action: 'try' | 'run';
  /** The file whose unsaved text the action does take. */
  readonly except?: string;
}

/** For a form that starts the project's code. Its button saves the files and submits that form. */
export function UnsavedNotice({ action, except }: Props): ReactNode {
  const files = useEditedFiles();
  const paths = files.unsavedPaths().filter((path) => path !== except);
  const save = useMutation({
    mutationFn: async (form: HTMLFormElement) => {
      for (const path of paths) await files.save(path);
      form.requestSubmit();
    },
  });
  if (paths.length === 0) return null;
  return (
    <>
      <div className="notice row" data-tone="warning" role="alert">
        <p className="grow">
          A {action} does not see your unsaved edits to{' '}
          {paths.map((path, at) => (
            <Fragment key={path}>
              {at > 0 && ', '}
              <Link href={addressOfFile(path)}>{path}</Link>
            </Fragment>
          ))}
          .
        </p>
        <button
          type="button"
          disabled={save.isPending}
          onClick={({ currentTarget }) => save.mutate(currentTarget.form!)}
        >
          Save and {action}
        </button>
      </div>
      <ErrorNotice error={save.error} />
    </>
  );
}
