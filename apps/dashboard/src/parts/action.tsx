import { Button, Group, Modal, Stack, Text } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { notifications } from '@mantine/notifications';
import { describeError, type Role } from '@millrace/contracts';
import { useMutation } from '@tanstack/react-query';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { useMay } from '../server/session.js';
import { ErrorNote } from './notes.js';

export function notifyFailure(error: unknown): void {
  notifications.show({
    color: 'red',
    title: 'That did not work',
    message: describeError(error),
    autoClose: false,
  });
}

export function notify(message: string, color = 'green'): void {
  notifications.show({ color, message });
}

interface ButtonProps {
  label: string;
  /** Without this role, the action is not offered. */
  role: Role;
  icon?: LucideIcon;
  primary?: boolean;
  /** For a row of a list. */
  small?: boolean;
}

function ActionButton({
  label,
  role,
  icon: Icon,
  primary,
  small,
  ...rest
}: ButtonProps & { onClick(): void; loading?: boolean }): ReactNode {
  return (
    useMay(role) && (
      <Button
        variant={primary ? 'filled' : 'default'}
        size={small ? 'xs' : 'sm'}
        leftSection={Icon && <Icon size={small ? 13 : 15} />}
        style={{ flexShrink: 0 }}
        {...rest}
      >
        {label}
      </Button>
    )
  );
}

/** A button that acts at once. */
export function Action({ run, ...button }: ButtonProps & { run(): unknown }): ReactNode {
  const { mutate, isPending } = useMutation({
    mutationFn: async () => run(),
    onError: notifyFailure,
  });
  return <ActionButton {...button} loading={isPending} onClick={() => mutate()} />;
}

/** A button that opens a dialog, whose content starts afresh each time. */
export function DialogAction({
  title,
  children,
  ...button
}: ButtonProps & { title: string; children(close: () => void): ReactNode }): ReactNode {
  const [isOpen, { open, close }] = useDisclosure();
  return (
    <>
      <ActionButton {...button} onClick={open} />
      <Modal.Root opened={isOpen} onClose={close} closeOnClickOutside={false} size="lg">
        <Modal.Overlay />
        <Modal.Content>
          <Modal.Header role="presentation">
            <Modal.Title fw={600}>{title}</Modal.Title>
            <Modal.CloseButton aria-label="Close" />
          </Modal.Header>
          <Modal.Body>{children(close)}</Modal.Body>
        </Modal.Content>
      </Modal.Root>
    </>
  );
}

interface FormProps {
  submit: string;
  destructive?: boolean;
  run(fields: Fields): Promise<unknown>;
  close(): void;
  children: ReactNode;
}

/** The named inputs of a form. An empty one is absent. */
export type Fields = Record<string, string | undefined>;

/** A dialog's form. A refusal is shown in place, and what was typed stays. */
export function Form({ submit, destructive, run, close, children }: FormProps): ReactNode {
  const { mutate, error, isPending } = useMutation({
    mutationFn: async (fields: Fields) => run(fields),
    onSuccess: close,
  });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const entries = [...new FormData(event.currentTarget)].filter(([, value]) => value !== '');
        mutate(Object.fromEntries(entries) as Fields);
      }}
    >
      <Stack gap="sm">
        {children}
        <ErrorNote error={error} />
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={close}>
            {destructive ? 'Go back' : 'Cancel'}
          </Button>
          <Button type="submit" color={destructive ? 'red' : undefined} loading={isPending}>
            {submit}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

/** A button that opens a form of uncontrolled, named inputs. */
export function FormAction({
  submit,
  run,
  destructive,
  children,
  ...dialog
}: ButtonProps &
  Omit<FormProps, 'submit' | 'close'> & { title: string; submit?: string }): ReactNode {
  return (
    <DialogAction {...dialog}>
      {(close) => (
        <Form submit={submit ?? dialog.label} {...{ run, destructive, close }}>
          {children}
        </Form>
      )}
    </DialogAction>
  );
}

/** A button that asks first, and says what will follow. */
export function RiskyAction({
  consequence,
  children,
  ...form
}: ButtonProps &
  Pick<FormProps, 'run'> & {
    title: string;
    consequence: string;
    children?: ReactNode;
  }): ReactNode {
  return (
    <FormAction {...form} destructive>
      <Text size="sm">{consequence}</Text>
      {children}
    </FormAction>
  );
}
