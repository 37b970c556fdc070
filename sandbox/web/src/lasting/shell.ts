import type { Terminal } from "@xterm/xterm";
import { type Client, messageOf, Refusal, type Schema } from "../api/client";

export interface Status {
  phase: "closed" | "connecting" | "attached" | "lost";
  /** Why it is closed. */
  reason?: string;
  missedBytes?: number;
  hasLostKeys?: boolean;
}

/** What the tab keeps of a shell, to find it after a reload. */
interface Kept {
  pid: number;
  started: string;
  /** The offset up to which a terminal has had its output. */
  seen: number;
}

const command = ["sh", "-c", "command -v bash >/dev/null && exec bash -l; exec sh -l"];
const retryMS = 1000;
/** A stream that is alive has a line every 15 s. */
const silenceMS = 40_000;
const bytesAtOnce = 64 << 10;

const keyOf = (id: string) => `shell ${id}`;

export function recall(id: string): Kept | undefined {
  return (JSON.parse(sessionStorage.getItem(keyOf(id)) ?? "null") as Kept | null) ?? undefined;
}

function bytesOf(binary: string) {
  return Uint8Array.from(binary, (character) => character.charCodeAt(0));
}

/** Joins a terminal to a shell in a sandbox. */
export class Shell {
  private kept?: Kept;
  private offset = 0;
  private isReplaying = false;
  private phase: Status["phase"] = "connecting";
  /** The present connection. Keys and sizes are sent only while it lasts. */
  private link?: { pid: number; signal: AbortSignal; drop: () => void };
  private keys: BlobPart[] = [];
  private isSending = false;
  private resizing = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly id: string,
    private readonly terminal: Terminal,
    private readonly onChange: (change: Partial<Status>) => void,
  ) {
    this.kept = recall(id);
    terminal.onData((text) => {
      // The terminal answers a program's questions. Old ones have had their answers, and the shell would get these.
      if (!this.isReplaying || !text.startsWith("\x1b")) {
        this.type(text);
      }
    });
    terminal.onKey(({ key }) => key === "\x03" && this.phase === "attached" && onChange({ hasLostKeys: false }));
    terminal.onBinary((binary) => this.type(bytesOf(binary)));
    terminal.onResize(() => this.resize());
  }

  /** Starts the shell or finds it again, and shows its output until it ends or the signal comes. */
  async follow(stop: AbortSignal) {
    if (this.phase === "closed") {
      return;
    }
    this.enter("connecting");
    stop.addEventListener("abort", () => this.phase !== "closed" && (this.phase = "lost"));
    for (;;) {
      const reason = await this.connect(stop).catch((error: unknown) => this.reasonToGiveUp(error));
      if (stop.aborted) {
        return;
      }
      if (reason) {
        sessionStorage.removeItem(keyOf(this.id));
        this.enter("closed", reason);
        return;
      }
      this.enter("lost");
      await new Promise((resolve) => setTimeout(resolve, retryMS));
    }
  }

  private enter(phase: Status["phase"], reason?: string) {
    this.phase = phase;
    this.onChange(phase === "closed" ? { phase, reason, hasLostKeys: false } : { phase });
    if (phase === "lost") {
      this.dropKeys();
    }
  }

  /** A start is not repeated, since it may have worked. */
  private reasonToGiveUp(error: unknown): string | undefined {
    const isFinal = error instanceof Refusal && [400, 401, 403, 404].includes(error.status);
    return isFinal || !this.kept ? messageOf(error) : undefined;
  }

  /** Lasts as long as one connection. It returns how the shell has ended, if it has. */
  private async connect(stop: AbortSignal): Promise<string | undefined> {
    const { client, id, kept } = this;
    const connection = new AbortController();
    const drop = () => connection.abort();
    const signal = AbortSignal.any([stop, connection.signal]);
    let silence = setTimeout(drop, silenceMS);
    try {
      // To attach would resume a sandbox that resumes on use.
      if (kept && (await client.describe(id, signal)).state !== "running") {
        return;
      }
      const stream = kept
        ? client.attach(id, kept.pid, this.offset, signal)
        : client.start(id, { command, terminal: this.size, tag: "dashboard" }, signal);
      for await (const events of stream) {
        clearTimeout(silence);
        silence = setTimeout(drop, silenceMS);
        for (const { process, output, exit, error } of events) {
          signal.throwIfAborted();
          if (error) {
            throw new Refusal(error);
          } else if (exit) {
            return `the shell has ended with the code ${exit.code}`;
          } else if (output) {
            await this.show(output);
          } else if (process && kept && process.started !== kept.started) {
            return "the shell has ended, and another process has its pid";
          } else if (process) {
            this.keep(kept ?? { pid: process.pid, started: process.started, seen: 0 });
            this.link = { pid: process.pid, signal, drop };
            this.enter("attached");
            this.resize();
            void this.sendKeys();
          }
        }
      }
      throw new Error("the stream has no end");
    } finally {
      clearTimeout(silence);
      drop();
    }
  }

  private keep(kept: Kept) {
    this.kept = kept;
    sessionStorage.setItem(keyOf(this.id), JSON.stringify(kept));
  }

  /** It waits for the terminal, so that a flood of output waits in the sandbox and not in the page's memory. */
  private async show({ offset, base64 }: Schema<"Output">) {
    const bytes = bytesOf(atob(base64));
    const old = Math.max((this.kept?.seen ?? 0) - offset, 0);
    if (offset > this.offset) {
      this.onChange({ missedBytes: offset - this.offset });
    }
    this.offset = offset + bytes.length;
    if (this.kept && this.offset > this.kept.seen) {
      this.keep({ ...this.kept, seen: this.offset });
    }
    if (old > 0) {
      this.isReplaying = true;
      this.terminal.write(bytes.subarray(0, old), () => (this.isReplaying = false));
    }
    await new Promise<void>((resolve) => this.terminal.write(bytes.subarray(old), resolve));
  }

  private get size(): Schema<"Size"> {
    return { rows: this.terminal.rows, columns: this.terminal.cols };
  }

  /** A failure drops the connection, and the next one sends the size. */
  private resize() {
    this.resizing = this.resizing.then(async () => {
      const { link } = this;
      if (link && !link.signal.aborted) {
        await this.client.resize(this.id, link.pid, this.size, link.signal).catch(link.drop);
      }
    });
  }

  private type(keys: BlobPart) {
    if (this.phase === "closed") {
      return;
    }
    this.keys.push(keys);
    if (this.phase === "lost") {
      this.dropKeys();
    } else if (this.phase === "attached") {
      void this.sendKeys();
    }
  }

  private dropKeys() {
    if (this.keys.splice(0).length > 0) {
      this.onChange({ hasLostKeys: true });
    }
  }

  /** One request at a time keeps the keys in order. None is sent twice, since a request that fails may have arrived. */
  private async sendKeys() {
    if (this.isSending) {
      return;
    }
    this.isSending = true;
    while (this.link && this.keys.length > 0) {
      const waiting = new Blob(this.keys);
      this.keys = waiting.size > bytesAtOnce ? [waiting.slice(bytesAtOnce)] : [];
      try {
        await this.client.input(this.id, this.link.pid, waiting.slice(0, bytesAtOnce), this.link.signal);
      } catch {
        this.keys = [];
        this.onChange({ hasLostKeys: true });
      }
    }
    this.isSending = false;
  }
}
