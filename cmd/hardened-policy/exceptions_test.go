package main

import (
	"strings"
	"testing"
)

const exceptions = `[[exceptions.default.all]]
network.allow = ["everyone.example:443"]
[[exceptions.default."namespace:shop"]]
network.allow = ["db:5432"]
permit.capabilities = ["NET_ADMIN"]
[[exceptions.default."image:nginx"]]
network.allow = ["cache:6379"]
[[exceptions.debug."namespace:shop"]]
selectable = true
`

func TestExplainAppliesTheExceptionsOfAPodsNamespace(t *testing.T) {
	const pod = `{kind: Pod, metadata: {namespace: shop},
 spec: {containers: [{securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}`
	checkout(t, "config.toml", exceptions, "shop.yaml", pod, "other.yaml", strings.Replace(pod, "shop", "other", 1))
	const explain = "--config config.toml explain "
	expect(t, 0, explain+"shop.yaml", "+ allow everyone.example:443\n+ allow db:5432\n")
	expect(t, 1, explain+"other.yaml", "refused the capability", `[[exceptions.default."namespace:other"]]`)
	expect(t, 1, explain+"shop.yaml --profile debug", "under the profile debug", "refused the capability")
	expect(t, 1, explain+"other.yaml --profile debug", "not selectable")
}

func TestExplainListsAProfilesExceptions(t *testing.T) {
	checkout(t, "config.toml", exceptions)
	expect(t, 0, "--config config.toml explain default",
		"\n\n[[exceptions.default.all]]\nnetwork.allow = ",
		"\n\n[[exceptions.default.\"image:nginx\"]]\nnetwork.allow = [\"cache:6379\"]", "config.toml:7")
	expect(t, 0, "--config config.toml explain default --json", `"selector": "namespace:shop"`)
}

func TestCasesMeetTheExceptionsOfTheirCaller(t *testing.T) {
	checkout(t, "config.toml", exceptions, "cases.toml", `version = 1
[[cases]]
profile = "default"
allow.connect = ["everyone.example:443", "db:5432", "cache:6379"]`)
	const test = "--config config.toml test cases.toml"
	expect(t, 1, test, "1 passed, 2 failed")
	expect(t, 1, test+" --for image:nginx:latest", `"db:5432": it is denied`, "2 passed, 1 failed")
	expect(t, 0, test+" --for image:nginx --for namespace:shop", "3 passed")
	expect(t, 1, test+" --for nginx", `--for: "nginx" is none of`)
}
