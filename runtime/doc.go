// Package runtime makes a [policy.Plan] real on libcontainer, and drives a container through its life.
//
// A program that uses it must call [Init] first thing, must be built with the tag "seccomp",
// and needs the monitor, hardenedd, beside it or already running.
//
// # From a flag to execve
//
// Three processes take part in a create: the runtime, the container's init, and the monitor.
// The paths below begin at this package's folder, unless they begin with cmd/, policy/ or hooks/.
//
// In the runtime:
//
//  1. createCommand (cmd/hardened/create.go) turns the flags into [CreateOptions], and calls [Runtime.Create].
//     The containerd shim calls [Runtime.CreateChild], and a sandbox [Runtime.Park].
//  2. All three reach Runtime.create (create.go), which reads config.json and takes a list of named steps.
//  3. The step makePlan (plan.go) reads the config, chooses the profile, gathers the facts about the host
//     (internal/host), and calls [policy.Profile.Plan] (policy/plan.go). That is a list of steps too. It refuses the
//     request, or returns it with the floor applied and with two system call filters. The early one has the absent
//     and the fatal calls. The late one has the watched calls and the request's own denials, which would get in
//     libcontainer's way.
//  4. The steps makeRulesets and chooseSpawnOptions prepare what init will inherit. The step makeContainer compiles
//     the early filter (internal/seccomp) and translates the plan for libcontainer (internal/libct). It also saves
//     the terms (state.go), which are the part of the plan that later commands go by. Nothing runs yet.
//     For a private user namespace, makeUsers and mapMounts (users.go) make that and its mounts (internal/idmap).
//  5. The step spawnInit asks the isolation's driver which process to start (internal/driver). On the host's kernel
//     that is the workload's own. Container.spawn (process.go) has libcontainer start it.
//
// In init, which libcontainer starts by running this same program again with the argument "init":
//
//  6. A C constructor, libcontainer's nsenter, enters the namespaces before Go has started any thread.
//  7. [Init] (init.go) runs before main, and calls libct.Init (internal/libct/init.go). That installs the early filter.
//     Before it, idmap.Attach puts any id-mapped mounts in place.
//  8. libcontainer.Init makes the mounts, changes the root and the user, and drops capabilities. It installs the late
//     filter, whose listener goes to the monitor. Then it waits on a FIFO.
//
// In the runtime again, while init waits:
//
//  9. The steps from verifyMounts to fillRulesets check what was mounted, and add what libcontainer cannot
//     (internal/mountns, internal/allowlist).
//  10. The step register hands the container to the monitor. There, Node.Register (hooks/internal/container) attaches
//     the egress filter and records the container before it answers.
//  11. The step relayOutput passes the output through a counting process, if the profile limits or filters it. The
//     step writePidFile ends the create.
//
// And at the start:
//
//  12. The command "start" calls [Container.Start], which reaches Container.wakeInit (start.go). That has the monitor
//     start the budgets, makes read-only the mounts that had to be writable until now, and opens the FIFO. Init,
//     still in libcontainer.Init, wakes and calls execve.
//
// What init executes is the workload, with three exceptions. Each of them is this program once more, and each finds
// its role through [Init] or a C constructor. With a list of programs it is the stage, which takes on the Landlock
// rulesets and executes the workload (internal/allowlist/stage.go). With a guest kernel it is the supervisor
// (internal/guest). In a sandbox it is the launcher (internal/launcher).
//
// An exec (exec.go) is planned under the saved terms, and admitted by the monitor. It then takes steps 5 to 8,
// and does not wait for a start.
package runtime
