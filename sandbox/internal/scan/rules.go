package scan

import (
	"hardened/internal/plaintext"
	"strings"
)

// rule is a kind of finding, in any language.
type rule struct {
	name   string
	class  Class
	action string
}

var (
	kernel    = &rule{"kernel", Suspicious, "reaches for the kernel, or for the sandbox's walls"}
	privilege = &rule{"privilege", Suspicious, "changes its user or its privileges"}
	tracing   = &rule{"tracing", Suspicious, "looks into other processes"}
	secrets   = &rule{"secrets", Suspicious, "opens the machine's secrets or controls"}
	forkBomb  = &rule{"fork_bomb", Suspicious, "starts copies of itself without end"}

	network     = &rule{"network", Ambiguous, "uses the network"}
	process     = &rule{"process", Ambiguous, "starts or signals processes"}
	dynamicCode = &rule{"dynamic_code", Ambiguous, "makes or chooses code in a way that a scan cannot follow"}
	nativeCode  = &rule{"native_code", Ambiguous, "goes below the language, to machine code or system calls"}
	systemFiles = &rule{"system_files", Ambiguous, "touches files outside its own folder"}
	unread      = &rule{"unread", Ambiguous, "could not be read in full"}
)

func (r *rule) finding(evidence string) Finding {
	why := r.action + " (" + plaintext.Line(plaintext.Clip(evidence, 80)) + ")"
	return Finding{Class: r.class, Rule: r.name, Why: why}
}

// longestOfNote is longer than any name in a table. Cutting names there keeps a scan linear.
const longestOfNote = 64

// names gives the rule for each name of note in a language.
type names map[string]*rule

// index takes each rule's names, parted by white space. Those under nil are exceptions to a wider entry.
func index(byRule map[*rule]string) names {
	all := names{}
	for rule, list := range byRule {
		for name := range strings.FieldsSeq(list) {
			all[name] = rule
		}
	}
	return all
}

// covering finds the rule of a name such as "a.b.c", or else of the nearest thing that holds it.
func (n names) covering(name, separator string) *rule {
	name = name[:min(len(name), longestOfNote)]
	for {
		if rule, ok := n[name]; ok {
			return rule
		}
		end := strings.LastIndex(name, separator)
		if end < 0 {
			return nil
		}
		name = name[:end]
	}
}
