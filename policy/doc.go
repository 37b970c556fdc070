// Package policy decides what a container may do. It only decides: it makes no system
// call, and what it needs to know of the machine comes in as a [Node] and a [Request].
//
// [ParseConfig] reads the operator's profiles and [Config.Choose] picks one.
// [Profile.Plan] turns a request into a [Plan], with a reason for each change, or into a
// [Refusal]. The plan's [Terms] then govern each exec and update.
package policy
