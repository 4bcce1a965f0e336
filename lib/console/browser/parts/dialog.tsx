import { createContext, useContext, useEffect, useId, useRef, type ReactNode } from "react";

/** Shows a dialog in place of the last one, or with no content, none. It outlives the row that opened it. */
export const ShowDialog = createContext<(content?: ReactNode) => void>(() => undefined);

interface DialogProps {
  readonly title: string;
  readonly className?: string;
  readonly onClose?: () => void;
  readonly children: ReactNode;
}

/** The browser's own modal dialog keeps the focus inside, and closes on Escape. */
export function Dialog({ title, className, onClose, children }: DialogProps): ReactNode {
  const show = useContext(ShowDialog);
  const close = onClose ?? (() => show());
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input[required]")?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, []);
  return (
    <dialog ref={dialog} className={className} aria-labelledby={titleId} onClose={close}>
      <div className="dialog-head">
        <h2 id={titleId}>{title}</h2>
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
      {children}
    </dialog>
  );
}

interface OpenerProps {
  readonly dialog: ReactNode;
  readonly className?: string;
  readonly label?: string;
  readonly children: ReactNode;
}

export function DialogButton({ dialog, className, label, children }: OpenerProps): ReactNode {
  const show = useContext(ShowDialog);
  return (
    <button
      type="button"
      className={className}
      aria-label={label}
      aria-haspopup="dialog"
      onClick={() => show(dialog)}
    >
      {children}
    </button>
  );
}
