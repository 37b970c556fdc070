import type { components } from "./schema";

/** The API's types, which `npm run schema` derives from openapi.yaml. */
export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

interface Resources {
  service: Schema<"Service">;
  runs: { runs: Schema<"Run">[] };
  node: Schema<"Node">;
  "node/waiting": Schema<"Waiting">;
  templates: { templates: Schema<"Template">[] };
  lasting: { sandboxes: Schema<"Lasting">[] };
}

export type Verb = "allow" | "deny";
export type Change = "pause" | "resume" | "kill";

export class Refusal extends Error {
  readonly status: number;

  constructor({ status, message }: Schema<"Error">) {
    super(message);
    this.status = status;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Refusal ? error.message : "the service cannot be reached";
}

function posting(body: object): RequestInit {
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

export class Client {
  constructor(private readonly token: string) {}

  async get<Path extends keyof Resources>(path: Path, signal: AbortSignal): Promise<Resources[Path]> {
    const response = await this.open(path, { signal });
    return (await response.json()) as Resources[Path];
  }

  async describe(id: string, signal: AbortSignal): Promise<Schema<"Lasting">> {
    const response = await this.open(`lasting/${id}`, { signal });
    return (await response.json()) as Schema<"Lasting">;
  }

  async report(id: string, signal: AbortSignal): Promise<Schema<"Report">> {
    const response = await this.open(`lasting/${id}/report`, { signal });
    return (await response.json()) as Schema<"Report">;
  }

  async answer(verb: Verb, answer: Schema<"Answer">): Promise<Schema<"Receipt">> {
    const response = await this.open(`node/waiting/${verb}`, posting(answer));
    return (await response.json()) as Schema<"Receipt">;
  }

  run(request: Schema<"RunRequest">, signal: AbortSignal) {
    return this.stream<Schema<"Event">>("runs", { ...posting(request), signal });
  }

  async create(spec: Schema<"Spec">): Promise<Schema<"Lasting">> {
    const response = await this.open("lasting", posting(spec));
    return (await response.json()) as Schema<"Lasting">;
  }

  async change(id: string, change: Change) {
    await (change === "kill"
      ? this.open(`lasting/${id}`, { method: "DELETE" })
      : this.open(`lasting/${id}/${change}`, { method: "POST" }));
  }

  start(id: string, command: Schema<"Command">, signal: AbortSignal) {
    return this.stream<Schema<"LastingEvent">>(`lasting/${id}/processes`, { ...posting(command), signal });
  }

  attach(id: string, pid: number, offset: number, signal: AbortSignal) {
    return this.stream<Schema<"LastingEvent">>(`lasting/${id}/processes/${pid}/output?offset=${offset}`, { signal });
  }

  async input(id: string, pid: number, body: Blob, signal: AbortSignal) {
    await this.open(`lasting/${id}/processes/${pid}/input`, { method: "POST", body, signal });
  }

  async resize(id: string, pid: number, size: Schema<"Size">, signal: AbortSignal) {
    await this.open(`lasting/${id}/processes/${pid}/resize`, { ...posting(size), signal });
  }

  /** Yields events, as many at a time as have arrived. */
  private async *stream<Event>(path: string, init: RequestInit): AsyncGenerator<Event[]> {
    const headers = new Headers(init.headers);
    headers.set("Accept", "application/x-ndjson");
    const { body } = await this.open(path, { ...init, headers });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = unfinished + (lines[0] ?? "");
      unfinished = lines.pop() ?? "";
      yield lines.map((line) => JSON.parse(line) as Event);
    }
  }

  private async open(path: string, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    if (this.token) {
      headers.set("Authorization", `Bearer ${this.token}`);
    }
    const response = await fetch(`v1/${path}`, { ...init, headers });
    if (response.ok) {
      return response;
    }
    const { error } = (await response.json().catch(() => ({}))) as Schema<"Event">;
    throw new Refusal(error ?? { status: response.status, message: `the service answered ${response.status}` });
  }
}
