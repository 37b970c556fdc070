import type { components } from "./schema";

/** The API's types, which `npm run schema` derives from openapi.yaml. */
export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

interface Resources {
  service: Schema<"Service">;
  runs: { runs: Schema<"Run">[] };
  node: Schema<"Node">;
  "node/waiting": Schema<"Waiting">;
}

export type Verb = "allow" | "deny";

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

export class Client {
  constructor(private readonly token: string) {}

  async get<Path extends keyof Resources>(path: Path, signal: AbortSignal): Promise<Resources[Path]> {
    const response = await this.open(path, { signal });
    return (await response.json()) as Resources[Path];
  }

  async answer(verb: Verb, answer: Schema<"Answer">): Promise<Schema<"Receipt">> {
    const headers = { "Content-Type": "application/json" };
    const response = await this.open(`node/waiting/${verb}`, { method: "POST", headers, body: JSON.stringify(answer) });
    return (await response.json()) as Schema<"Receipt">;
  }

  /** Yields a run's events, as many at a time as have arrived. */
  async *run(request: Schema<"RunRequest">, signal: AbortSignal): AsyncGenerator<Schema<"Event">[]> {
    const headers = { "Content-Type": "application/json", Accept: "application/x-ndjson" };
    const { body } = await this.open("runs", { method: "POST", headers, body: JSON.stringify(request), signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = unfinished + (lines[0] ?? "");
      unfinished = lines.pop() ?? "";
      yield lines.map((line) => JSON.parse(line) as Schema<"Event">);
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
