package install

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// newTemplate stands for all that k3s would write by itself.
const newTemplate = "{{ template \"base\" . }}\n"

// templateNames are in the order in which k3s looks for them. One that has containerd 1 knows only the last.
var templateNames = []string{"config-v3.toml.tmpl", "config.toml.tmpl"}

// Patterns for templates and for config.yaml.
const (
	usesBase      = `\{\{-?\s*template\s+"base"`
	asksForDriver = `\{\{[^}]*\.SystemdCgroup`
	versionKey    = `(?m)^\s*version\s*=\s*(\d+)`
	defaultKey    = `(?m)^[^#\n]*default_runtime_name\s*=\s*["']([\w-]+)`
	dataDirOption = `(?m)^["']?data-dir["']?\s*:\s*["']?(/[^"'\s]*)`
)

// k3s is k3s or RKE2. Each writes containerd's config from a template whenever it starts,
// so the handlers go in the templates, and the config that it last wrote is only read.
type k3s struct {
	*containerd
	dataDir   string
	templates []configFile
}

func openK3s(o Options) (setup, error) {
	k := &k3s{dataDir: o.k3sDataDir()}
	dir := filepath.Join(k.dataDir, "agent/etc/containerd")
	if o.EngineConfig != "" {
		dir = filepath.Dir(o.EngineConfig)
		k.dataDir = filepath.Join(dir, "../../..")
	}
	bundled := map[string]string{"k3s": "data/current/bin/containerd", "rke2": "bin/containerd"}[o.Engine]
	k.containerd = readContainerd(o, filepath.Join(dir, "config.toml"), filepath.Join(k.dataDir, bundled))
	for _, name := range templateNames {
		template, err := readConfigFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		k.templates = append(k.templates, template)
	}
	return k, nil
}

// k3sDataDir follows the service's command line, and then config.yaml and its drop-ins.
func (o Options) k3sDataDir() string {
	services := []string{o.Engine, o.Engine + "-server", o.Engine + "-agent"}
	var words []string
	for _, service := range services {
		words = append(words, o.unitWords(service)...)
	}
	dir := "/var/lib/rancher/" + o.Engine
	variable := `(?m)^` + strings.ToUpper(o.Engine) + `_DATA_DIR=["']?(/[^"'\s]*)`
	for _, service := range services {
		dir = cmp.Or(lastMatchIn(o.root+"/etc/systemd/system/"+service+".service.env", variable), dir)
	}
	config := cmp.Or(o.pathFlag(words, "--config", "-c"), o.root+"/etc/rancher/"+o.Engine+"/config.yaml")
	dropIns, _ := filepath.Glob(config + ".d/*.y*ml")
	for _, path := range append([]string{config}, dropIns...) {
		dir = cmp.Or(lastMatchIn(path, dataDirOption), dir)
	}
	return cmp.Or(o.pathFlag(words, "--data-dir", "-d"), o.root+dir)
}

// captures returns the first group of each match of a pattern.
func captures(pattern string, text []byte) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		groups = append(groups, string(match[1]))
	}
	return groups
}

func lastMatchIn(path, pattern string) string {
	content, _ := os.ReadFile(path)
	if found := captures(pattern, content); len(found) > 0 {
		return found[len(found)-1]
	}
	return ""
}

func (k *k3s) generated() configFile { return k.loaded[0] }

func (k *k3s) files() []configFile { return slices.Concat(k.templates, k.loaded[1:]) }

func (k *k3s) apply([]byte) string {
	server := map[string]string{"k3s": "k3s", "rke2": "rke2-server"}[k.o.Engine]
	return fmt.Sprintf("To apply it, run: systemctl restart %s (on an agent, %s-agent)", server, k.o.Engine)
}

func (k *k3s) shim() (bool, string) {
	if !k.release.isKnown() {
		const doubt = "was not found, and may ask only runc's shim for features"
		return true, fmt.Sprintf("the containerd of %s %s, %s", k.o.Engine, doubt, noUserNamespaces)
	}
	return k.containerd.shim()
}

func (k *k3s) strip(content []byte) ([]byte, error) {
	if rest := k.o.withoutHandlers(content); len(rest) > 0 && string(rest) != newTemplate {
		return rest, nil
	}
	return nil, nil
}

func (k *k3s) register(handlers []handler) ([][]byte, error) {
	edited, err := k.containerd.register(handlers)
	if err != nil {
		return nil, err
	}
	if len(handlers) > 0 && k.hasCopies() && k.isCurrent(handlers) && k.o.isUsedBy(joined(k.files())) {
		return contents(k.files()), nil
	}
	if !bytes.Contains(edited[0], []byte(blockStart)) {
		handlers = nil // they can only be in an import
	}
	templates := make([][]byte, len(k.templates))
	for i, template := range k.templates {
		templates[i], _ = k.strip(template.content)
		if err := checkTemplate(template.path, templates[i], handlers); err != nil {
			return nil, err
		}
		if len(handlers) > 0 && (template.exists || k.needs(i)) {
			templates[i] = k.withHandlers(templates[i], 3-i, handlers)
		} else if !k.o.isUsedBy(template.content) {
			templates[i] = template.content
		}
	}
	return append(templates, edited[1:]...), nil
}

// needs reports whether to make a template. A needless one of version 3 would hide the operator's older one.
func (k *k3s) needs(i int) bool {
	newer, older := k.templates[0], k.templates[1]
	written, _ := parseContainerdFile(k.generated().content)
	mayHaveOne := !k.release.isAtLeast(2) && written.Version < 3 // containerd 1, that is
	if i == 0 {
		return !older.exists && (!mayHaveOne || !k.generated().exists && !k.release.isKnown())
	}
	return mayHaveOne && (!newer.exists || k.generated().exists)
}

// checkTemplate looks for what k3s has yet to write into the config.
func checkTemplate(path string, rest []byte, handlers []handler) error {
	defined := captures(runtimeHeading, rest)
	for _, name := range defined {
		if hasHandler(handlers, name) {
			return definedElsewhere(path, name)
		}
	}
	for _, name := range captures(defaultKey, rest) {
		if hasOurName(name) && !hasHandler(handlers, name) && !slices.Contains(defined, name) {
			return fmt.Errorf("%s: %w", path, stillTheDefault(name, "default_runtime_name"))
		}
	}
	return nil
}

// withHandlers adds a block to a template whose name stands for a version of the config.
func (k *k3s) withHandlers(template []byte, version int, handlers []handler) []byte {
	if template == nil {
		template = []byte(newTemplate)
	}
	isBased := regexp.MustCompile(usesBase).Match(template)
	if !isBased {
		version, _ = strconv.Atoi(cmp.Or(captures(versionKey, template)...)) // none is the same as 1
	}
	l, cri, _ := k.load(contents(k.loaded))
	_, withoutImports, _ := k.load(contents(k.loaded[:1]))
	b := newBlock(k, criPluginOf(version), handlers, cri.usesSystemd())
	// k3s chooses the cgroup driver at each start.
	hasDriver := isBased || regexp.MustCompile(asksForDriver).Match(template)
	if hasDriver && cri.usesSystemd() == withoutImports.usesSystemd() {
		b.systemd = "{{ .SystemdCgroup }}"
	}
	b.addsRunc = !isBased && !l.release.mergesPlugins() && !bytes.Contains(template, []byte("runtimes"))
	return b.after(template)
}
