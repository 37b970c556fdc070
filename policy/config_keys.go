package policy

import (
	"cmp"
	"errors"
	"hardened/internal/plaintext"
	"hardened/policy/internal/tomltree"
	"strings"
)

// configVersion is the newest format of the config file. A file without a version is version 1.
const configVersion = 1

// draft is a config whose keys are each valid, but whose references are not yet followed.
type draft struct {
	node       Node
	file       string // the name of the config file, beside which the drop-ins are
	exceptions []*exception
	profiles   map[string][]layer
	groups     map[string]*Group
	offers     []offer // the credentials' files that have fields
	menu       menu
	namespaces map[string]menu
	references []reference
	named      map[string]bool          // the profiles among those
	defined    map[string]*tomltree.Key // each profile and namespace, by its path
	monitor    Monitor
	audit      Audit
	sandbox    Sandbox
	// sandboxFile is the last with a [sandbox] table, so an edit there holds.
	sandboxFile string
	// languageLimits are those that the config writes. Any other that a language has is built in.
	languageLimits []languageLimit
	// mistakes are those that stop less than the whole config, and stopped has each profile's.
	mistakes []string
	stopped  map[string][]string
	// auditMistakes are those of them that stop nothing.
	auditMistakes []string
}

// layer is one [profiles.NAME] table. A built-in profile that the file changes has two.
type layer struct {
	key              *tomltree.Key
	isBuiltIn        bool
	adds             bool // its lists add to the inherited ones, and do not replace them
	extends          *reference
	limits, ceilings map[string]setting
	edits            []func(*Profile)
	denied           []Destination // its own network.deny
	// checks are for a whole profile, once every layer is applied.
	checks []func(*Profile) error
	// groups are the config's, and usedGroups name those that the layer's lists have.
	groups     map[string]*Group
	usedGroups []string
}

func newLayer(key *tomltree.Key) layer {
	return layer{key: key, limits: map[string]setting{}, ceilings: map[string]setting{}}
}

type setting struct {
	key   *tomltree.Key
	value int64
}

// reference is a place where the config names a profile.
type reference struct {
	key  *tomltree.Key
	name string
}

func newDraft(node Node) *draft {
	return &draft{
		node: node, profiles: map[string][]layer{}, namespaces: map[string]menu{}, defined: map[string]*tomltree.Key{},
		named: map[string]bool{}, stopped: map[string][]string{}, sandbox: defaultSandbox(node),
		audit: Audit{DefaultAuditFiles, DefaultAuditFileSize}, groups: map[string]*Group{},
	}
}

func (d *draft) read(readers tomltree.Readers, file string, content []byte) error {
	root, err := tomltree.Parse(file, content)
	if err != nil {
		return err
	}
	return d.explained(root.Read(readers))
}

// readAll reads the groups first, so that a list can use one from any file.
func (d *draft) readAll(files ...File) error {
	var roots []*tomltree.Key
	for _, file := range files {
		root, err := tomltree.Parse(file.Name, plaintext.Decode(file.Content))
		if err == nil {
			err = d.readGroups(root)
		}
		if err != nil {
			return err
		}
		roots = append(roots, root)
	}
	for _, root := range roots {
		if err := root.Read(d.topReaders()); err != nil {
			return d.explained(err)
		}
	}
	return nil
}

// explained adds to an unknown key what was likely meant.
func (d *draft) explained(err error) error {
	if unknown, ok := errors.AsType[*tomltree.UnknownKeyError](err); ok {
		return d.explain(unknown.Key, unknown.Valid)
	}
	return err
}

func (d *draft) topReaders() tomltree.Readers {
	readers := d.menuReaders(&d.menu)
	readers["version"] = func(key *tomltree.Key) error {
		if _, isWhole := key.Value.(int64); !isWhole {
			return key.Errorf("must be a whole number, without quotes: version = %d", configVersion)
		}
		if key.Value != int64(configVersion) {
			return key.Errorf("this release reads version %d", configVersion)
		}
		return nil
	}
	readers["profiles"] = each(d.readProfile)
	readers["namespaces"] = each(d.readNamespace)
	readers[groupsTable] = func(*tomltree.Key) error { return nil } // readGroups has read it
	readers["exceptions"] = d.readExceptions
	readers["monitor"] = d.readMonitor
	readers["audit"] = d.readAudit
	readers["sandbox"] = d.readSandbox
	return readers
}

func (d *draft) readNamespace(key *tomltree.Key) error {
	var own menu
	readers := d.menuReaders(&own)
	err := d.readOwnTable(key, readers)
	if err != nil && hidesOtherTables(key, readers) {
		return err
	}
	if err != nil {
		own.mistake = cmp.Or(d.namespaces[key.Name].mistake, err.Error())
		d.mistakes = appendNew(d.mistakes, own.mistake)
	}
	if !isNamespaceKey(key.Name) {
		own.misnamed = key.Errorf("no namespace can have this name; use letters, digits and inner hyphens, "+
			"at most %d, and * for any part", maxNamespaceLength).Error()
		d.mistakes = appendNew(d.mistakes, own.misnamed)
	}
	d.namespaces[key.Name] = own
	return nil
}

