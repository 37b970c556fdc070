package hints

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestALookUpThatTheGateDoesNotServeIsListed(t *testing.T) {
	check.NodeConfig(t, `profiles.default.network.allow = ["db.example"]`)
	id, _ := runSpec(t, shellOnLAN(t, `for type in A AAAA TXT MX NS SOA CNAME; do nslookup -type=$type db.example; done
		for service in _mongodb _https; do nslookup -type=SRV $service._tcp.db.example; done`))
	denials := check.Verdict(t, id, record.Exited).Denials
	check.Equal(t, "denials", len(denials), 3)
	for _, kind := range []string{"NS", "SOA", "CNAME"} {
		denial := denialOf(t, denials, "the "+kind+" record of db.example")
		check.Equal(t, kind+" look-ups", denial.Count, 1)
		check.Contains(t, denial.Hint, "no profile can permit it")
	}
}

func TestAPatternGivesANamespaceItsProfile(t *testing.T) {
	check.NodeConfig(t, `profiles.small.limits.tasks = 77
		namespaces."team-*".default_profile = "small"
		namespaces."team_?".default_profile = "small"`)
	check.Fails(t, hardened("policy", "check"), "team_?", "no namespace can have this name")

	for namespace, profile := range map[string]string{"team-a": "small", "other": "default"} {
		id, spec := check.UniqueName("pod"), rig.NewSpec(fixture.Root, "true")
		spec.Linux.CgroupsPath = "/crio-" + id
		spec.Annotations = map[string]string{"io.kubernetes.pod.namespace": namespace}
		check.OK(t, hardened("run", "--bundle", check.Must(rig.WriteBundle(spec))(t), id))
		check.Equal(t, "the profile in "+namespace, check.Verdict(t, id, record.Exited).Profile, profile)
	}

	claimed := rig.NewSpec(fixture.Root, "true")
	claimed.Annotations = map[string]string{"io.kubernetes.pod.namespace": "team-a"}
	_, result := runSpec(t, claimed)
	check.Fails(t, result, "only Kubernetes")
}
