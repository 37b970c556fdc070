openapi: 3.0.3
info:
  title: hardened sandbox
  version: "1"
  description: >-
    Runs untrusted code under the profiles, monitor and audit log of the hardened runtime.
    Whatever the code does is in a result with the status 200, and is no error.
    A request may have only the fields listed here. A response may gain fields, and its enumerations values.
    Text from a program has U+FFFD for each byte that is not UTF-8, and is not escaped for any use.
    Output that has such a byte is repeated exactly, in base64.
  license: { name: Apache-2.0 }
security:
  - token: []

paths:
  /v1/service:
    get:
      operationId: describeService
      summary: Say who the caller is, and list the languages and profiles
      responses:
        "200":
          description: As the config is now
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Service" }
        default: { $ref: "#/components/responses/Error" }

  /v1/runs:
    post:
      operationId: run
      summary: Take source or a command through the pipeline, in a new sandbox for each case
      description: Closing the connection ends the run.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/RunRequest" }
      responses:
        "200": { $ref: "#/components/responses/Result" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listRuns
      summary: List the caller's last 100 runs, or for an operator everyone's
      responses:
        "200":
          description: The newest first. They are forgotten when the service stops.
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties:
                  runs: { type: array, items: { $ref: "#/components/schemas/Run" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sandboxes:
    post:
      operationId: createSandbox
      summary: Create a sandbox, and start its budgets
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Confinement" }
      responses:
        "201": { $ref: "#/components/responses/Sandbox" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listSandboxes
      summary: List the caller's sandboxes, or for an operator everyone's
      responses:
        "200":
          description: The oldest first
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes]
                properties:
                  sandboxes: { type: array, items: { $ref: "#/components/schemas/Sandbox" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sandboxes/{id}:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: describeSandbox
      summary: Describe a sandbox
      responses:
        "200": { $ref: "#/components/responses/Sandbox" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: destroySandbox
      summary: End a sandbox and any command in it, and discard its files
      responses:
        "204": { description: It is gone }
        default: { $ref: "#/components/responses/Error" }

  /v1/sandboxes/{id}/exec:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: exec
      summary: Run a command, one at a time in each sandbox
      description: When the command ends, or the connection is closed, all that it started is killed.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ExecRequest" }
      responses:
        "200": { $ref: "#/components/responses/Result" }
        default: { $ref: "#/components/responses/Error" }

  /v1/sandboxes/{id}/file:
    parameters:
      - $ref: "#/components/parameters/ID"
      - { name: path, in: query, required: true, schema: { type: string }, description: "In /tmp, or relative to it" }
    put:
      operationId: putFile
      summary: Write an executable file of up to 16 MiB, and the folders above it
      requestBody:
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "204": { description: It is written }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: getFile
      summary: Read a regular file of up to 16 MiB
      responses:
        "200":
          description: Its bytes
          content:
            application/octet-stream:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/Error" }

  /v1/templates:
    get:
      operationId: listTemplates
      tags: [lasting]
      summary: List the root filesystems that a lasting sandbox can start from
      responses:
        "200":
          description: As the config is now
          content:
            application/json:
              schema:
                type: object
                required: [templates]
                properties:
                  templates: { type: array, items: { $ref: "#/components/schemas/Template" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/snapshots:
    get:
      operationId: listSnapshots
      tags: [lasting]
      summary: List the caller's snapshots, or for an operator everyone's
      responses:
        "200":
          description: The snapshots
          content:
            application/json:
              schema:
                type: object
                required: [snapshots]
                properties:
                  snapshots: { type: array, items: { $ref: "#/components/schemas/Snapshot" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/snapshots/{id}:
    parameters:
      - $ref: "#/components/parameters/ID"
    delete:
      operationId: removeSnapshot
      tags: [lasting]
      summary: Remove a snapshot, by its id or its name
      responses:
        "204": { description: It is gone }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting:
    post:
      operationId: createLasting
      tags: [lasting]
      summary: Create a lasting sandbox
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Spec" }
      responses:
        "201": { $ref: "#/components/responses/Lasting" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listLasting
      tags: [lasting]
      summary: List the caller's lasting sandboxes, or for an operator everyone's
      responses:
        "200":
          description: Also those that have lately ended
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes]
                properties:
                  sandboxes: { type: array, items: { $ref: "#/components/schemas/Lasting" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: describeLasting
      tags: [lasting]
      summary: Describe a lasting sandbox
      responses:
        "200": { $ref: "#/components/responses/Lasting" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: killLasting
      tags: [lasting]
      summary: End a lasting sandbox, and remove its files
      responses:
        "204": { description: It has ended }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/report:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: reportLasting
      tags: [lasting]
      summary: Say what a lasting sandbox has used, reached and been denied
      responses:
        "200":
          description: The monitor's report
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Report" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/samples:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: listSamples
      tags: [lasting]
      summary: List recent samples of a lasting sandbox's usage
      responses:
        "200":
          description: The oldest first. The last is taken now.
          content:
            application/json:
              schema:
                type: object
                required: [samples]
                properties:
                  samples: { type: array, items: { $ref: "#/components/schemas/Sample" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/pause:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: pauseLasting
      tags: [lasting]
      summary: Freeze its processes, which stay in memory
      responses:
        "200": { $ref: "#/components/responses/Lasting" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/resume:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: resumeLasting
      tags: [lasting]
      summary: Let its processes go on
      responses:
        "200": { $ref: "#/components/responses/Lasting" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/timeout:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: setTimeout
      tags: [lasting]
      summary: Have it expire after so long from now
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TimeoutRequest" }
      responses:
        "200": { $ref: "#/components/responses/Lasting" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/snapshots:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: takeSnapshot
      tags: [lasting]
      summary: Save its files, and neither its memory nor its processes
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/SnapshotRequest" }
      responses:
        "201":
          description: The snapshot, whose id or name can be a Spec's template
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Snapshot" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/ports/{port}:
    parameters:
      - $ref: "#/components/parameters/ID"
      - { name: port, in: path, required: true, schema: { type: integer, minimum: 1, maximum: 65535 } }
    get:
      operationId: describePort
      tags: [lasting]
      summary: Say how to reach a server in it
      description: On a Unix socket the URL has the service's TCP address, and without one the answer is 400.
      responses:
        "200":
          description: Whether or not anything listens there yet
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Port" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/exec:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: waitForCommand
      tags: [lasting]
      summary: Start a process, and wait for its end
      description: Nothing is sent until then. Closing the connection leaves the process running.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/WaitedCommand" }
      responses:
        "200":
          description: Whatever its exit
          content:
            application/json:
              schema: { $ref: "#/components/schemas/CommandResult" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/processes:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: startProcess
      tags: [lasting]
      summary: Start a process in the background, or with `Accept application/x-ndjson` follow it from its first byte
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Command" }
      responses:
        "200": { $ref: "#/components/responses/LastingEvents" }
        "201":
          description: It runs in the background
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Process" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listProcesses
      tags: [lasting]
      summary: List the processes that callers have started
      responses:
        "200":
          description: The oldest first, also those that have lately ended
          content:
            application/json:
              schema:
                type: object
                required: [processes]
                properties:
                  processes: { type: array, items: { $ref: "#/components/schemas/Process" } }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/processes/{pid}/output:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/PID"
    get:
      operationId: attach
      tags: [lasting]
      summary: Follow a process, also one that has lately ended
      description: The process waits for a slow reader. Closing the connection leaves it running.
      parameters:
        - { name: offset, in: query, schema: { type: integer, format: int64, minimum: -1, default: 0 }, description: "How many bytes of output to leave out, or -1 for all so far" }
      responses:
        "200": { $ref: "#/components/responses/LastingEvents" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/processes/{pid}/input:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/PID"
    post:
      operationId: sendInput
      tags: [lasting]
      summary: Write up to 1 MiB to a process's stdin or terminal
      description: Wait for the answer before sending more, or the pieces may change places.
      requestBody:
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "204": { description: It has taken all of the bytes }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: closeInput
      tags: [lasting]
      summary: Close a process's stdin
      responses:
        "204": { description: It is closed }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/processes/{pid}/signal:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/PID"
    post:
      operationId: sendSignal
      tags: [lasting]
      summary: Signal a process and its process group, or with SIGKILL its session
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/SignalRequest" }
      responses:
        "204": { description: It is sent }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/processes/{pid}/resize:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/PID"
    post:
      operationId: resize
      tags: [lasting]
      summary: Resize a process's terminal
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Size" }
      responses:
        "204": { description: It is resized }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/file:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
    get:
      operationId: download
      tags: [lasting]
      summary: Read a file of any size
      responses:
        "200":
          description: Its bytes. After a failure on the way, there are fewer than Content-Length says.
          content:
            application/octet-stream:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/Error" }
    put:
      operationId: upload
      tags: [lasting]
      summary: Write a file of any size, and the folders above it
      parameters:
        - $ref: "#/components/parameters/Mode"
      requestBody:
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "200": { $ref: "#/components/responses/File" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: removeFile
      tags: [lasting]
      summary: Remove a file, a link, or a folder with all that is in it
      responses:
        "204": { description: It is gone }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/stat:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
    get:
      operationId: stat
      tags: [lasting]
      summary: Describe a file, a folder or a link
      responses:
        "200": { $ref: "#/components/responses/File" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/folder:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
    get:
      operationId: listFolder
      tags: [lasting]
      summary: List what is in a folder
      parameters:
        - { name: depth, in: query, schema: { type: integer, minimum: 1, maximum: 64, default: 1 }, description: "How many levels to list" }
      responses:
        "200":
          description: Links in it are not followed
          content:
            application/json:
              schema:
                type: object
                required: [files]
                properties:
                  files: { type: array, items: { $ref: "#/components/schemas/File" } }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: makeFolder
      tags: [lasting]
      summary: Make a folder that does not exist, and those above it
      parameters:
        - $ref: "#/components/parameters/Mode"
      responses:
        "200": { $ref: "#/components/responses/File" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/link:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
    post:
      operationId: makeLink
      tags: [lasting]
      summary: Make a symbolic link
      parameters:
        - { name: target, in: query, required: true, schema: { type: string }, description: "What the link holds" }
      responses:
        "200": { $ref: "#/components/responses/File" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/move:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
    post:
      operationId: move
      tags: [lasting]
      summary: Move or rename a file or a folder
      parameters:
        - { name: to, in: query, required: true, schema: { type: string }, description: "Its new path" }
      responses:
        "200": { $ref: "#/components/responses/File" }
        default: { $ref: "#/components/responses/Error" }

  /v1/lasting/{id}/watch:
    parameters:
      - $ref: "#/components/parameters/ID"
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
    get:
      operationId: watch
      tags: [lasting]
      summary: Follow the changes in a folder
      description: The watch is in force once the first line has come.
      parameters:
        - { name: recursive, in: query, schema: { type: boolean, default: false }, description: "Whether to watch the folders below it too" }
      responses:
        "200": { $ref: "#/components/responses/LastingEvents" }
        default: { $ref: "#/components/responses/Error" }

  /v1/node:
    get:
      operationId: describeNode
      summary: Describe all of the node's hardened containers, for an operator
      responses:
        "200":
          description: A reading that is at most half a second old
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Node" }
        default: { $ref: "#/components/responses/Error" }

  /v1/node/waiting:
    get:
      operationId: listRequests
      summary: List the requests for which the node's containers hold connections, for an operator
      responses:
        "200":
          description: As they are now
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Waiting" }
        default: { $ref: "#/components/responses/Error" }

  /v1/node/waiting/allow:
    post:
      operationId: allowRequest
      summary: Allow a waiting request until its container ends, as an operator
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Answer" }
      responses:
        "200": { $ref: "#/components/responses/Receipt" }
        default: { $ref: "#/components/responses/Error" }

  /v1/node/waiting/deny:
    post:
      operationId: denyRequest
      summary: Deny a waiting request until its container ends, as an operator
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Answer" }
      responses:
        "200": { $ref: "#/components/responses/Receipt" }
        default: { $ref: "#/components/responses/Error" }

  /v1/mcp:
    post:
      operationId: mcp
      summary: Take one message of the Model Context Protocol
      description: The Streamable HTTP transport, with no sessions and no batches. Its own errors are as that protocol says.
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, additionalProperties: true }
      responses:
        "200":
          description: A JSON-RPC response
          content:
            application/json:
              schema: { type: object, additionalProperties: true }
        "202": { description: The message was a notification }
        default: { $ref: "#/components/responses/Error" }

  /v1/mcp/lasting:
    post:
      operationId: mcpLasting
      tags: [lasting]
      summary: Take one message of the Model Context Protocol, for the tools of lasting sandboxes
      description: The transport is that of /v1/mcp.
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, additionalProperties: true }
      responses:
        "200":
          description: A JSON-RPC response
          content:
            application/json:
              schema: { type: object, additionalProperties: true }
        "202": { description: The message was a notification }
        default: { $ref: "#/components/responses/Error" }

  /v1/openapi.yaml:
    get:
      operationId: describeAPI
      summary: Return this description
      security: []
      responses:
        "200":
          description: OpenAPI 3.0
          content:
            application/yaml: {}
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: A submitter's or an operator's. On a Unix socket, a request without one is an operator's.

  parameters:
    ID: { name: id, in: path, required: true, schema: { type: string } }
    PID: { name: pid, in: path, required: true, schema: { type: integer } }
    Path: { name: path, in: query, required: true, schema: { type: string }, description: "Absolute, or relative to the user's home" }
    User: { name: user, in: query, schema: { type: string }, description: "Whose rights to use. By default user." }
    Mode: { name: mode, in: query, schema: { type: string }, description: "In octal, such as 755. Without it, a file that exists keeps its own." }

  responses:
    Lasting:
      description: The lasting sandbox
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Lasting" }
    File:
      description: The file as it is now
      content:
        application/json:
          schema: { $ref: "#/components/schemas/File" }
    LastingEvents:
      description: An event on each line. A process's stream begins with the process, and ends with its exit or an error.
      content:
        application/x-ndjson:
          schema: { $ref: "#/components/schemas/LastingEvent" }
    Result:
      description: The result, or with `Accept application/x-ndjson` an event on each line, of which the last has a result or an error
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Result" }
        application/x-ndjson:
          schema: { $ref: "#/components/schemas/Event" }
    Sandbox:
      description: The sandbox
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Sandbox" }
    Receipt:
      description: The answer has been applied
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Receipt" }
    Error:
      description: |
        - 400: the request makes no sense
        - 401: the token is missing or unknown
        - 403: policy, the caller's role, or the check of Host and Origin forbids it
        - 404: there is no such route, file, process, snapshot or running container, or no such sandbox that the caller sees
        - 405, 408, 415: the method is wrong, the body too slow, or not JSON
        - 409: the sandbox has ended or is paused, or the request that is answered does not wait
        - 412: the file exists
        - 413: the request or the file is too large
        - 429: the caller or the service has too much under way; see Retry-After
        - 500, 503: the service has failed, or is stopping
        - 502: a program in the sandbox has failed to answer
        - 507: there is no room on the disk
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { $ref: "#/components/schemas/Error" }

  schemas:
    Error:
      type: object
      required: [status, message]
      properties:
        status: { type: integer, description: "HTTP's, also within a stream" }
        message: { type: string }
        code: { $ref: "#/components/schemas/Code" }
        fix: { $ref: "#/components/schemas/Fix" }

    Code:
      type: string
      description: The kind of a denial, refusal or kill, such as budget or one_program. docs/fixes.md lists them.

    Fix:
      type: object
      description: What would permit something that was denied or refused. All of its edits and asks are needed together.
      properties:
        edits:
          type: array
          description: Changes to the config, with their values written in TOML
          items:
            type: object
            required: [key]
            properties:
              key: { type: string, description: "Dotted, as limits.memory" }
              value: { type: string }
              add: { type: array, items: { type: string }, description: "The items that a list gains, in place of a value" }
              have: { type: array, items: { type: string }, description: The items that an edit in place must repeat }
        profile: { type: string, description: "The profile that takes the edits. Without one, they are to the node's own keys." }
        selector: { type: string, description: The callers that the exception is for }
        file: { type: string, description: The drop-in that is suggested for the exception }
        in_place: { type: string, description: The file in which the key's own table can be edited instead }
        asks: { type: array, items: { type: string }, description: What the request must add }
        allow: { type: string, description: The destination with which `hardened allow` permits it for a running container }
        never: { type: boolean, description: No config can permit it }
        advice: { type: string, description: "Why nothing can permit it, or what to do instead" }

    Service:
      type: object
      required: [caller, languages, profiles]
      properties:
        caller:
          type: object
          required: [name, role]
          properties:
            name: { type: string, description: "The name of its token's file, or root" }
            role: { type: string, enum: [submitter, operator] }
        languages: { type: array, items: { $ref: "#/components/schemas/Language" } }
        profiles: { type: array, items: { $ref: "#/components/schemas/Profile" } }

    Language:
      type: object
      required: [name, extensions, profile, compiled, available]
      properties:
        name: { type: string }
        extensions: { type: array, items: { type: string } }
        profile: { type: string }
        compiled: { type: boolean }
        available: { type: boolean, description: Whether the root filesystem has its compiler or interpreter }

    Profile:
      type: object
      required: [name, limits, network, filesystem, warm]
      properties:
        name: { type: string }
        limits: { $ref: "#/components/schemas/Limits" }
        network: { $ref: "#/components/schemas/NetworkMode" }
        filesystem: { $ref: "#/components/schemas/FilesystemMode" }
        unlisted: { $ref: "#/components/schemas/Unlisted" }
        warm: { type: integer, description: How many of its sandboxes are ready for use }

    NetworkMode: { type: string, enum: [allowlist, localhost_only, blocked] }
    FilesystemMode: { type: string, enum: [writable, temp_only, read_only, blocked] }

    Confinement:
      type: object
      description: A profile, and what to tighten. What would loosen it is forbidden.
      properties:
        profile: { type: string, description: "By default the language's, or else judge" }
        memory_bytes: { type: integer, format: int64 }
        cpu_ms: { type: integer, format: int64, description: For the sandbox's whole life }
        wall_ms: { type: integer, format: int64, description: For the sandbox's whole life }
        network: { $ref: "#/components/schemas/NetworkMode" }
        filesystem: { $ref: "#/components/schemas/FilesystemMode" }

    RunRequest:
      description: Source in a language, or else a command. Its own stdin and expected stand for the one case of a request with no cases.
      allOf:
        - $ref: "#/components/schemas/Confinement"
        - $ref: "#/components/schemas/Case"
        - type: object
          properties:
            language: { type: string, description: It can be left out if the filename's extension tells it }
            filename: { type: string }
            source: { type: string, description: Up to 1 MiB }
            command: { type: array, items: { type: string }, description: "A program and its arguments, or beside source the arguments alone" }
            cases: { type: array, maxItems: 100, items: { $ref: "#/components/schemas/Case" } }
            tolerance: { type: number, description: "By how much a number may differ from the expected one, absolutely or relative to it" }

    Case:
      type: object
      description: The stdin and expected output of all of a run's cases may come to 16 MiB.
      properties:
        stdin: { type: string }
        expected: { type: string, description: "Compared with stdout, but for trailing white space. Without it, any output is right." }

    ExecRequest:
      type: object
      required: [command]
      properties:
        command: { type: array, items: { type: string } }
        env: { type: array, items: { type: string }, description: "Further variables, each as NAME=value" }
        stdin: { type: string }
        timeout_ms: { type: integer, format: int64, description: "Ends the command with the verdict timeout, and leaves the sandbox alive" }

    Sandbox:
      type: object
      required: [id, profile, limits, created, verdict]
      properties:
        id: { type: string, description: Also its id in the audit log }
        profile: { type: string }
        limits: { $ref: "#/components/schemas/Limits" }
        created: { type: string, format: date-time }
        verdict: { $ref: "#/components/schemas/Verdict" }
        reason: { type: string, description: Why it has ended }

    Event:
      type: object
      description: A line of a stream, which has one of these. Pass over a line that has none of them.
      properties:
        stage: { $ref: "#/components/schemas/Stage" }
        output:
          type: object
          required: [stream, text]
          properties:
            stream: { type: string, enum: [stdout, stderr] }
            text: { type: string }
            base64: { type: string, format: byte, description: "The exact bytes, if they are not UTF-8" }
        omitted:
          type: object
          description: The reader fell too far behind, and so much of the output's end was not streamed. The result follows.
          required: [bytes]
          properties:
            bytes: { type: integer }
        result: { $ref: "#/components/schemas/Result" }
        error: { $ref: "#/components/schemas/Error" }

    Spec:
      type: object
      description: A lasting sandbox. It can tighten the profile, and add only what the profile lets a container request.
      properties:
        template: { type: string, description: "A template's name, or a snapshot's id or name. By default base." }
        profile: { type: string, description: "By default the template's or the snapshot's" }
        memory_bytes: { type: integer, format: int64 }
        cpu_ms: { type: integer, format: int64, description: "For the sandbox's whole life" }
        wall_ms: { type: integer, format: int64, description: "For the sandbox's whole life" }
        network: { $ref: "#/components/schemas/NetworkMode" }
        filesystem: { $ref: "#/components/schemas/FilesystemMode" }
        allow: { type: array, items: { type: string }, description: "Further destinations, from among the profile's may_request" }
        deny: { type: array, items: { type: string }, description: "Destinations to take away" }
        keys: { type: array, items: { $ref: "#/components/schemas/Key" } }
        env: { type: object, additionalProperties: { type: string }, description: "Variables for every process" }
        metadata: { type: object, additionalProperties: { type: string }, description: "The caller's own" }
        timeout_ms: { type: integer, format: int64, description: "How soon it expires. Without one, it ends once it has been idle for sandbox.idle_time." }
        pause_on_expiry: { type: boolean }
        resume_on_use: { type: boolean, description: "A command, a file or a port resumes it" }

    Key:
      type: object
      description: A secret that the gate puts into the sandbox's HTTPS requests, and that the sandbox never sees
      required: [value, hosts]
      properties:
        env: { type: string, description: "The variable for its placeholder. Without one, the header of every request is set to the value." }
        value: { type: string }
        hosts: { type: array, items: { type: string }, description: "They must also be allowed" }
        header: { type: string, description: "By default Authorization" }

    Owner:
      type: object
      required: [name]
      properties:
        name: { type: string }
        operator: { type: boolean }

    Lasting:
      type: object
      required: [id, owner, template, profile, limits, state, created]
      properties:
        id: { type: string, description: "Also its id in the audit log" }
        owner: { $ref: "#/components/schemas/Owner" }
        template: { type: string }
        profile: { type: string }
        limits: { $ref: "#/components/schemas/Limits" }
        metadata: { type: object, additionalProperties: { type: string } }
        state: { type: string, enum: [running, paused, ended] }
        created: { type: string, format: date-time }
        expires: { type: string, format: date-time, description: "Only while it runs and has a timeout" }
        deadline: { type: string, format: date-time, description: "The end of its wall_time, if it runs from now on" }
        pause_on_expiry: { type: boolean }
        resume_on_use: { type: boolean }
        end: { $ref: "#/components/schemas/End" }

    End:
      type: object
      required: [time, verdict, reason]
      properties:
        time: { type: string, format: date-time }
        verdict: { $ref: "#/components/schemas/Verdict" }
        cause: { type: string, description: "idle, expired, killed if a caller did that, or else what the monitor killed it for" }
        reason: { type: string }
        hint: { type: string }
        kept_files: { type: boolean, description: A snapshot can still save its files. }

    TimeoutRequest:
      type: object
      required: [timeout_ms]
      properties:
        timeout_ms: { type: integer, format: int64, minimum: 1 }

    Sample:
      type: object
      required: [time, cpu_percent, memory_bytes, disk_written_bytes]
      properties:
        time: { type: string, format: date-time }
        cpu_percent: { type: number, description: "Of its limit, since the sample before" }
        memory_bytes: { type: integer, format: int64 }
        disk_written_bytes: { type: integer, format: int64 }

    SnapshotRequest:
      type: object
      properties:
        name: { type: string, description: "It is taken from any of the caller's snapshots that has it" }

    Snapshot:
      type: object
      required: [id, owner, sandbox_id, template, profile, created, bytes]
      properties:
        id: { type: string }
        name: { type: string }
        owner: { $ref: "#/components/schemas/Owner" }
        sandbox_id: { type: string }
        template: { type: string }
        profile: { type: string }
        created: { type: string, format: date-time }
        bytes: { type: integer, format: int64 }

    Template:
      type: object
      required: [name, profile]
      properties:
        name: { type: string }
        image: { type: string, description: "Left out for the machine's toolchain" }
        profile: { type: string }

    Port:
      type: object
      required: [url, token, link]
      properties:
        url: { type: string }
        token: { type: string, description: "It opens all of the sandbox's ports, and goes in the header Hardened-Port-Token. With E2B's API it can also create, list, restart and remove the contexts of runCode." }
        link: { type: string, description: "The URL with the token, for a browser" }

    Command:
      type: object
      required: [command]
      properties:
        command: { type: array, items: { type: string }, description: "A program and its arguments, with no shell" }
        env: { type: object, additionalProperties: { type: string } }
        user: { type: string, description: "USER or USER:GROUP, each a name or a number. By default user." }
        cwd: { type: string, description: "By default the user's home" }
        stdin: { type: boolean, description: "Keeps its stdin open for input. Otherwise that is empty." }
        terminal: { $ref: "#/components/schemas/Size" }
        timeout_ms: { type: integer, format: int64, description: "How soon it is killed, with its session" }
        tag: { type: string, description: "The caller's own name for it" }

    WaitedCommand:
      allOf:
        - $ref: "#/components/schemas/Command"
        - type: object
          properties:
            input: { type: string, description: "All of its stdin, up to 1 MiB" }
            input_base64: { type: string, format: byte, description: "In place of input" }

    Size:
      type: object
      description: A terminal's, in characters
      required: [rows, columns]
      properties:
        rows: { type: integer, minimum: 0, maximum: 65535 }
        columns: { type: integer, minimum: 0, maximum: 65535 }

    SignalRequest:
      type: object
      required: [signal]
      properties:
        signal: { type: integer, minimum: 1, maximum: 64, description: "Linux's number" }

    Process:
      allOf:
        - $ref: "#/components/schemas/Command"
        - type: object
          required: [pid, started]
          properties:
            pid: { type: integer, description: "Its id within the sandbox" }
            started: { type: string, format: date-time }
            exit: { $ref: "#/components/schemas/Exit" }

    Exit:
      type: object
      required: [code]
      properties:
        code: { type: integer, description: "As a shell gives it: 128 more than the signal, if there was one" }
        signal: { type: integer }
        timed_out: { type: boolean }
        out_of_memory: { type: boolean, description: "It, or a child whose code it passed on, was killed for lack of memory" }

    CommandResult:
      type: object
      description: It keeps the last 1 MiB of each stream. A terminal's output counts as stdout.
      required: [pid, exit, stdout, stderr]
      properties:
        pid: { type: integer }
        exit: { $ref: "#/components/schemas/Exit" }
        stdout: { type: string }
        stderr: { type: string }
        stdout_omitted: { type: integer, format: int64, description: "How many bytes came before" }
        stderr_omitted: { type: integer, format: int64, description: "How many bytes came before" }
        stdout_base64: { type: string, format: byte, description: "The exact bytes of stdout, if they are not UTF-8" }
        stderr_base64: { type: string, format: byte, description: "The exact bytes of stderr, if they are not UTF-8" }

    LastingEvent:
      type: object
      description: A line of a stream, which has one of these. Pass over a line that has none, such as the keep-alive every 15 s.
      properties:
        process: { $ref: "#/components/schemas/Process" }
        output: { $ref: "#/components/schemas/Output" }
        exit: { $ref: "#/components/schemas/Exit" }
        change: { $ref: "#/components/schemas/Change" }
        error: { $ref: "#/components/schemas/Error" }

    Output:
      type: object
      description: A piece of what a process has printed. It can end within a character.
      required: [stream, offset, base64]
      properties:
        stream: { type: string, enum: [stdout, stderr, terminal] }
        offset: { type: integer, format: int64, description: "The bytes before it, of all streams together. A gap means that those are no longer kept." }
        base64: { type: string, format: byte }

    File:
      type: object
      description: A sandbox can make this say anything.
      required: [path, kind, size, mode, owner, group, modified]
      properties:
        path: { type: string, description: "Absolute" }
        kind: { type: string, enum: [file, folder, link, special] }
        size: { type: integer, format: int64 }
        mode: { type: integer, description: "The number that chmod takes, so 420 for octal 644" }
        owner: { type: string }
        group: { type: string }
        modified: { type: string, format: date-time }
        target: { type: string, description: "What a link holds" }
        target_kind: { type: string, enum: [file, folder, link, special], description: "Left out unless the target exists" }

    Change:
      type: object
      required: [name, action]
      properties:
        name: { type: string, description: "Relative to the folder that is watched" }
        action: { type: string, enum: [create, write, remove, rename, chmod], description: "The new name of a renamed file gets create" }
        file: { $ref: "#/components/schemas/File" }

    Outcome:
      type: string
      description: A spent budget or a forbidden act is a runtime_error, and the verdict says which.
      enum: [accepted, wrong_answer, compile_error, runtime_error, rejected]

    Verdict:
      type: string
      enum: [running, exited, signaled, timeout, cpu_exceeded, memory_exceeded, disk_exceeded, output_exceeded, upload_exceeded, policy_violation, refused, monitor_lost]

    Risk: { type: string, enum: [low, medium, high] }

    Result:
      description: Its execution is the compiler's if that failed, or else the first case's that was not accepted, or else the last case's.
      allOf:
        - $ref: "#/components/schemas/Execution"
        - type: object
          required: [outcome, explanation]
          properties:
            outcome: { $ref: "#/components/schemas/Outcome" }
            language: { type: string }
            explanation: { $ref: "#/components/schemas/Explanation" }
            stages: { type: array, items: { $ref: "#/components/schemas/Stage" }, description: "All four for a run, and none for an exec" }
            cases: { type: array, items: { $ref: "#/components/schemas/CaseResult" } }

    CaseResult:
      allOf:
        - $ref: "#/components/schemas/Execution"
        - type: object
          required: [outcome, summary]
          properties:
            outcome: { $ref: "#/components/schemas/Outcome" }
            summary: { type: string }

    Execution:
      type: object
      required: [verdict, reason, exit_code, usage, stdout, stderr]
      properties:
        audit_id: { type: string, description: The id that `hardened why` takes }
        profile: { type: string }
        verdict: { $ref: "#/components/schemas/Verdict" }
        reason: { type: string }
        cause: { $ref: "#/components/schemas/Code" }
        fix: { $ref: "#/components/schemas/Fix" }
        hint: { type: string, description: The fix in words }
        signal: { type: integer, description: "The number of the one that ended it, if any did" }
        exit_code: { type: integer, nullable: true, description: "As a shell gives it: 128 more than the signal, if there was one" }
        risk: { $ref: "#/components/schemas/Risk" }
        indicators: { type: array, items: { $ref: "#/components/schemas/Indicator" } }
        denials: { type: array, items: { $ref: "#/components/schemas/Denial" } }
        unlisted: { $ref: "#/components/schemas/Unlisted" }
        reached: { type: array, items: { $ref: "#/components/schemas/Traffic" }, description: In the order of first use }
        usage: { $ref: "#/components/schemas/Usage" }
        limits: { $ref: "#/components/schemas/Limits" }
        stdout: { type: string }
        stderr: { type: string }
        stdout_base64: { type: string, format: byte, description: "The exact bytes of stdout, if they are not UTF-8" }
        stderr_base64: { type: string, format: byte, description: "The exact bytes of stderr, if they are not UTF-8" }
        truncated: { type: boolean, description: "A result keeps 1 MiB of each stream, and a case or a compilation 64 KiB" }

    Explanation:
      type: object
      required: [kind, summary]
      properties:
        kind: { type: string, description: "Such as success, compile_error, exception, signal, exit_code, denied, budget_spent or wrong_answer" }
        summary: { type: string }
        advice: { type: string }
        diagnostics: { type: array, items: { $ref: "#/components/schemas/Diagnostic" } }
        tutor_note: { type: string, description: "A model's, if one is configured" }

    Diagnostic:
      type: object
      required: [line, severity, message, code]
      properties:
        line: { type: integer, description: From 1 }
        column: { type: integer, description: "In characters, from 1" }
        severity: { type: string, enum: [error, warning] }
        message: { type: string }
        advice: { type: string }
        code: { type: string, description: The line's text }

    Stage:
      type: object
      required: [name, status, duration_ms]
      properties:
        name: { type: string, enum: [scan, intent, run, explain] }
        status:
          type: string
          enum: [running, passed, flagged, failed, skipped]
          description: A flagged stage found something, or could not do its work, and let the run go on.
        detail: { type: string }
        duration_ms: { type: integer, format: int64 }
        scan:
          type: object
          required: [class, findings]
          properties:
            class: { $ref: "#/components/schemas/Class" }
            findings: { type: array, items: { $ref: "#/components/schemas/Finding" } }
        intent:
          type: object
          required: [intent, reason, lines]
          properties:
            intent: { type: string, enum: [benign, unclear, malicious] }
            reason: { type: string }
            lines: { type: array, nullable: true, items: { type: integer } }
        compilation: { $ref: "#/components/schemas/Execution" }

    Class: { type: string, enum: [plain, ambiguous, suspicious] }

    Finding:
      type: object
      required: [line, class, rule, why]
      properties:
        line: { type: integer, description: "From 1, or 0 for the whole source" }
        class: { $ref: "#/components/schemas/Class" }
        rule: { type: string }
        why: { type: string }
        code: { type: string }

    Run:
      type: object
      required: [ended, caller, outcome, verdict, summary]
      properties:
        ended: { type: string, format: date-time }
        caller: { type: string }
        audit_id: { type: string }
        language: { type: string }
        outcome: { $ref: "#/components/schemas/Outcome" }
        verdict: { $ref: "#/components/schemas/Verdict" }
        summary: { type: string }

    Indicator:
      type: object
      required: [pattern, severity, evidence]
      properties:
        pattern: { type: string }
        severity: { type: string, enum: [low, medium, high, critical] }
        evidence: { type: string }

    Denial:
      type: object
      required: [kind, what, count, hint]
      properties:
        kind: { type: string, enum: [syscall, network, dns, exec, write, request, credential] }
        what: { type: string }
        count: { type: integer, format: int64 }
        code: { $ref: "#/components/schemas/Code" }
        subject: { type: string, description: "The call, path, host or key that it is about" }
        fix: { $ref: "#/components/schemas/Fix" }
        hint: { type: string, description: The fix in words }

    Unlisted:
      type: string
      description: >-
        What becomes of a destination that no rule lists. It is left out where that is denied.
        Under record, egress is not enforced. Under ask, a connection is held for an operator's answer.
      enum: [record, ask]

    Traffic:
      type: object
      description: What passed between a container and one destination. Bytes are those of the payload.
      required: [kind, connections, sent_bytes, received_bytes]
      properties:
        kind:
          type: string
          enum: [tcp, udp, lookup, failed_lookup, inbound, further]
          description: Inbound sums up what others began, and further the destinations past the first 256.
        destination: { type: string, description: As in network.allow }
        connections: { type: integer, format: int64, description: "Attempts, and for UDP sockets" }
        sent_bytes: { type: integer, format: int64 }
        received_bytes: { type: integer, format: int64 }
        unlisted: { type: boolean, description: It passed only because egress is not enforced }
        needs_private: { type: boolean, description: "The name led to a private address, and network.private lacks it" }
        needs_unchecked: { type: boolean, description: "A connection named another host, and network.unchecked lacks it" }

    WaitingRequest:
      type: object
      description: A destination for which connections are held
      required: [destination, since, until]
      properties:
        destination: { type: string, description: "As in network.allow, with its port" }
        since: { type: string, format: date-time }
        until: { type: string, format: date-time, description: When it is denied for want of an answer }

    Usage:
      type: object
      required: [wall_ms, cpu_ms, memory_peak_bytes, disk_written_bytes]
      properties:
        wall_ms: { type: integer, format: int64 }
        cpu_ms: { type: integer, format: int64 }
        memory_peak_bytes: { type: integer, format: int64 }
        disk_written_bytes: { type: integer, format: int64 }
        output_bytes: { type: integer, format: int64 }
        execs: { type: integer, format: int64 }
        upload_bytes: { type: integer, format: int64, description: It includes what the budget has stopped }

    Limits:
      type: object
      description: A budget that is left out is not limited.
      required: [memory_bytes, swap_bytes, millicpus, tasks, open_files]
      properties:
        memory_bytes: { type: integer, format: int64 }
        swap_bytes: { type: integer, format: int64 }
        millicpus: { type: integer, format: int64 }
        tasks: { type: integer, format: int64 }
        open_files: { type: integer, format: int64 }
        processes: { type: integer, format: int64 }
        wall_ms: { type: integer, format: int64 }
        cpu_ms: { type: integer, format: int64 }
        disk_write_bytes: { type: integer, format: int64 }
        scratch_bytes: { type: integer, format: int64 }
        output_bytes: { type: integer, format: int64 }
        upload_bytes: { type: integer, format: int64 }
        execs: { type: integer, format: int64 }
        exec_ms: { type: integer, format: int64 }

    Node:
      type: object
      required: [monitor_running, containers, timeline]
      properties:
        monitor_running: { type: boolean }
        containers:
          type: array
          description: Those that the monitor watches, and those whose end is in the timeline, the newest first
          items: { $ref: "#/components/schemas/Report" }
        timeline:
          type: array
          description: The audit log's last 300 starts, ends, refusals, denials, indicators, kills, unlisted destinations, requests and notes, the newest first
          items: { $ref: "#/components/schemas/TimelineEvent" }
        audit:
          type: object
          description: The last check of the audit log's hash chain. It is left out until the first has ended.
          required: [checked, intact, entries]
          properties:
            checked: { type: string, format: date-time }
            intact: { type: boolean }
            problem: { type: string }
            entries: { type: integer, description: At the last check that passed }
            head: { type: string, description: "SEQUENCE:HASH, at the last check that passed" }

    Waiting:
      type: object
      required: [time, requests]
      properties:
        time: { type: string, format: date-time, description: "Now, by the node's clock" }
        requests:
          type: array
          description: The oldest first, and at most 16 for each container
          items:
            allOf:
              - $ref: "#/components/schemas/WaitingRequest"
              - type: object
                required: [container]
                properties:
                  container: { $ref: "#/components/schemas/Container" }

    Answer:
      type: object
      required: [container_id, destination]
      properties:
        container_id: { type: string, description: The whole id }
        destination: { type: string, description: Exactly as the request has it }

    Receipt:
      type: object
      properties:
        obstacle: { type: string, description: What still keeps the container from a destination that is now allowed }

    Container:
      type: object
      required: [id, profile]
      properties:
        id: { type: string }
        created: { type: string, format: date-time }
        profile: { type: string }
        name: { type: string }
        pod: { type: string }
        owner: { type: string, description: The caller of the sandbox service who asked for it }
        step: { type: string, description: "The command of a build's step, without its arguments" }

    Report:
      description: As `hardened why --json` prints it, without changes and behaviour
      allOf:
        - $ref: "#/components/schemas/Container"
        - type: object
          required: [verdict, reason, exit_code, risk, indicators, denials, usage]
          properties:
            verdict: { $ref: "#/components/schemas/Verdict" }
            reason: { type: string }
            cause: { $ref: "#/components/schemas/Code" }
            fix: { $ref: "#/components/schemas/Fix" }
            hint: { type: string, description: The fix in words }
            signal: { type: integer, description: "The number of the one that ended it, if any did" }
            caller:
              type: object
              description: Who asked for the container, as its engine vouches
              properties:
                kind: { type: string, enum: [docker, compose, pod, sandbox, build] }
                image: { type: string }
                service: { type: string }
                namespace: { type: string }
            exit_code: { type: integer, nullable: true }
            risk: { $ref: "#/components/schemas/Risk" }
            indicators: { type: array, items: { $ref: "#/components/schemas/Indicator" } }
            denials: { type: array, items: { $ref: "#/components/schemas/Denial" } }
            absent:
              type: array
              description: Calls that failed as on a kernel without them
              items: { $ref: "#/components/schemas/Denial" }
            elevations:
              type: array
              description: Setuid and setgid programs that gained their privilege, as the profile permits
              items:
                type: object
                required: [count]
                properties:
                  program: { type: string, description: Missing for all those past the first 16 }
                  setgid: { type: boolean }
                  count: { type: integer, format: int64 }
            unlisted: { $ref: "#/components/schemas/Unlisted" }
            reached: { type: array, items: { $ref: "#/components/schemas/Traffic" }, description: In the order of first use }
            waiting: { type: array, items: { $ref: "#/components/schemas/WaitingRequest" } }
            usage: { $ref: "#/components/schemas/Usage" }
            limits: { $ref: "#/components/schemas/Limits" }
            holding:
              type: object
              description: What a running container has now
              required: [memory_bytes, processes, threads, open_files]
              properties:
                memory_bytes: { type: integer, format: int64 }
                processes: { type: integer, format: int64 }
                threads: { type: integer, format: int64 }
                open_files: { type: integer, format: int64 }
                paused: { type: boolean }

    TimelineEvent:
      type: object
      required: [seq, time, event]
      properties:
        seq: { type: integer, format: int64 }
        time: { type: string, format: date-time }
        event: { type: string, enum: [start, refusal, denial, indicator, kill, end, egress, unlisted, ask, monitor] }
        container: { $ref: "#/components/schemas/Container" }
        detail: { type: string }