func (d *draft) menuReaders(into *menu) tomltree.Readers {
	return tomltree.Readers{
		"default_profile": func(key *tomltree.Key) error {
			name, err := key.Text()
			if err != nil {
				return err
			}
			if name == "" { // it would read as if the key were absent
				return noSuchProfile(key, name, d.profiles)
			}
			into.standard = d.refer(key, name).name
			return nil
		},
		"selectable": func(key *tomltree.Key) error {
			names, err := d.readProfileNames(key)
			into.selectable = append(into.selectable, names...)
			return err
		},
	}
}

func (d *draft) refer(key *tomltree.Key, name string) *reference {
	r := reference{key, strings.ToLower(name)}
	d.references = append(d.references, r)
	d.named[r.name] = true
	return &r
}

func (d *draft) readProfileNames(key *tomltree.Key) ([]string, error) {
	return tomltree.List(key, func(name string) (string, error) { return d.refer(key, name).name, nil })
}

// A name becomes part of a runtime's, a RuntimeClass's or a cgroup's.
const (
	nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	nameRule       = "1 to 48 letters, digits, - and _"
)

func isName(text string) bool {
	return text != "" && len(text) <= 48 && strings.Trim(text, nameCharacters) == ""
}

// laterBuiltIn is a name that a config of the first release may have given to a profile of its own.
// Such a profile must not gain the built-in one's permits, so a table that says what it extends replaces that.
const laterBuiltIn = "workspace"

func (d *draft) readProfile(key *tomltree.Key) error {
	if !isName(key.Name) {
		d.stop(key.Name, key.Errorf("a profile's name is %s", nameRule))
	}
	l := newLayer(key)
	readers := d.profileReaders(&l)
	err := d.readOwnTable(key, readers)
	if err != nil && hidesOtherTables(key, readers) {
		return err
	}
	if err != nil {
		d.stop(key.Name, err)
	}
	if earlier := d.profiles[key.Name]; key.Name == laterBuiltIn && l.extends != nil && len(earlier) == 1 &&
		earlier[0].isBuiltIn {
		delete(d.profiles, key.Name)
	}
	d.profiles[key.Name] = append(d.profiles[key.Name], l)
	return nil
}

func (d *draft) profileReaders(l *layer) tomltree.Readers {
	l.groups = d.groups
	credentials := func(key *tomltree.Key) ([]Credential, error) { return d.readCredentials(l, key) }
	readers := tomltree.Readers{
		"extends": func(key *tomltree.Key) error {
			name, err := key.Text()
			if err == nil {
				l.extends = d.refer(key, name)
			}
			return err
		},
		"isolation":   assign(l, readIsolation, func(p *Profile) *Isolation { return &p.Isolation }),
		"credentials": assign(l, credentials, func(p *Profile) *[]Credential { return &p.Credentials }),
		"programs":    assign(l, readPrograms, func(p *Profile) *[]string { return &p.Programs }),
		"tools":       each(l.readTool),
		"learn":       assign(l, boolean, func(p *Profile) *bool { return &p.Learns }),
		"baseline":    assign(l, text(parseBaseline), func(p *Profile) *string { return &p.Baseline }),
		"syscalls":    assign(l, atMost(maxSyscalls, parseAllowed), func(p *Profile) *[]string { return &p.Syscalls }),

		"user_namespace": assign(l, text(choice("value", UserNamespaceEngine, UserNamespacePrivate)),
			func(p *Profile) *UserNamespace { return &p.UserNamespace }),
	}
	for name, table := range d.profileTables(l) {
		readers[name] = func(key *tomltree.Key) error { return key.Read(table) }
	}
	return readers
}

func (d *draft) profileTables(l *layer) map[string]tomltree.Readers {
	return map[string]tomltree.Readers{
		"limits":     d.limitReaders(l.limits),
		"ceilings":   d.limitReaders(l.ceilings),
		"network":    l.networkReaders(),
		"permit":     l.permitReaders(),
		"require":    l.requireReaders(),
		"filesystem": l.filesystemReaders(),
		"detection":  l.detectionReaders(),
		"output":     l.outputReaders(),
	}
}

func (d *draft) limitReaders(into map[string]setting) tomltree.Readers {
	readers := tomltree.Readers{}
	for _, l := range allLimits {
		readers[l.key] = func(key *tomltree.Key) error {
			value, err := l.parse(quantityText(key), d.node)
			if err != nil {
				return key.Errorf("%v", err)
			}
			into[l.key] = setting{key, value}
			return nil
		}
	}
	return readers
}
