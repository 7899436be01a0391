// What holds files: a mount, or memory. Paths are absolute. A failure is thrown as WASI's error
// code, in `payload`.

export interface Status {
  type: string;
  size: number;
  ino: number;
  links: number;
  accessed: number;
  modified: number;
  changed: number;
}

export interface Access {
  read?: boolean;
  write?: boolean;
  append?: boolean;
  create?: boolean;
  exclusive?: boolean;
  truncate?: boolean;
}

export interface OpenFile {
  stat(): Status;
  read(length: number, offset: number): Uint8Array;
  write(bytes: Uint8Array, offset: number): number;
  resize(size: number): void;
  sync(): void;
  close(): void;
}

export interface Volume {
  writable(path: string): boolean;
  stat(path: string, follow: boolean): Status;
  open(path: string, access: Access): OpenFile;
  list(path: string): { name: string; type: string }[];
  mkdir(path: string): void;
  rmdir(path: string): void;
  unlink(path: string): void;
  rename(from: string, to: string): void;
  link(from: string, to: string): void;
  symlink(target: string, path: string): void;
  readlink(path: string): string;
  setTimes(path: string, accessed: number, modified: number): void;
}
